// Opens a plan's counters, narrowing to user space where it must.
#pragma once

#include <vector>

#include "sources/perf/counting/counter_set.h"
#include "sources/perf/counting/plan.h"

namespace pm {

// When the counters of a task begin to count. The others always count from their opening.
enum class Trigger {
  at_exec,
  at_once,
  // By an ioctl. Only this keeps earlier work out of the counts that threads leave when they end.
  on_request,
};

// What becomes of the threads and children that a task goes on to start.
enum class Descendants {
  summed,
  // Summed, and each leaves its own counts in a ring when it ends.
  recorded,
  left_out,
};

struct Following {
  Trigger trigger{};
  Descendants descendants = Descendants::summed;
};

void follow_tasks(perf_event_attr& attr, Following following);

// `tasks` are the threads to follow. Sets the problem of each event that cannot be counted, and
// marks those that are narrowed, in the plan too.
CounterSet open_plan(Plan& plan, Events& events, const Target& target,
                     const std::vector<pid_t>& tasks, Following following, PmuCatalog& pmus);

}  // namespace pm
