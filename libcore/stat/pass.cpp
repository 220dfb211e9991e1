#include "stat/pass.h"

#include <algorithm>

#include "os/environment.h"
#include "stat/pinning.h"

namespace pm {
namespace {

// Enough to read /proc and to start the signal detector while counting.
constexpr int spare_descriptors = 4;

// The first time after `now` on a grid, so that lateness never adds up.
Instant next_on_grid(Instant origin, Duration step, Instant now) {
  return origin + step * ((now - origin) / step + 1);
}

}  // namespace

// Waits, and meanwhile polls the meters that need it.
class Pass::Poller {
 public:
  Poller(Supervisor& supervisor, const Meters& meters) : supervisor_{supervisor} {
    for (const auto& meter : meters) {
      if (meter->poll_period() > Duration{})
        polled_.push_back({meter.get(), Clock::now() + meter->poll_period()});
    }
  }

  void wait_until(Instant deadline) {
    while (true) {
      Instant wake = deadline;
      for (const Polled& each : polled_) wake = std::min(wake, each.due);
      supervisor_.wait_until(wake);
      const Instant now = Clock::now();
      if (supervisor_.over() || now >= deadline) return;
      for (Polled& each : polled_) {
        if (now < each.due) continue;
        each.meter->poll();
        each.due = now + each.meter->poll_period();
      }
    }
  }

 private:
  struct Polled {
    Meter* meter;
    Instant due;
  };

  Supervisor& supervisor_;
  std::vector<Polled> polled_;
};

Pass::Pass(PassContext& context, Events& events, std::size_t number, Notes& notes)
    : context_{context}, events_{events}, number_{number}, notes_{notes} {
  Target target = context.target;
  if (!context.request.command.empty()) {
    std::vector<std::string> environment = environment_entries();
    if (!context.pin.empty()) pin_openmp_threads(environment, context.pin);
    link_.emplace().announce(environment);
    target.arena = link_->arena();
    if (target.arena == nullptr) {
      notes.emplace_back(
          "pm-stat could not make System V shared memory, so any regions and counters of the "
          "command are missing; see ipcs -l for the limits.");
    }
    target.child = &child_.emplace(Launch{.argv = context.request.command,
                                          .environment = std::move(environment),
                                          .signal_mask = context.signals.original_mask(),
                                          .ignores_sigchld = context.signals.sigchld_was_ignored(),
                                          .open_files = context.file_limit.original()});
    if (target.kind == TargetKind::command) target.pid = child_->pid();
    if (!context.pin.empty()) set_affinity(child_->pid(), context.pin);
  }
  std::vector<std::size_t> selected;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (events[i].pass == number) selected.push_back(i);
  }
  const auto spare = reserve_descriptors(spare_descriptors);
  std::vector<std::size_t> quick;
  std::vector<std::size_t> slow;
  for (const std::size_t index : selected)
    (events[index].source->is_slow ? slow : quick).push_back(index);
  // perf comes last, as it takes all the descriptors that are left.
  Meters slow_meters = context.catalog.open(events, slow, target, notes);
  meters_ = context.catalog.open(events, quick, target, notes);
  quick_meters_ = meters_.size();
  std::ranges::move(slow_meters, std::back_inserter(meters_));
  if (link_) link_->plan_regions(events, selected, target, context.catalog.machine());
}

void Pass::start_meters() {
  const std::span all{meters_};
  for (const auto& meter : all.subspan(quick_meters_)) meter->start();
  start_ = last_read_ = Clock::now();
  for (const auto& meter : all.first(quick_meters_)) meter->start();
  if (pinned() != nullptr && context_.target.delayed) pinned()->restart();
}

void Pass::read_meters(Read read, Instant now, TallyTable& totals, const Listener& listener) {
  Observations observations;
  const auto read_all = [&](std::span<const std::unique_ptr<Meter>> meters) {
    for (const auto& meter : meters) {
      if (read == Read::last) meter->stop();
    }
    for (const auto& meter : meters) meter->read(observations);
  };
  read_all(std::span{meters_}.first(quick_meters_));
  if (pinned() != nullptr) pinned()->complete_increases(observations, now);
  read_all(std::span{meters_}.subspan(quick_meters_));
  TallyTable table{events_.size()};
  table.add(observations, events_, context_.partition);
  const Interval interval{now - start_, now - last_read_};
  last_read_ = now;
  totals.append(table, events_, interval.length);
  if (context_.target.forgets_ended_threads) totals.keep_threads_of(table);
  if (context_.request.interval) listener.interval(table, interval);
}

