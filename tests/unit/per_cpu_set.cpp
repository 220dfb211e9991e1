#include "pm/per_cpu_set.h"

#include <doctest/doctest.h>

#include <tuple>

#include "pm/topology.h"

namespace pm {

TEST_CASE("a per-CPU set describes its group, and has no value before it has counted") {
  const PerCpuSet set{"OS", "N:0"};
  const PerCpuSet::Contents& contents = set.contents();
  CHECK(contents.group == "OS");
  CHECK(contents.cpus == select_cpus("N:0"));
  CHECK(contents.metrics.back().name == "fault_rate");
  CHECK(contents.metrics.back().unit == "1/s");
  REQUIRE(contents.events.back() == "page-faults");
  CHECK_FALSE(set.event(contents.events.size() - 1, 0, PerCpuSet::Periods::all).available());
  CHECK(set.seconds(PerCpuSet::Periods::all) == 0);
}

TEST_CASE("a per-CPU set adds up its periods") {
  using enum PerCpuSet::Periods;
  PerCpuSet set{"cpu-clock:PMC0", "N:0"};
  CHECK(set.contents().events == std::vector<std::string>{"cpu-clock"});
  CHECK(set.contents().group.empty());
  set.start();
  set.read();
  const double first = set.seconds(last);
  set.stop();
  CHECK(first > 0);
  CHECK(set.seconds(all) == doctest::Approx(first + set.seconds(last)).scale(0));
}

TEST_CASE("a per-CPU set refuses misuse") {
  using enum PerCpuSet::Periods;
  CHECK_THROWS_AS(PerCpuSet("no-such-event", "N:0"), UsageError);
  CHECK_THROWS_AS(PerCpuSet("cpu-clock", "60000"), UsageError);
  PerCpuSet set{"cpu-clock", "N:0"};
  CHECK_THROWS_AS(set.read(), UsageError);
  CHECK_THROWS_AS(set.stop(), UsageError);
  set.start();
  CHECK_THROWS_AS(set.start(), UsageError);
  CHECK_THROWS_AS(set.probe(), UsageError);
  CHECK_THROWS_AS(std::ignore = set.event(1, 0, all), UsageError);
  CHECK_THROWS_AS(std::ignore = set.event(0, 1, all), UsageError);
  CHECK_THROWS_AS(std::ignore = set.metric(0, 0, all), UsageError);
  const PerCpuSet other = std::move(set);
  CHECK_THROWS_AS(set.stop(), UsageError);  // NOLINT(*-use-after-move,*.Move)
}

}  // namespace pm
