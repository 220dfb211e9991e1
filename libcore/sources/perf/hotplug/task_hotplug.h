// Keeps the counters that follow tasks harmless and true while CPUs come and go.
#pragma once

#include "sources/perf/counting/counter_set.h"
#include "sources/perf/hotplug/cpu_watch.h"

namespace pm {

// A task's counters outlast a CPU's absence, and can be opened on a CPU that is offline. Intel's
// hybrid PMUs are the exception. They refuse a counter for a CPU that is offline, or for a kind of
// core that all is, and a fork fails if one of the counters that the child inherits is refused.
class TaskHotplug {
 public:
  // Whether CPUs matter to these events on a target that follows tasks.
  static bool is_needed(const Events& events, const std::vector<std::size_t>& own,
                        const Target& target);

  // Adds the CPUs that are offline to those of a target that is split.
  TaskHotplug(const Events& events, Target& target, PmuCatalog& pmus);

  [[nodiscard]] int fd() const { return watch_.fd(); }
  // Closes the counters that would make a fork fail.
  void close_departing(CounterSet& counters);
  // Call these around each read. `observations` are those of that read.
  void before_read(CounterSet& counters);
  void after_read(std::size_t first, Observations& observations) const;
  void add_notes(Notes& notes) const { note_cpus(arrived_, "came online", notes); }

 private:
  [[nodiscard]] bool misses(const CounterSum& sum, int cpu, const Pmu* its_pmu) const;

  const Events& events_;
  PmuCatalog& pmus_;
  bool split_by_place_;
  CpuWatch watch_;
  std::set<int> arrived_;
};

}  // namespace pm
