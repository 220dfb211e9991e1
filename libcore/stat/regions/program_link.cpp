#include "stat/regions/program_link.h"

#include <algorithm>

#include "base/text.h"
#include "sources/perf/counting/capacity.h"

namespace pm {

std::vector<std::size_t> region_events(const Events& events, std::vector<std::size_t> selected) {
  std::erase_if(selected, [&](std::size_t index) {
    const Event& event = events[index];
    // User and system time would cost each region four more system calls.
    const bool dear = event.by_default && source_traits::of_prefix(event.canonical).is_accounting;
    return event.problem || dear || !counts_per_thread(event);
  });
  // An event has at most an entry for each of three kinds of core, and a group one for its leader.
  selected.resize(std::min(selected.size(), thread_entry_limit / 4));
  return selected;
}

std::string ProgramLink::variable() const {
  return fmt::format("{}={}", arena_variable, arena_ ? arena_->address() : "");
}

void ProgramLink::plan_regions(const Events& events, const std::vector<std::size_t>& selected,
                               const Target& target, Machine& machine) {
  if (!arena_) return;
  std::vector<std::size_t> own = region_events(events, selected);
  const auto is_core = [&](std::size_t index) { return needs_core_counter(events[index]); };
  plan_ = {.arena = &*arena_, .events = events.size()};

  // A thread's counters cannot stand in for those of a CPU.
  bool counts_hardware = std::ranges::any_of(own, is_core);
  if (counts_hardware && (target.kind != TargetKind::command || target.split_by_place())) {
    std::vector<const Event*> twice;
    for (const std::size_t index : own)
      twice.insert(twice.end(), is_core(index) ? 2 : 0, &events[index]);
    counts_hardware = CounterCapacity{machine}.fits(twice);
    if (!counts_hardware)
      limitation_ = "Counting by CPU, cgroup or process leaves no hardware counters for regions.";
  } else if (counts_hardware) {
    plan_.socket_address = random_word() | 1U;
    counts_hardware = pinned_.emplace(plan_).fd() >= 0;
    if (!counts_hardware)
      limitation_ = "pm-stat could not open the socket that hardware events in regions need.";
  }
  if (!counts_hardware) {
    std::erase_if(own, is_core);
    pinned_.reset();
    plan_.socket_address = 0;
  }
  plan_.counting = plan_thread(events, own, Pinning::where_possible, machine.pmus());
  publish_region_plan(plan_);
}

}  // namespace pm
