// Keeps the counters of whole CPUs and of cgroups true while CPUs come and go.
#pragma once

#include <map>

#include "sources/perf/counting/open_plan.h"
#include "sources/perf/hotplug/cpu_watch.h"

namespace pm {

// When a CPU goes offline, the kernel stops its counters for good, and they keep their last values.
// Those are the whole truth until it returns. The read that finds it back opens new counters, so
// only the period up to that read is unavailable.
class CpuWideHotplug {
 public:
  // Call it before the plan is opened, so that no departure goes unseen.
  CpuWideHotplug(const Events& events, Plan plan, const Target& target, PmuCatalog& pmus);

  [[nodiscard]] int fd() const { return watch_.fd(); }
  // Keeps the queue of uevents from filling.
  void receive() { watch_.take_departures(); }
  // Completes the observations from `first` on, which are those of a read of `counters`.
  void after_read(CounterSet& counters, std::size_t first, Observations& observations);
  void add_notes(Notes& notes) const;

 private:
  // A group of two idle events. The kernel breaks up every group of a CPU that goes offline.
  struct OfflineDetector {
    UniqueFd leader;
    UniqueFd member;
    bool was_offline = false;

    OfflineDetector() = default;
    explicit OfflineDetector(int cpu);
    [[nodiscard]] bool went_offline() const;
  };

  struct Cpu {
    // Empty while the CPU has no running counters.
    std::optional<OfflineDetector> detector;
    CounterSet reopened;
    // The events that could not be opened again.
    std::vector<std::size_t> uncounted;
  };

  [[nodiscard]] Plan plan_for(int number) const;
  [[nodiscard]] std::set<std::size_t> events_of(const Plan& plan) const;
  void reopen(int number, Cpu& cpu, Plan plan);

  const Events& events_;
  Plan plan_;
  Target target_;
  PmuCatalog& pmus_;
  CpuWatch watch_;
  std::map<int, Cpu> cpus_;
  std::set<int> departed_;
  std::set<int> arrived_;
};

}  // namespace pm
