// Opens a plan's counters on every task and CPU of a target.
#pragma once

#include <vector>

#include "sources/perf/counting/counter_set.h"
#include "sources/perf/counting/plan.h"

namespace pm {

// `tasks` are the threads to follow. Sets the problem of each event that cannot be counted, and
// marks those that are narrowed to user space, in the plan too.
CounterSet open_plan(Plan& plan, Events& events, const Target& target,
                     const std::vector<pid_t>& tasks, Following following, PmuCatalog& pmus);

}  // namespace pm
