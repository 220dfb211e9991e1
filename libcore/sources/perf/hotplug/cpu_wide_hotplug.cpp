#include "sources/perf/hotplug/cpu_wide_hotplug.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/immortal.h"
#include "perf_event/counter.h"
#include "perf_event/opener.h"

namespace pm {
namespace {

const Problem& cpu_was_offline() {
  static const Problem& problem =
      immortal(Problem{"the CPU was offline", "keep the CPUs online while measuring"});
  return problem;
}

}  // namespace

CpuWideHotplug::OfflineDetector::OfflineDetector(int cpu) {
  EventSpec spec{.attr = unprivileged_software_event(), .task = any_task, .cpu = cpu};
  spec.attr.disabled = 1;
  spec.attr.read_format = PERF_FORMAT_GROUP;
  OpenResult opened = open_event(spec);
  was_offline = opened.failure.error == ENODEV;
  leader = std::move(opened.fd);
  spec.leader = leader.get();
  if (leader) member = open_event(spec).fd;
}

bool CpuWideHotplug::OfflineDetector::went_offline() const {
  std::array<std::uint64_t, group_head_words + 2> words{};
  return member && !leader.is_lost() && !read_group(leader.get(), words) && words[0] == 1 &&
         !member.is_lost();
}

CpuWideHotplug::CpuWideHotplug(const Events& events, Plan plan, const Target& target,
                               PmuCatalog& pmus)
    : events_{events},
      plan_{std::move(plan)},
      target_{target},
      pmus_{pmus},
      watch_{pmus.root(), target.has_event_loop} {
  // An uncore driver moves its counters to another CPU.
  std::erase_if(plan_.groups,
                [](const PlannedGroup& group) { return group.role == PmuRole::uncore; });
  if (plan_.groups.empty()) return;
  for (const int number : target.cpus) {
    auto& detector = cpus_[number].detector;
    if (!detector.emplace(number).was_offline) continue;
    detector.reset();
    watch_.await(number);
  }
}

// A CPU of unknown kind may have any event.
Plan CpuWideHotplug::plan_for(int number) const {
  const Pmu* its_pmu = pmus_.core_of(number);
  Plan plan = plan_;
  std::erase_if(plan.groups, [&](const PlannedGroup& group) {
    return group.pmu != nullptr && its_pmu != nullptr && group.pmu != its_pmu;
  });
  for (PlannedGroup& group : plan.groups) group.cpus = {number};
  return plan;
}

std::set<std::size_t> CpuWideHotplug::events_of(const Plan& plan) const {
  std::set<std::size_t> found;
  for (const PlannedGroup& group : plan.groups) {
    for (const PlannedCounter& counter : group.counters) {
      if (counter.event && !events_[*counter.event].problem) found.insert(*counter.event);
    }
  }
  return found;
}

void CpuWideHotplug::reopen(int number, Cpu& cpu, Plan plan) {
  if (!target_.has_event_loop) {
    // Inside a program, only a start of the event set opens descriptors.
    cpu.detector = OfflineDetector{};
  } else if (watch_.is_up(number) && !cpu.detector.emplace(number).was_offline) {
    // A failure here concerns only this CPU.
    Events events = events_;
    cpu.reopened = open_plan(plan, events, target_, {}, {}, pmus_);
    cpu.reopened.read();
  } else {
    cpu.detector.reset();
    return watch_.await(number);
  }
  for (const std::size_t event : events_of(plan)) {
    if (std::ranges::count(cpu.reopened.sums, event, &CounterSum::event) == 0)
      cpu.uncounted.push_back(event);
  }
}

void CpuWideHotplug::after_read(CounterSet& counters, std::size_t first,
                                Observations& observations) {
  std::set<int> stopped;
  for (auto& [number, cpu] : cpus_) {
    cpu.reopened.read();
    for (const CounterSum& sum : cpu.reopened.sums) observations.push_back(merged_observation(sum));
    for (const std::size_t event : cpu.uncounted)
      observations.push_back({.event = event, .place = {number}, .problem = &uncounted_arrival()});
    if (!cpu.detector || !cpu.detector->went_offline()) continue;
    cpu = {};
    counters.forget_cpu(number);
    watch_.await(number);
    stopped.insert(number);
    departed_.insert(number);
  }
  // Top-down's counters cannot be read once their group is broken up.
  for (Observation& observation : std::span{observations}.subspan(first)) {
    if (observation.problem != nullptr && events_[observation.event].scope != Scope::socket &&
        stopped.contains(observation.place.cpu.value_or(any_cpu)))
      observation.problem = &cpu_was_offline();
  }

  const std::set<int> arrivals = watch_.take_arrivals();
  if (target_.has_all_cpus) {
    for (const int number : arrivals) cpus_.try_emplace(number);
  }
  for (auto& [number, cpu] : cpus_) {
    const bool arrived = arrivals.contains(number);
    if (cpu.detector || (stopped.contains(number) && !arrived)) continue;
    Plan plan = plan_for(number);
    for (const std::size_t event : events_of(plan)) {
      observations.push_back({.event = event,
                              .place = {number},
                              .problem = arrived ? &uncounted_arrival() : &cpu_was_offline(),
                              .place_was_offline = !arrived});
    }
    if (!arrived) continue;
    arrived_.insert(number);
    // It has counters already if it came just before they were opened.
    counters.forget_cpu(number);
    reopen(number, cpu, std::move(plan));
  }
}

void CpuWideHotplug::add_notes(Notes& notes) const {
  note_cpus(departed_, "went offline", notes);
  note_cpus(arrived_, "came online", notes);
}

}  // namespace pm
