// A PMU's counters as the CPU's file describes them, for when the kernel cannot be asked.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "perf_event/encoding.h"
#include "sources/machine.h"

namespace pm {

struct DescribedPmu {
  // A PMU that the file lacks is taken to have this many.
  int general_counters = 4;
  // By the events that they count: "cycles", "instructions", "ref-cycles" or "slots".
  std::vector<std::string> fixed_counters;

  [[nodiscard]] bool fits(std::span<const Encoding> group) const;
};

DescribedPmu describe_pmu(const Pmu& pmu, Machine& machine);

}  // namespace pm
