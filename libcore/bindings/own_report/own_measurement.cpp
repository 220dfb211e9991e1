#include "bindings/own_report/own_measurement.h"

#include <numeric>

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
  std::vector<std::size_t> all(events.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<std::size_t> hardware;
  std::vector<std::size_t> others;
  for (const std::size_t index : all)
    (needs_core_counter(events[index]) ? hardware : others).push_back(index);
  catalog_.open(events, hardware, Target{}, notes_);
  meters_ = catalog_.open(events, others, target_, notes_);
  watch_regions({.arena = target_.arena,
                 .counting = plan_thread(events, region_events(events, all),
                                         Pinning::where_possible, machine_.pmus()),
                 .events = events.size()});
  if (std::ranges::any_of(hardware, [&](std::size_t index) { return !events[index].problem; }))
    notes_.emplace_back(
        "Hardware events are counted only in regions; pm-stat gives their totals too.");
  started_at_ = Clock::now();
  for (const auto& meter : meters_) meter->start();
}

void OwnMeasurement::report(Sink& sink) {
  Observations observations;
  for (const auto& meter : meters_) meter->stop();
  for (const auto& meter : meters_) meter->read(observations);
  const Duration elapsed = Clock::now() - started_at_;
  TallyTable table{selection_.events.size()};
  table.add(observations, selection_.events, {Dimension::none, nullptr});

  Outcome outcome{.notes = notes_, .exit_code_known = false};
  ProgramReport program{selection_, false};
  program.collect(*watched_plan(), 0, elapsed, outcome.notes);
  Header header = make_header(request_, Target{}, selection_, machine_);
  RecordSet totals =
      make_record_set(selection_, table, std::vector{counted(to_seconds(elapsed))}, std::nullopt);
  program.extend(header, totals, outcome.notes);
  sink.begin(header);
  sink.end(totals, outcome);
}

}  // namespace pm