void Pass::finish_meters(TallyTable& totals) {
  Observations observations;
  for (const auto& meter : meters_) meter->finish(observations, notes_);
  if (pinned() != nullptr) pinned()->complete_whole(observations);
  TallyTable whole{events_.size()};
  whole.add(observations, events_, context_.partition);
  totals.replace(whole);
  if (child_ && child_->left_processes() && context_.target.kind == TargetKind::command) {
    notes_.emplace_back(
        "The command left processes running. They are counted until it ended, except for their "
        "context switches where those come from process accounting.");
  }
}

void Pass::count_to_end(Supervisor& supervisor, Poller& poller, TallyTable& totals,
                        const Listener& listener) {
  const Request& request = context_.request;
  Instant end = request.duration ? start_ + *request.duration : Instant::max();
  // Nobody should wait for Ctrl-C to learn that nothing can be counted.
  if (meters_.empty() && !child_ && !request.duration) supervisor.end_early();
  while (!supervisor.over()) {
    const Instant tick =
        request.interval ? next_on_grid(start_, *request.interval, last_read_) : Instant::max();
    poller.wait_until(std::min(tick, end));
    const Instant now = Clock::now();
    if (supervisor.over()) break;
    if (now < end) {
      read_meters(Read::interval, now, totals, listener);
      continue;
    }
    left_survivors_ = !supervisor.end_early();
    end = Instant::max();
    if (!child_) break;
    notes_.emplace_back(
        "At the end of --duration, pm-stat sent the command SIGTERM, and counted until it ended.");
    // The interval that is due now would leave a sliver before the command's end.
    poller.wait_until(now + request.interval.value_or(Duration{}) / 2);
  }
  const Instant now = Clock::now();
  read_meters(Read::last, exit_clock_ ? std::clamp(exit_clock_->ended_at(), last_read_, now) : now,
              totals, listener);
  finish_meters(totals);
}

void Pass::wait_out(Supervisor& supervisor) {
  if (!child_) return;
  if (const auto& duration = context_.request.duration; duration && !supervisor.over()) {
    supervisor.wait_until(start_ + *duration);
    supervisor.end_early();
  }
  while (!supervisor.over()) supervisor.wait_until(Instant::max());
}

Value Pass::give_up_before_start() {
  const Problem too_early{"the measurement ended before the delay of -D had passed",
                          "give a shorter delay"};
  for (Event& event : events_) {
    if (event.pass == number_ && !event.problem) event.problem = too_early;
  }
  return unavailable(too_early);
}

PassResult Pass::run(TallyTable& totals, const Listener& listener) {
  const bool delayed = context_.target.delayed;
  if (!delayed) start_meters();
  const Instant origin = child_ ? child_->release() : Clock::now();
  // What runs on the CPUs is counted from before the exec; the command only from it.
  const bool of_command = context_.target.kind == TargetKind::command;
  if (of_command) start_ = last_read_ = origin;
  if (delayed) start_ = last_read_ = origin + context_.request.delay;

  Supervisor supervisor{context_.signals, child_ ? &*child_ : nullptr,
                        context_.process ? &*context_.process : nullptr};
  if (pinned() != nullptr) supervisor.also_watch(pinned()->fd(), [this] { pinned()->receive(); });
  Value elapsed;
  try {
    if (of_command && meters_.size() > quick_meters_) exit_clock_.emplace(child_->pid());
    listener.started();
    Poller poller{supervisor, meters_};
    if (delayed) poller.wait_until(origin + context_.request.delay);
    if (supervisor.over()) {
      elapsed = give_up_before_start();
    } else {
      if (delayed) start_meters();
      count_to_end(supervisor, poller, totals, listener);
      elapsed =
          last_read_ > start_ ? counted(to_seconds(last_read_ - start_)) : give_up_before_start();
    }
  } catch (...) {
    wait_out(supervisor);
    throw;
  }
  return {elapsed, child_ ? *child_->exit_code() : 0, supervisor.interrupted(), left_survivors_};
}

}  // namespace pm
