// Decides which kernel groups to open, and on which CPUs. It opens no counter.
#pragma once

#include <optional>
#include <vector>

#include "model/target.h"
#include "perf_event/event_spec.h"
#include "sources/perf/event_detail.h"

namespace pm {

struct PlannedCounter {
  // An index into the events; empty for a leader that only the hardware needs.
  std::optional<std::size_t> event;
  Encoding encoding;
};

struct PlannedGroup {
  // Null unless the group is on a hardware PMU that sysfs shows.
  const Pmu* pmu = nullptr;
  PmuRole role = PmuRole::software;
  // The leader comes first.
  std::vector<PlannedCounter> counters;
  // Whether a counter that does not fit may be opened on its own.
  bool weak = false;
  // Whether it is opened for each task of the target, and not for all that runs on a CPU.
  bool follows_tasks = false;
  // It is opened once for each of these, which can be just any_cpu.
  CpuList cpus;
};

struct Plan {
  std::vector<PlannedGroup> groups;
};

// `own` are indices of perf events.
Plan plan_counters(const Events& events, const std::vector<std::size_t>& own, const Target& target,
                   PmuCatalog& pmus);

}  // namespace pm
