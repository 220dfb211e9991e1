#include "bindings/own_report/own_measurement.h"

#include "base/text.h"
#include "counting/records.h"
#include "os/descriptors.h"
#include "pm/error.h"
#include "runtime/program_arena.h"
#include "runtime/regions/program_regions.h"
#include "sources/perf/counting/capacity.h"
#include "stat/regions/program_link.h"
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
  watch_regions({.arena = target_.arena,
                 .counting = plan_thread(events, region_events(events, all),
                                         Pinning::where_possible, machine_.pmus()),
                 .events = events.size()});
  if (std::ranges::any_of(hardware, [&](std::size_t index) { return !events[index].problem; }))
    notes_.emplace_back(
        "Hardware events are counted only in regions; pm-stat gives their totals too.");
  started_at_ = Clock::now();
  session_->start();
}

void OwnMeasurement::report(Sink& sink) {
  session_->stop();
  const Duration elapsed = Clock::now() - started_at_;

  Outcome outcome{.notes = notes_, .exit_code_known = false};
  ProgramReport program{selection_, false};
  program.collect(*watched_plan(), 0, elapsed, outcome.notes);
  Header header = make_header(request_, Target{}, selection_, machine_);
  RecordSet totals = make_record_set(selection_, session_->latest(),
                                     std::vector{counted(to_seconds(elapsed))}, std::nullopt);
  program.extend(header, totals, outcome.notes);
  sink.begin(header);
  sink.end(totals, outcome);
}

}  // namespace pm
