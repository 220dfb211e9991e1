// What pm-bench says of the cost of reading, in each format.
#pragma once

#include "bench/read_cost.h"
#include "os/output/output.h"
#include "report/format.h"

namespace pm {

// The heading and the line are those of PAPI's benchPCP. They are apart, so that a script can print
// the heading once above the lines of many runs.
inline constexpr const char* mean_read_heading = "Initialize, Event Read Avg uS\n";
void write_mean_read_cost(const MeanReadCost& cost, Format format, Output& output);

void write_read_costs(const ReadCosts& costs, Format format, Output& output);

}  // namespace pm
