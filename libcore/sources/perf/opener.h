// Opens a plan's counters, narrowing to user space where it must.
#pragma once

#include <vector>

#include "sources/perf/family.h"
#include "sources/perf/plan.h"
#include "sources/source.h"

namespace pm {

// When the counters of a task begin to count. The others always count from their opening.
enum class Trigger {
  at_exec,
  at_once,
  // By an ioctl. Only this keeps earlier work out of the counts that threads leave when they end.
  on_request,
};

Trigger trigger_for(const Target& target);

// Sets what makes a counter follow a task's threads and children from the trigger on.
void follow_tasks(perf_event_attr& attr, Trigger trigger);

struct OpenCounters {
  std::vector<Family> families;
  // Leaders that only the hardware needs, and the counters of events that failed elsewhere.
  std::vector<UniqueFd> idle;
  // Never enabled. While a task has an event that is not inherited, the kernel does not swap its
  // counters with a child's, which would lose the counts that the child leaves when it ends.
  std::vector<UniqueFd> guards;
};

// `tasks` are the threads to follow. Sets the problem of each event that cannot be counted, and
// marks those that are narrowed.
OpenCounters open_plan(Plan plan, Events& events, const Target& target,
                       const std::vector<pid_t>& tasks, PmuCatalog& pmus);

}  // namespace pm
