// Plans and reports 20 events for each CPU of a synthetic machine, and prints the seconds it took.
//   scale_benchmark CPUS
#include <malloc.h>

#include "counting/records.h"
#include "report/stat_writers.h"
#include "support/fixture_machine.h"

namespace pm {
namespace {

void plan_and_report(FixtureMachine& fixture, int cpus) {
  Target target{.kind = TargetKind::cpus, .split = Dimension::cpu};
  for (int cpu = 0; cpu < cpus; ++cpu) target.cpus.push_back(cpu);
  std::string list = "cycles,instructions,branches,branch-misses";
  for (int code = 1; code <= 16; ++code) list += fmt::format(",r{:x}c7", code);
  const Selection selection = fixture.select(list, "", target);

  // As the counters' meter does.
  Observations observations;
  observations.reserve(selection.events.size() * target.cpus.size());
  for (const PlannedGroup& group : fixture.plan(selection, target).groups) {
    for (const int cpu : group.cpus) {
      for (const PlannedCounter& counter : group.counters) {
        observations.push_back(
            {counter.event.value(), {cpu}, {1'000'000U + static_cast<unsigned>(cpu), 3000, 1000}});
      }
    }
  }
  TallyTable table{selection.events.size()};
  table.add(observations, selection.events, partition_by(Dimension::cpu));
  Header header{.target = target.kind, .cpus = target.cpus, .split = target.split};
  define(selection, header);
  const RecordSet totals = make_record_set(selection, table, std::vector{counted(1)}, std::nullopt);
  for (const Format format : {Format::table, Format::csv, Format::json}) {
    Output output{"/dev/null", STDOUT_FILENO};
    const auto writer = make_stat_writer(format, output);
    writer->begin(header);
    writer->end(totals, {});
  }
}

}  // namespace
}  // namespace pm

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) {
  const int cpus = argc > 1 ? std::atoi(argv[1]) : 1024;
  pm::FixtureMachine fixture{"sapphirerapids",
                             fmt::format("/sys/devices/system/cpu/online 0-{}", cpus - 1)};
  pm::Duration best = pm::Duration::max();
  for (int run = 0; run < 9; ++run) {
    // A real run pays for its page faults. Here, malloc would spare the small machine alone, as it
    // keeps a small heap between runs and gives a large one back.
    ::malloc_trim(0);
    const pm::Instant start = pm::Clock::now();
    pm::plan_and_report(fixture, cpus);
    best = std::min(best, pm::Clock::now() - start);
  }
  std::printf("%.6f\n", pm::to_seconds(best));
}
