// What pm-bench validate checks, and how near each count must come. docs/guide/validate.md argues
// the tolerances.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/kernels/kernels.h"
#include "bench/kernels/site.h"
#include "bench/validate/workload.h"

namespace pm {

// Shares of the expected value.
struct Tolerance {
  double below = 0;
  double above = 0;
};

// A top-down check takes its classes from this group's metrics, which are shares of this quantity.
inline constexpr const char* top_down_group = "TMA";
inline constexpr const char* top_down_slots = "slots.total";
// How far the shares may miss adding up to 1, because the vendors' formulas are approximations.
inline constexpr double top_down_slack = 0.2;

struct KnownAnswer {
  std::string name;
  // The first that can be counted is used.
  std::vector<std::string> events;
  KnownWorkload workload;
  // What the workload's turns add to the event. Nothing if that depends on an unknown size.
  std::optional<double> expected;
  Tolerance tolerance;
  std::string unit;
  // Events that count disturbances, each with the most that one of its units can move the count.
  std::map<std::string, double> excuses;
  // What to say if they can explain a deviation.
  std::string excuse_cause;
  int cpu = 0;
  // Why the workload cannot run.
  std::optional<Problem> problem;
  // Only for a top-down check, whose `events` are a class of level 2 and its parent: the parent's
  // other part.
  std::string sibling_class;

  [[nodiscard]] bool is_top_down() const { return !sibling_class.empty(); }
  [[nodiscard]] double low() const { return expected.value_or(0) * (1 - tolerance.below); }
  [[nodiscard]] double high() const { return expected.value_or(0) * (1 + tolerance.above); }
};

// Each kind of core has its own counters, and gets its own checks of them.
std::vector<KnownAnswer> plan_validation(const KernelSite& site, const Kernels& kernels,
                                         std::uint64_t page_bytes);

}  // namespace pm
