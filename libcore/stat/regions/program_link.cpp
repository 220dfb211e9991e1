#include "stat/regions/program_link.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "os/environment.h"
#include "process/process.h"
#include "runtime/regions/thread_messages.h"
#include "sources/perf/counting/capacity.h"
#include "stat/regions/counter_room.h"

namespace pm {
namespace {

void answer_with_ids(const UniqueFd& socket) {
  f_owner_ex owner{};
  if (::fcntl(socket.get(), F_GETOWN_EX, &owner) != 0) return;
  const OuterIds ids{task_ids_of(owner.pid).process, owner.pid};
  if (ids.pid > 0) ::send(socket.get(), &ids, sizeof ids, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool has_exclusive_group(const ThreadPlan& plan) {
  return std::ranges::any_of(
      plan.entries, [](const ThreadEntry& entry) { return entry.attributes().exclusive != 0; });
}

}  // namespace

std::vector<std::size_t> region_events(const Events& events, std::vector<std::size_t> selected) {
  std::erase_if(selected, [&](std::size_t index) {
    const Event& event = events[index];
    // User and system time would cost each region four more system calls.
    const bool dear = event.by_default && source_traits::of_prefix(event.canonical).is_accounting;
    return event.problem || dear || event.is_evidence || !counts_per_thread(event);
  });
  // An event has at most an entry for each of three kinds of core, and a group one for its leader.
  selected.resize(std::min(selected.size(), thread_entry_limit / 4));
  return selected;
}

ProgramLink::ProgramLink() : arena_{Arena::create_shared()} {
  if (const auto outer = Arena::attach(environment_text(arena_variable)))
    outer_events_ = std::min<std::size_t>(outer->head().hardware_events, thread_entry_limit);
}

std::string ProgramLink::variable() const {
  return fmt::format("{}={}", arena_variable, arena_ ? arena_->address() : "");
}

void ProgramLink::plan_regions(const Events& events, const std::vector<std::size_t>& selected,
                               const Target& target, Machine& machine) {
  if (!arena_) return;
  std::vector<std::size_t> own = region_events(events, selected);
  plan_ = {.arena = &*arena_,
           .counting = plan_thread(events, own, Pinning::where_possible, machine.pmus()),
           .events = events.size(),
           .socket_address = random_word() | 1U};
  if (receiver_.emplace(plan_.socket_address)) plan_.pid_namespace = own_pid_namespace();

  const auto is_hardware = [&](std::size_t index) { return needs_core_counter(events[index]); };
  arena_->head().hardware_events = outer_events_ + std::ranges::count_if(own, is_hardware);
  limitation_ = place_hardware_events(events, own, target, machine);
  if (!limitation_.empty()) {
    std::erase_if(own, is_hardware);
    plan_.counting = plan_thread(events, own, Pinning::where_possible, machine.pmus());
  }
  publish_region_plan(plan_);
}

// The totals come first: regions get no counter that would make them less exact.
std::string ProgramLink::place_hardware_events(const Events& events,
                                               const std::vector<std::size_t>& own,
                                               const Target& target, Machine& machine) {
  ThreadPlan& plan = plan_.counting;
  if (outer_events_ > 0) {
    if (fits_twice_beside(plan, outer_events_, machine)) return "";
    return "An outer pm-stat leaves no hardware counters for regions; count fewer events.";
  }
  const char* const no_room =
      "Counting by CPU, cgroup or process leaves no hardware counters for regions.";
  // A CPU's counters already run, and a trial that ran would push them off until their next turn.
  if (!target.follows_tasks()) return fits_twice_beside(plan, 0, machine) ? "" : no_room;
  const int copies = copies_that_fit(events, own, plan, machine);
  if (copies == 2) return "";
  // A thread's counters cannot stand in for those of a CPU.
  if (target.kind != TargetKind::command || target.split_by_place()) return no_room;
  if (copies == 0) plan = plan_thread(events, own, Pinning::where_needed, machine.pmus());
  if (std::ranges::count(plan.entries, ThreadEntry::Way::hardware, &ThreadEntry::way) == 0)
    return "";
  const bool is_pinned = plan.entries.back().pinned;
  // Totals that are multiplexed in any case may take turns with the threads' copies.
  if (copies == 0 && is_pinned)
    return "The PMU has no counters left for regions; count fewer events.";
  if (copies == 1 && !(is_pinned && copies_can_stand_in(events, own, machine))) {
    return "As they are grouped, the events leave no hardware counters for regions; leave out :D "
           "and :e, and keep software events out of the braces.";
  }
  if (fd() < 0) return "pm-stat could not open the socket that hardware events in regions need.";
  plan_.sends_counters = true;
  shared_.emplace(copies == 1 ? displace_originals(plan, events, machine) : plan, target);
  return "";
}

void ProgramLink::receive() {
  // A bounded number, so that a flood cannot keep pm-stat from its signals.
  for (int turn = 0; turn < 4096 && receiver_; ++turn) {
    auto message = receiver_->receive();
    if (!message) break;
    const auto label = std::bit_cast<ThreadLabel>(message->label);
    if (label.token != plan_.arena->token() || message->descriptors.empty()) continue;
    if (label.thread == 0) {
      answer_with_ids(message->descriptors[0]);
    } else if (shared_) {
      if (label.pid == 0 && has_exclusive_group(plan_.counting)) shared_->allow_overlap();
      shared_->adopt({static_cast<pid_t>(label.thread), static_cast<pid_t>(label.pid)},
                     std::move(message->descriptors));
    }
  }
}

SharedCounters* ProgramLink::shared() {
  if (!shared_) return nullptr;
  receive();
  return &*shared_;
}

}  // namespace pm
