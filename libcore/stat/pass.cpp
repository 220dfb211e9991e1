#include "stat/pass.h"

#include <algorithm>

#include "base/text.h"
#include "model/wording.h"
#include "sources/sim/source.h"

namespace pm {
namespace {

// Enough to read /proc and to start the GroupSignalDetector while counting.
constexpr int spare_descriptors = 4;

// The first time after `now` on a grid, so that lateness never adds up.
Instant next_on_grid(Instant origin, Duration step, Instant now) {
  return origin + step * ((now - origin) / step + 1);
}

WorkloadSpec workload_of(const PassContext& context, const ProgramLink* link,
                         const Cachegrind* cachegrind) {
  WorkloadSpec spec{.command = context.request.command,
                    .processes = context.processes,
                    .variables = context.request.variables,
                    .pin = context.pin,
                    .streams = context.request.streams,
                    .spawner = context.request.spawner};
  if (link != nullptr) spec.variables.push_back(link->variable());
  if (cachegrind != nullptr) cachegrind->wrap(spec.command, spec.variables);
  return spec;
}

}  // namespace

bool Pass::trace_exits(Child& command) {
  const auto needs_exits = [this](std::size_t index) {
    return events_[index].needs_thread_exits && !events_[index].is_evidence;
  };
  if (context_.target.split != Dimension::process && std::ranges::none_of(selected_, needs_exits))
    return false;
  const bool is_privileged = command.gains_privileges();
  const bool traces = !is_privileged && command.trace(Tracer::Stops::birth_and_exit);
  // The poller's CPU time and energy would count as the machine's.
  const auto covers_us = [this](std::size_t index) {
    return events_[index].scope >= Scope::socket;
  };
  if (traces && std::ranges::none_of(selected_, covers_us)) stop_poller_.emplace(workload_);
  notes_.emplace_back(
      traces ? wording::traced
             : fmt::format("{}, so pm-stat could not read each thread as it ended, and may have "
                           "missed short ones.",
                           is_privileged ? "The command would lose its privileges under ptrace"
                                         : "ptrace is denied here"));
  return traces;
}

Pass::Pass(PassContext& context, Selection& selection, std::size_t number, TallyTable& totals,
           Notes& notes)
    : context_{context},
      events_{selection.events},
      selected_{events_where(events_, [&](const Event& event) { return event.pass == number; })},
      totals_{totals},
      notes_{notes},
      cachegrind_{number == selection.simulated_pass
                      ? std::make_unique<Cachegrind>(needs_simulated_caches(events_))
                      : nullptr},
      link_{context.request.command.empty() || cachegrind_
                ? nullptr
                : std::make_unique<ProgramLink>(&context.arena)},
      workload_{context.tool, workload_of(context, link_.get(), cachegrind_.get())} {
  Target target = context.target;
  target.cachegrind = cachegrind_.get();
  if (link_) {
    target.arena = link_->arena();
    target.child = workload_.child();
    if (target.kind == TargetKind::command) target.pid = target.child->pid();
    if (target.kind == TargetKind::command) target.traces_exits = trace_exits(*target.child);
    if (target.arena == nullptr) {
      notes.emplace_back(
          "pm-stat could not make System V shared memory, so any regions and counters of the "
          "command are missing; see ipcs -l for the limits.");
    }
  }
  if (target.kind == TargetKind::process && !target.tree && has_other_children(target.pids))
    notes.emplace_back(
        "The children that the process already had are not counted; --tree adds them.");
  const auto spare = reserve_descriptors(spare_descriptors);
  session_ = std::make_unique<CountingSession>(
      context.catalog, events_, target, CountingSession::Options{selected_, context.partition},
      notes);
  if (!link_) return;
  link_->plan_regions(selection, selected_, target, context.catalog,
                      {.read = std::bind_front(&Pass::read_for_regions, this),
                       .counts_every_socket = context.request.has_other_ranks()});
}

void Pass::add_shared_counts(Observations& observations) {
  if (SharedCounters* counters = shared()) counters->complete_increases(observations);
}

const Observations& Pass::read_for_regions(bool with_tasks) {
  static const Observations none;
  if (!is_counting_) return none;
  return session_->read_for_regions(with_tasks, std::bind_front(&Pass::add_shared_counts, this));
}

// Waking costs more than most polls, so one that is intervals away waits for the end of one.
Instant Pass::poll() {
  const Instant due = session_->poll();
  const auto& interval = context_.request.interval;
  const bool can_wait =
      is_counting_ && interval && due != Instant::max() && due - Clock::now() > *interval;
  return can_wait ? next_on_grid(start_, *interval, due) : due;
}

Value Pass::run(const Listener& listener) {
  const Request& request = context_.request;
  const bool delayed = context_.target.delayed;
  const bool of_command = context_.target.kind == TargetKind::command;
  if (!delayed) start_ = session_->start();
  const Instant origin = workload_.start();
  // What runs on the CPUs is counted from before the exec; the command only from it.
  if (of_command || delayed) start_ = origin + request.delay;

  try {
    EventLoop& loop = workload_.loop();
    if (link_) link_->watch(loop);
    session_->watch(loop);
    loop.add_timer(poll(), [this] { return failed_ ? Instant::max() : poll(); });
    if (of_command && session_->has_slow_source()) workload_.record_exit_time();
    listener.started();
    if (delayed) {
      workload_.wait_until(start_);
      if (workload_.over()) return give_up_before_start();
      if (SharedCounters* counters = shared()) counters->restart();
      if (RegionMonitor* regions = monitor()) regions->add({});
      listener.delay_ended();
      start_ = session_->start();
    }
    count(listener);
  } catch (...) {
    failed_ = true;
    if (link_) link_->stop_monitor();
    if (request.duration) workload_.set_time_limit(start_ + *request.duration);
    if (workload_.child() != nullptr) workload_.wait();
    throw;
  }
  return last_read_ > start_ ? counted(to_seconds(last_read_ - start_)) : give_up_before_start();
}

void Pass::count(const Listener& listener) {
  const Request& request = context_.request;
  // Nobody should wait for Ctrl-C to learn that nothing can be counted.
  const bool pointless = session_->counts_nothing() && workload_.child() == nullptr;
  const Instant limit = request.duration ? start_ + *request.duration
                        : pointless      ? start_
                                         : Instant::max();
  workload_.set_time_limit(limit);
  last_read_ = start_;
  is_counting_ = true;
  const auto share = [this](Observations& observations) {
    add_shared_counts(observations);
    if (RegionMonitor* regions = monitor()) regions->add(observations);
  };

  while (request.interval) {
    workload_.wait_until(next_on_grid(start_, *request.interval, last_read_));
    // An interval that ended now would leave a very short one before the command's end.
    if (workload_.timed_out()) workload_.wait_until(limit + *request.interval / 2);
    if (workload_.over()) break;
    const Instant now = Clock::now();
    session_->read(std::cref(share));
    end_interval(now, listener);
  }
  workload_.wait();
  const Instant reaped = Clock::now();
  const Instant now = std::clamp(workload_.exit_time(), last_read_, reaped);
  session_->stop(std::cref(share));
  end_interval(now, listener);
  finish();
}

void Pass::end_interval(Instant now, const Listener& listener) {
  const Interval interval{now - start_, now - std::exchange(last_read_, now)};
  if (!context_.request.interval) return session_->move_to(totals_, interval.length);
  session_->tally(totals_, interval.length);
  listener.interval(session_->latest(), interval);
}

void Pass::finish() {
  if (link_) link_->stop_monitor();
  const Child* child = workload_.child();
  if (child != nullptr && workload_.timed_out()) {
    notes_.emplace_back(
        "At the end of --duration, pm-stat sent the command SIGTERM, and counted until it ended.");
  }
  if (const auto& warning = workload_.pin_warning()) notes_.emplace_back(*warning);
  if (cachegrind_ && workload_.left_processes()) cachegrind_->keep_folder();
  totals_.replace(session_->finish(notes_, [this](Observations& whole) {
    if (const SharedCounters* counters = shared()) counters->complete_whole(whole);
  }));
  if (workload_.left_processes() && !cachegrind_ && context_.target.kind == TargetKind::command) {
    notes_.emplace_back(
        "The command left processes running. They are counted until it ended, except for their "
        "context switches where those come from process accounting.");
  }
}

Value Pass::give_up_before_start() {
  const Problem too_early{"the measurement ended before the delay of -D had passed",
                          "give a shorter delay"};
  for (const std::size_t index : selected_) {
    if (!events_[index].problem) events_[index].problem = too_early;
  }
  return unavailable(too_early);
}

}  // namespace pm
