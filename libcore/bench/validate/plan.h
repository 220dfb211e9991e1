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

  [[nodiscard]] double low() const { return expected.value_or(0) * (1 - tolerance.below); }
  [[nodiscard]] double high() const { return expected.value_or(0) * (1 + tolerance.above); }
};

// Each kind of core has its own counters, and gets its own checks of them.
std::vector<KnownAnswer> plan_validation(const KernelSite& site, const Kernels& kernels,
                                         std::uint64_t page_bytes);

}  // namespace pm
