#include "sources/perf/hotplug/task_hotplug.h"

#include <algorithm>

#include "sources/perf/event_detail.h"

namespace pm {

bool TaskHotplug::is_needed(const Events& events, const std::vector<std::size_t>& own,
                            const Target& target) {
  return target.split != Dimension::none || std::ranges::any_of(own, [&](std::size_t index) {
           return is_intel_hybrid(perf_detail(events[index]).encodings.front().pmu);
         });
}

TaskHotplug::TaskHotplug(const Events& events, Target& target, PmuCatalog& pmus)
    : events_{events},
      pmus_{pmus},
      split_by_place_{target.split_by_place()},
      watch_{pmus.root(), target.has_event_loop} {
  if (target.split == Dimension::none) return;
  for (const int cpu : watch_.offline_at_start()) {
    if (std::ranges::count(target.cpus, cpu) == 0) target.cpus.push_back(cpu);
  }
}

void TaskHotplug::close_departing(CounterSet& counters) {
  const std::set<int> departing = watch_.take_departures();
  if (departing.empty()) return;
  for (const Pmu* pmu : pmus_.cores()) {
    if (!is_intel_hybrid(pmu)) continue;
    const auto is_down = [this](int cpu) { return watch_.awaits(cpu); };
    const bool all_depart = std::ranges::all_of(pmu->cpus, is_down) &&
                            std::ranges::all_of(pmus_.current_cpus(*pmu), is_down);
    const bool has_departing = std::ranges::find_first_of(pmu->cpus, departing) != pmu->cpus.end();
    if (!all_depart && !has_departing) continue;
    counters.close_where([&](const Counter& counter) {
      return counter.pmu == pmu && (all_depart || departing.contains(counter.cpu));
    });
  }
}

// `its_pmu` is null if the CPU's kind of core was all offline at the start.
bool TaskHotplug::misses(const CounterSum& sum, int cpu, const Pmu* its_pmu) const {
  const auto& encodings = perf_detail(events_[sum.event]).encodings;
  const bool for_other_kind = encodings[0].role() == PmuRole::core && its_pmu != nullptr &&
                              std::ranges::count(encodings, its_pmu, &Encoding::pmu) == 0;
  return !for_other_kind && std::ranges::none_of(sum.counters, [&](const Counter& counter) {
    const bool on_its_kind = !is_intel_hybrid(counter.pmu) || counter.pmu == its_pmu;
    return counter.fd && (counter.cpu == cpu || (counter.cpu == any_cpu && on_its_kind));
  });
}

void TaskHotplug::before_read(CounterSet& counters) {
  const std::set<int> arrivals = watch_.take_arrivals();
  close_departing(counters);
  for (const int cpu : arrivals) {
    arrived_.insert(cpu);
    const Pmu* its_pmu = pmus_.core_of(cpu);
    for (CounterSum& sum : counters.sums) {
      if (sum.task < 0 || !misses(sum, cpu, its_pmu)) continue;
      if (!split_by_place_) {
        sum.lasting_problem = &uncounted_arrival();
        continue;
      }
      // The task's time there must not pass for time that the other CPUs' counters lost.
      sum.uncounted_cpus.insert(cpu);
      sum.can_lose_time = !sum.clocks.empty();
      sum.go_by_clocks();
    }
  }
}

void TaskHotplug::after_read(std::size_t first, Observations& observations) const {
  const CpuList& offline = watch_.offline_at_start();
  if (!split_by_place_ || offline.empty()) return;
  const auto of_absent_cpu = [&](const Observation& observation) {
    const int cpu = observation.place.cpu.value_or(any_cpu);
    return observation.reading == Reading{} && !arrived_.contains(cpu) &&
           std::ranges::binary_search(offline, cpu);
  };
  observations.erase(std::remove_if(observations.begin() + static_cast<std::ptrdiff_t>(first),
                                    observations.end(), of_absent_cpu),
                     observations.end());
}

}  // namespace pm
