#include "bindings/own_report/own_measurement.h"

#include "base/text.h"
#include "counting/records.h"
#include "counting/top_down.h"
#include "os/descriptors.h"
#include "os/library_lock.h"
#include "pm/error.h"
#include "runtime/program_arena.h"
#include "runtime/regions/program_regions.h"
#include "sources/perf/counting/capacity.h"
#include "stat/request_selection.h"

namespace pm {

OwnMeasurement::OwnMeasurement(Request request)
    : request_{std::move(request)},
      target_{.kind = TargetKind::process, .pid = ::getpid(), .arena = program_arena()},
      selection_{select_request(request_, catalog_, target_)} {
  if (target_.arena == nullptr) throw Error{"there is no memory for regions and counters"};
  const HighDescriptorScope high_descriptors;
  Events& events = selection_.events;
  const auto all = events_where(events, [](const Event&) { return true; });
  const auto hardware = events_where(events, needs_core_counter);
  const CountingSession::Options others{events_where(events, std::not_fn(needs_core_counter)),
                                        partition_by(Dimension::none)};
  // Hardware events are opened only to find their problems, and closed again.
  catalog_.open(events, hardware, Target{}, notes_);
  session_ = std::make_unique<CountingSession>(catalog_, events, target_, others, notes_);
  plan_ = {.arena = target_.arena,
           .counting = plan_thread(events, region_events(events, all), Pinning::where_possible,
                                   machine_.pmus()),
           .events = events.size(),
           .own_monitor = std::bind_front(&OwnMeasurement::answer, this)};
  plan_monitoring(plan_, selection_, all);
  const auto read = [this](bool /*with_tasks*/) -> const Observations& {
    return session_->read_for_regions(false, {});
  };
  monitor_.emplace(
      plan_, events, all, catalog_,
      RegionMonitor::Host{
          .read = read, .has_room = [] { return true; }, .counts_every_socket = has_other_ranks()});
  watch_regions(plan_);
  if (std::ranges::any_of(hardware, [&](std::size_t index) { return !events[index].problem; }))
    notes_.emplace_back(
        "Hardware events are counted only in regions; pm-stat gives their totals too.");
  started_at_ = Clock::now();
  session_->start();
}

// With no thread of its own, the monitor looks where threads run only when one of them calls it.
void OwnMeasurement::answer(BlockId request) noexcept {
  const LibraryLock lock;
  // A forked child has only a copy of the monitor, which no report would see.
  if (!is_answering_ || ::getpid() != target_.pid) return;
  try {
    const HighDescriptorScope high_descriptors{DescriptorShare::small};
    if (monitor_->next_look() <= Clock::now()) monitor_->look();
    monitor_->answer(request);
  } catch (...) {
    // The monitor then has fewer calls than the regions, which the report says.
    is_answering_ = false;
  }
}

void OwnMeasurement::report(Sink& sink) {
  const LibraryLock lock;
  is_answering_ = false;
  session_->stop();
  const Duration elapsed = Clock::now() - started_at_;

  Outcome outcome{.notes = notes_, .exit_code_known = false};
  ProgramReport program{selection_, false};
  program.collect(*monitor_, 0, outcome.notes);
  Header header = make_header(request_, Target{}, selection_, machine_);
  RecordSet totals = make_record_set(selection_, session_->latest(),
                                     std::vector{counted(to_seconds(elapsed))}, std::nullopt);
  program.extend(header, totals, outcome.notes);
  if (monitor_->tells_sockets_apart()) {
    outcome.notes.emplace_back(
        "Without pm-stat, a thread's socket is seen only as a region begins or ends. Socket-wide "
        "values miss threads that moved, or that lived only inside the region; pm-stat follows "
        "those.");
  }
  name_bottlenecks(header, totals, outcome.verdicts);
  sink.begin(header);
  sink.end(totals, outcome);
}

}  // namespace pm
