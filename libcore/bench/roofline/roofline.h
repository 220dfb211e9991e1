// Measures the most that the machine can compute and read in a second.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/problem.h"
#include "bench/kernels/site.h"
#include "os/clock.h"

namespace pm {

struct Ceiling {
  // flops.dp, flops.sp, l1, l2, l3 or memory.
  std::string name;
  // A thread ran on each.
  CpuList cpus;
  std::string unit;
  // Empty if there is a problem.
  std::optional<double> value;
  std::optional<Problem> problem;
  // Of all threads together. Zero for arithmetic.
  std::uint64_t working_set_bytes = 0;
  // Whether other work had the CPUs even during the best sample, so that the value is too low.
  bool disturbed = false;
};

struct Roofline {
  std::string cpu_name;
  std::string vectors;
  bool fma = false;
  // Those of one thread, then those of all if there are several.
  std::vector<Ceiling> ceilings;
  Notes notes;
};

struct RooflineOptions {
  // Empty for the widest.
  std::string vectors;
  // The time to spend on samples. Each ceiling gets at least one.
  Duration duration = std::chrono::seconds{10};
};

Roofline measure_roofline(const KernelSite& site, const RooflineOptions& options,
                          const KernelProgress& progress);

}  // namespace pm
