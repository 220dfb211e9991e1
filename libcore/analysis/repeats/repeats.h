// Measures the same thing several times, as -r and --warmup ask.
#pragma once

#include "stat/runner.h"

namespace pm {

struct Repeats {
  std::size_t runs = 1;
  std::size_t warmup = 0;
};

// As measure(), with the means for totals. A signal or an error ends the series, and so does a run
// that exits otherwise than the first; the runs before that are still reported.
int measure_repeatedly(const Request& request, Repeats repeats, Machine& machine, Sink& sink,
                       const RunProgress& progress);

// Throws UsageError for a request that measure_repeatedly() refuses.
void check_repeatable(const Request& request);

}  // namespace pm
