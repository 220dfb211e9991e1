// Whether events can be counted at once.
#pragma once

#include <string>
#include <vector>

#include "perf_event/group_trial.h"
#include "sources/machine.h"
#include "sources/perf/event_detail.h"

namespace pm {

// Events compete for counters if they have the same bank: "core", or an uncore PMU's base name. It
// is only a key to group them by. Empty if the event needs no counter.
std::string counter_bank(const Event& event);
bool needs_core_counter(const Event& event);
bool is_pinned(const Event& event);

// The kernel is asked, with a trial group. The CPU's file answers only for a machine that is not
// this one, and where perf_event_open is denied.
class CounterCapacity {
 public:
  explicit CounterCapacity(Machine& machine) : machine_{machine}, trials_{machine.pmus()} {}

  // Whether the events, which each have a counter_bank(), would all run as one group on each PMU.
  bool fits(const std::vector<const Event*>& events);
  // The general and fixed counters of the core that has fewest; zero if none can be opened.
  int core_counters();

 private:
  bool fits_on(const Pmu& pmu, std::span<const Encoding> group);

  Machine& machine_;
  GroupTrials trials_;
};

}  // namespace pm
