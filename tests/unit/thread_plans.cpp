#include <doctest/doctest.h>

#include <numeric>
#include <random>

#include "model/region_path.h"
#include "sources/perf/self/counters.h"
#include "support/fixture_machine.h"

namespace pm {
namespace {

ThreadPlan plan_for_thread(FixtureMachine& fixture, const Selection& selection, Pinning pinning) {
  std::vector<std::size_t> own(selection.events.size());
  std::iota(own.begin(), own.end(), 0);
  return plan_thread(selection.events, own, pinning, fixture.machine().pmus());
}

}  // namespace

TEST_CASE("a thread reads its software events together, and its hardware events last") {
  FixtureMachine zen5{"zen5"};
  const Selection selection =
      zen5.select("cycles,page-faults,proc::context-switches,instructions,task-clock");
  const ThreadPlan plan = plan_for_thread(zen5, selection, Pinning::where_possible);
  std::vector<std::uint32_t> groups;
  for (const ThreadEntry& entry : plan.entries) groups.push_back(entry.group);
  CHECK(groups == std::vector<std::uint32_t>{0, 1, 1, 2, 2});
  CHECK(plan.words() == 1 + 1 + 5 + 5);
  CHECK((plan.entries.back().pinned && plan.entries.back().user_readable));
  CHECK_FALSE(plan_for_thread(zen5, selection, Pinning::where_needed).entries.back().pinned);
}

TEST_CASE("events that do not fit, and top-down's, are left to the kernel") {
  FixtureMachine zen5{"zen5"};
  const ThreadPlan crowded =
      plan_for_thread(zen5, zen5.select("r01,r02,r04,r05,r06,r07,r08"), Pinning::where_possible);
  CHECK(crowded.groups() == 7);
  CHECK_FALSE((crowded.entries[0].pinned || crowded.entries[0].user_readable));

  FixtureMachine server{"sapphirerapids"};
  const ThreadPlan topdown =
      plan_for_thread(server, server.select("", "TMA"), Pinning::where_possible);
  CHECK(topdown.entries[0].event == no_event);
  CHECK((topdown.entries[0].pinned && !topdown.entries[0].user_readable));
}

TEST_CASE("on a hybrid CPU a thread's count is the sum over its kinds of core, unscaled") {
  FixtureMachine hybrid{"alderlake"};
  const ThreadPlan plan = plan_for_thread(hybrid, hybrid.select("cycles"), Pinning::where_needed);
  REQUIRE(plan.groups() == 2);
  // After the time of day: each kind's count, enabled time and running time.
  const std::vector<std::uint64_t> increases{0, 700, 100, 60, 300, 100, 40};
  CHECK(thread_reading(plan, plan.entries_by_event(1)[0], increases) == Reading{1000});
}

TEST_CASE("a counter that is off the PMU, or closed to user space, is not read from its register") {
  perf_event_mmap_page page{};
  std::uint64_t count = 0;
  std::uint64_t lost_ns = 0;
  page.cap_user_rdpmc = 1;
  CHECK_FALSE(read_from_page(page, count, lost_ns));
  page.cap_user_rdpmc = 0;
  page.index = 1;
  CHECK_FALSE(read_from_page(page, count, lost_ns));
}

TEST_CASE("any names come back whole from their region's path") {
  std::mt19937 random{3};
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<std::string> names(1 + random() % 4);
    std::string path;
    for (std::string& name : names) {
      for (auto left = 1 + random() % 4; left > 0; --left) name += "a/\\,"[random() % 4];
      path = region_path(path, name);
    }
    CHECK(region_names(path) == names);
  }
}

}  // namespace pm
