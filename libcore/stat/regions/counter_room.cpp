#include "stat/regions/counter_room.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "perf_event/opener.h"
#include "sources/perf/counting/capacity.h"
#include "sources/perf/counting/plan.h"

namespace pm {
namespace {

void set_exclusive(ThreadEntry& entry) {
  perf_event_attr attr = entry.attributes();
  attr.exclusive = 1;
  std::memcpy(entry.attr.data(), &attr, std::min(sizeof attr, sizeof entry.attr));
}

std::vector<std::span<const ThreadEntry>> hardware_groups(const ThreadPlan& plan) {
  std::vector<std::span<const ThreadEntry>> groups;
  for (std::span rest{plan.entries}; !rest.empty();) {
    const auto members =
        static_cast<std::size_t>(std::ranges::count(rest, rest[0].group, &ThreadEntry::group));
    if (rest[0].way == ThreadEntry::Way::hardware) groups.push_back(rest.first(members));
    rest = rest.subspan(members);
  }
  return groups;
}

// Whether the group, repeated up to so many members, would not fit even an empty PMU. It is never
// started, so it disturbs no other counter.
bool is_too_large(std::span<const ThreadEntry> group, std::size_t size) {
  std::vector<UniqueFd> members;
  for (std::size_t i = 0; i < size; ++i) {
    const int leader = members.empty() ? -1 : members[0].get();
    EventSpec spec = thread_counter_spec(group[i % group.size()], leader, size);
    // Arm leaves a leader out of the check unless it is going to be enabled.
    spec.attr.remove_on_exec = 0;
    spec.attr.enable_on_exec = 1;
    OpenResult opened = open_event(spec);
    if (!opened.fd) return opened.failure.error == EINVAL || opened.failure.error == ENOSPC;
    members.push_back(std::move(opened.fd));
  }
  return false;
}

// Unlike the group's events taken twice, this repeats a leader that only the hardware needs, such
// as Intel's one counter of slots.
bool never_fits_twice(std::span<const ThreadEntry> group) {
  return is_too_large(group, 2 * group.size());
}

// On the one kind of core that the group is for.
bool fits_twice(std::span<const ThreadEntry> group, const Events& events, Machine& machine) {
  Events own;
  for (const ThreadEntry& entry : group) {
    if (entry.event == no_event) continue;
    const perf_event_attr attr = entry.attributes();
    std::erase_if(perf_detail(own.emplace_back(events[entry.event])).encodings,
                  [&](const Encoding& each) {
                    return each.attr.type != attr.type || each.attr.config != attr.config;
                  });
  }
  std::vector<const Event*> twice;
  for (const Event& event : own) twice.insert(twice.end(), 2, &event);
  return CounterCapacity{machine}.fits(twice);
}

}  // namespace

int copies_that_fit(const Events& events, const std::vector<std::size_t>& own,
                    const ThreadPlan& plan, Machine& machine) {
  CounterCapacity capacity{machine};
  const auto fit = [&](std::size_t copies) {
    std::vector<const Event*> all;
    for (const std::size_t index : own)
      all.insert(all.end(), needs_core_counter(events[index]) ? copies : 0, &events[index]);
    return capacity.fits(all);
  };
  if (std::ranges::none_of(hardware_groups(plan), never_fits_twice) && fit(2)) return 2;
  return fit(1) ? 1 : 0;
}

// A trial that runs would push the outer counters off this thread. Their events are not known here,
// so further members take their place, and that of the NMI watchdog's.
bool fits_twice_beside(const ThreadPlan& plan, std::size_t outer_events, Machine& machine) {
  const auto groups = hardware_groups(plan);
  const bool has_watchdog = machine.root().read_integer("/proc/sys/kernel/nmi_watchdog") == 1;
  return std::ranges::all_of(groups, [&](std::span<const ThreadEntry> group) {
    return group[0].pinned &&
           !is_too_large(group, 2 * group.size() + outer_events + (has_watchdog ? 1 : 0));
  });
}

bool copies_can_stand_in(const Events& events, const std::vector<std::size_t>& own,
                         Machine& machine) {
  std::vector<std::size_t> of_perf = own;
  std::erase_if(of_perf, [&](std::size_t index) { return !events[index].source->uses_perf_event; });
  const Plan originals = plan_counters(events, of_perf, Target{}, machine.pmus());
  // A software event in a hardware group would be displaced with it.
  const auto is_core = [](const PlannedCounter& counter) {
    return counter.encoding.role() == PmuRole::core;
  };
  return std::ranges::all_of(originals.groups, [&](const PlannedGroup& group) {
    return group.role != PmuRole::core ||
           (std::ranges::count(originals.groups, group.pmu, &PlannedGroup::pmu) == 1 &&
            std::ranges::all_of(group.counters, is_core));
  });
}

// A group is exclusive only where it must be, since that also keeps the program's own counters off.
ThreadPlan displace_originals(ThreadPlan& plan, const Events& events, Machine& machine) {
  ThreadPlan displacing = plan;
  const bool is_hybrid = machine.pmus().cores().size() > 1;
  for (const auto group : hardware_groups(plan)) {
    if (never_fits_twice(group)) continue;
    const auto first = static_cast<std::size_t>(group.data() - plan.entries.data());
    if (is_hybrid && fits_twice(group, events, machine)) {
      for (ThreadEntry& entry : std::span{displacing.entries}.subspan(first, group.size()))
        entry.event = no_event;
    } else {
      set_exclusive(plan.entries[first]);
    }
  }
  return displacing;
}

}  // namespace pm
