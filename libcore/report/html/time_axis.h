// The time axis that the report's timelines and its maps over time share.
#pragma once

#include "report/html/scale.h"
#include "report/html/series.h"

namespace pm {

// Marks are drawn on a square of this size, which is stretched to fit. Text is not.
inline constexpr int chart_units = 10'000;

class TimeAxis {
 public:
  // There is at least one column.
  explicit TimeAxis(const std::vector<TimeColumn>& columns)
      : TimeAxis{columns.front().start, columns.back().end} {}
  TimeAxis(Duration start, Duration end);

  // From 0 to chart_units.
  [[nodiscard]] int x(Duration time) const;
  // The ticks and their labels, below an SVG element's box.
  [[nodiscard]] std::string markup() const;

 private:
  LinearScale scale_;
};

// The unit of a definition's values as they are drawn, such as B/s for a total in B.
std::string drawn_unit(const Definition& definition);
// What they are, such as "per second".
std::string drawn_meaning(const Definition& definition);

}  // namespace pm
