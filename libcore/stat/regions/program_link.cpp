#include "stat/regions/program_link.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "os/environment.h"
#include "process/event_loop.h"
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

ProgramLink::ProgramLink(std::optional<Arena>* kept)
    : arena_{kept == nullptr ? own_arena_ : *kept} {
  if (!arena_ || !arena_->renew()) arena_ = Arena::create_shared();
  if (const auto outer = Arena::attach(environment_text(arena_variable)))
    outer_events_ = std::min<std::size_t>(outer->head().hardware_events, thread_entry_limit);
}

std::string ProgramLink::variable() const {
  return fmt::format("{}={}", arena_variable, arena_ ? arena_->address() : "");
}

void ProgramLink::plan_regions(const Selection& selection, const std::vector<std::size_t>& selected,
                               const Target& target, Catalog& catalog, RegionMonitor::Host host) {
  if (!arena_) return;
  const Events& events = selection.events;
  Machine& machine = catalog.machine();
  std::vector<std::size_t> own = region_events(events, selected);
  plan_ = {.arena = &*arena_,
           .counting = plan_thread(events, own, Pinning::where_possible, machine.pmus()),
           .events = events.size(),
           .socket_address = random_word() | 1U};
  static const auto pid_namespace = own_pid_namespace();
  if (receiver_.emplace(plan_.socket_address)) plan_.pid_namespace = pid_namespace;

  const auto is_hardware = [&](std::size_t index) { return needs_core_counter(events[index]); };
  const std::size_t in_use = outer_events_ + std::ranges::count_if(own, is_hardware);
  arena_->head().hardware_events = in_use;
  limitation_ = place_hardware_events(events, own, target, machine);
  if (!limitation_.empty()) {
    std::erase_if(own, is_hardware);
    plan_.counting = plan_thread(events, own, Pinning::where_possible, machine.pmus());
  }
  plan_monitoring(plan_, selection, selected);
  publish_region_plan(plan_);
  // A process's counters would be a third copy, beside pm-stat's and those of its threads.
  host.has_room = [this, in_use, &machine] {
    return limitation_.empty() && !plan_.sends_counters &&
           fits_twice_beside(plan_.counting, in_use, machine);
  };
  host.counts_command = target.kind == TargetKind::command && !target.delayed;
  monitor_.emplace(plan_, events, selected, catalog, std::move(host));
}

void ProgramLink::watch(EventLoop& loop) {
  if (!receiver_ || !*receiver_) return;
  const std::size_t timer = loop.add_timer(Instant::max(), [this] {
    if (!relay_) return Instant::max();
    for (const BlockId latest : std::exchange(requests_, {})) monitor_->answer(latest);
    if (monitor_->next_look() <= Clock::now()) monitor_->look();
    return requests_.empty() ? monitor_->next_look() : Instant{};
  });
  serve_soon_ = [&loop, timer] { loop.move_timer(timer, {}); };
  loop.watch(receiver_->fd(), [this] { receive(); });
}

void ProgramLink::stop_monitor() {
  if (plan_.monitor != nullptr) plan_.monitor->state = MonitorBlock::State::ended;
  relay_.reset();
  serve_soon_ = [] {};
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
  if (!*receiver_) return "pm-stat could not open the socket that hardware events in regions need.";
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
    if (label.token != plan_.arena->token()) continue;
    if (message->descriptors.empty()) {
      if (!relay_ && plan_.monitor != nullptr && plan_.monitor->state == MonitorBlock::State::idle)
        relay_.emplace(plan_, *receiver_);
      if (label.block != 0) requests_.push_back(label.block);
      serve_soon_();
    } else if (label.thread == 0) {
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
