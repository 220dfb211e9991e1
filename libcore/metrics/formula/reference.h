// Which value an operand of a condition stands for, as in baseline(median(region("solve", ipc))).
#pragma once

#include <array>
#include <string>

#include "base/text.h"

namespace pm {

// How the values of several runs become one.
enum class Statistic { mean, median, min, max };
inline constexpr std::array statistic_names{"mean", "median", "min", "max"};

struct Reference {
  std::string name;
  // Empty for the total.
  std::string region;
  Statistic statistic = Statistic::mean;
  bool of_baseline = false;

  // The same value on the other side of a comparison.
  [[nodiscard]] Reference counterpart() const { return {name, region, statistic, !of_baseline}; }

  [[nodiscard]] std::string text() const {
    std::string text = region.empty() ? name : fmt::format("region(\"{}\", {})", region, name);
    if (statistic != Statistic::mean)
      text = fmt::format("{}({})", statistic_names.at(static_cast<std::size_t>(statistic)), text);
    return of_baseline ? fmt::format("baseline({})", text) : text;
  }
};

}  // namespace pm
