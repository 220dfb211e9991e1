#include <doctest/doctest.h>

#include <random>
#include <set>

#include "metrics/groups/library.h"
#include "metrics/schedule/packing.h"
#include "sources/perf/counting/capacity.h"
#include "support/fixture_machine.h"

namespace pm {
namespace {

std::vector<PlannedGroup> groups_on(const Plan& plan, std::string_view pmu) {
  std::vector<PlannedGroup> found;
  std::ranges::copy_if(plan.groups, std::back_inserter(found), [&](const PlannedGroup& group) {
    return group.pmu != nullptr && pmu_base_name(*group.pmu) == pmu;
  });
  return found;
}

// Whether all of the metric's core events are in one kernel group.
bool counted_together(const Selection& selection, Item metric) {
  std::set<int> groups;
  for (const std::size_t index : events_behind(selection, metric)) {
    if (counter_bank(selection.events[index]) == "core")
      groups.insert(selection.events[index].grouping.value().id);
  }
  return groups.size() <= 1;
}

std::size_t fewest_bins_by_brute_force(const std::vector<EventIndices>& sets,
                                       std::size_t capacity) {
  for (std::size_t bins = 1;; ++bins) {
    std::size_t choices = 1;
    for (std::size_t i = 0; i < sets.size(); ++i) choices *= bins;
    for (std::size_t choice = 0; choice < choices; ++choice) {
      std::vector<std::set<std::size_t>> contents(bins);
      for (std::size_t i = 0, rest = choice; i < sets.size(); ++i, rest /= bins)
        contents[rest % bins].insert(sets[i].begin(), sets[i].end());
      if (std::ranges::all_of(contents, [&](const auto& bin) { return bin.size() <= capacity; }))
        return bins;
    }
  }
}

}  // namespace

TEST_CASE("packing finds the fewest bins") {
  std::mt19937 random{6};
  for (int round = 0; round < 60; ++round) {
    std::vector<EventIndices> sets(random() % 5 + 1);
    for (EventIndices& set : sets) {
      const std::set<std::size_t> members{random() % 9, random() % 9, random() % 9};
      set.assign(members.begin(), members.end());
    }
    const auto bins = pack(sets, [](const EventIndices& set) { return set.size() <= 4; });
    std::map<std::size_t, std::set<std::size_t>> contents;
    for (std::size_t i = 0; i < sets.size(); ++i)
      contents[bins[i]].insert(sets[i].begin(), sets[i].end());
    for (const auto& bin : contents) CHECK(bin.second.size() <= 4);
    CHECK(contents.size() == fewest_bins_by_brute_force(sets, 4));
  }
}

TEST_CASE("events that all fit share a group; otherwise only those of a default ratio do") {
  FixtureMachine zen5{"zen5"};
  const Plan fitting = zen5.plan(zen5.select("cycles,r01,instructions,task-clock"));
  REQUIRE(fitting.groups.size() == 2);
  CHECK(fitting.groups[0].counters.size() == 3);
  const Plan crowded = zen5.plan(zen5.select("cycles,r01,instructions,r02,r04,r05,r06,r07"));
  REQUIRE(crowded.groups.size() == 7);
  CHECK(crowded.groups[0].counters.size() == 2);
  CHECK(zen5.plan(zen5.select("{cycles,page-faults}")).groups.size() == 1);
}

TEST_CASE("Sapphire Rapids: top-down events follow slots, and memory is counted on both sockets") {
  FixtureMachine server{"sapphirerapids"};
  const auto topdown = groups_on(server.plan(server.select("", "TMA")), "cpu");
  REQUIRE(topdown.size() == 1);
  CHECK(topdown[0].counters[0].encoding.attr.config == 0x400);
  CHECK_FALSE(topdown[0].counters[0].event);
  CHECK(topdown[0].counters.size() == 10);

  const Plan typed = server.plan(server.select("topdown-retiring,cycles,slots"));
  CHECK(typed.groups[0].counters[0].event == 2);
  CHECK(typed.groups[0].counters.size() == 3);

  const Selection memory = server.select("", "MEM_DP");
  const Plan plan = server.plan(memory);
  CHECK(groups_on(plan, "cpu").size() == 1);
  const auto controllers = groups_on(plan, "uncore_imc");
  REQUIRE(controllers.size() == 8);
  for (const PlannedGroup& group : controllers) {
    CHECK(group.cpus == CpuList{0, 56});
    CHECK(group.counters.size() == 2);
    CHECK_FALSE(group.follows_tasks);
  }
  const Target second_socket{.kind = TargetKind::cpus, .cpus = {60}, .socket_cpus = {56, 57, 60}};
  CHECK(groups_on(server.plan(memory, second_socket), "uncore_imc")[0].cpus == CpuList{56});
}

TEST_CASE("Alder Lake: a generic event is planned once per core PMU, and no group mixes them") {
  FixtureMachine laptop{"alderlake"};
  const Plan plan = laptop.plan(laptop.select("{cycles,instructions,page-faults}"));
  REQUIRE(plan.groups.size() == 3);
  CHECK(groups_on(plan, "cpu_atom").at(0).counters.at(1).encoding.attr.config == (10ULL << 32 | 1));
  CHECK(groups_on(plan, "cpu_core").at(0).counters.at(1).encoding.attr.config == (4ULL << 32 | 1));
  CHECK(groups_on(laptop.plan(laptop.select("r3c")), "cpu_atom")
            .at(0)
            .counters[0]
            .encoding.attr.type == 10);

  const Target mixed{.kind = TargetKind::cpus, .cpus = {14, 15, 16}};
  CHECK(groups_on(laptop.plan(laptop.select("cycles"), mixed), "cpu_atom").at(0).cpus ==
        CpuList{16});

  const Plan topdown = laptop.plan(laptop.select("", "TMA"));
  CHECK(groups_on(topdown, "cpu_core").at(0).counters[0].encoding.attr.config == 0x400);
  CHECK(groups_on(topdown, "cpu_atom").size() == 1);
  CHECK(groups_on(topdown, "cpu_atom").at(0).counters.size() == 6);
  for (const PlannedGroup& group : groups_on(topdown, "cpu_atom"))
    CHECK(group.counters[0].encoding.attr.config != 0x400);

  const Target big_cores{.kind = TargetKind::cpus, .cpus = {0, 1}};
  const Selection flops = laptop.select("flops.dp", "", big_cores);
  CHECK_FALSE(flops.events.empty());
  for (const Event& event : flops.events) CHECK(event.name.starts_with("cpu_core."));
  CHECK(groups_on(laptop.plan(laptop.select("", "MEM")), "uncore_imc_free_running").size() == 4);
}

TEST_CASE("Zen 5: a FLOP event takes two of the six counters") {
  const std::string flops = "flops.dp,flops.sp_vector";
  FixtureMachine zen5{"zen5"};
  CHECK(zen5.plan(zen5.select(flops)).groups.size() == 1);
  CHECK(zen5.plan(zen5.select(flops + ",loads")).groups.size() == 2);
  CHECK(zen5.select(flops + ",loads", "", {}, true).passes == 2);
  CHECK(groups_on(zen5.plan(zen5.select("", "MEM")), "amd_umc").size() == 10);
}

TEST_CASE("Neoverse V2: cycles have a counter of their own beside the six") {
  FixtureMachine grace{"neoverse-v2"};
  const Plan plan = grace.plan(grace.select("", "TMA"));
  REQUIRE(plan.groups.size() == 1);
  CHECK(plan.groups[0].counters.size() == 7);
  CHECK(plan.groups[0].counters[0].encoding.pmu->name == "armv8_pmuv3_0");
}

TEST_CASE("with all groups at once, each kernel group fits, and each metric that can is in one") {
  std::vector<std::string> names;
  for (const GroupEntry& entry : all_groups()) names.push_back(entry.name);
  for (const char* name : {"sapphirerapids", "alderlake", "zen5", "neoverse-v2"}) {
    CAPTURE(name);
    FixtureMachine fixture{name};
    CounterCapacity capacity{fixture.machine()};
    const Selection selection = fixture.select("", join(names, ","));
    std::map<int, std::vector<const Event*>> groups;
    for (const Event& event : selection.events) {
      if (event.grouping) groups[event.grouping->id].push_back(&event);
    }
    CHECK(groups.size() > 1);
    for (const auto& group : groups) CHECK(capacity.fits(group.second));
    for (const Item item : selection.shown) {
      CAPTURE(selection.name_of(item));
      std::map<std::string, const Event*> distinct;
      for (const std::size_t index : events_behind(selection, item)) {
        const Event& event = selection.events[index];
        if (!counter_bank(event).empty())
          distinct[event.name.substr(0, event.name.find('#'))] = &event;
      }
      std::vector<const Event*> events;
      events.reserve(distinct.size());
      for (const auto& entry : distinct) events.push_back(entry.second);
      CHECK((counted_together(selection, item) || !capacity.fits(events)));
      CHECK_FALSE(contains(selection.name_of(item), "#"));
    }
  }
}

TEST_CASE("top-down events get a group for each set of exclude bits") {
  FixtureMachine server{"sapphirerapids"};
  for (const char* list : {"slots,topdown-retiring:u,topdown-be-bound",
                           "{slots,topdown-retiring:u,topdown-be-bound}"}) {
    const Plan plan = server.plan(server.select(list));
    REQUIRE(plan.groups.size() == 2);
    for (const PlannedGroup& group : plan.groups) {
      REQUIRE(group.counters.size() == 2);
      CHECK(group.counters[0].encoding.attr.config == slots_config);
      CHECK(group.counters[0].encoding.attr.exclude_kernel ==
            group.counters[1].encoding.attr.exclude_kernel);
    }
  }
  CHECK(server.select("slots,topdown-retiring:u", "", {}, true).passes == 2);
}

TEST_CASE("a top-down metric that sysfs does not list is unavailable") {
  FixtureMachine guest{"sapphirerapids", "cpu/events/topdown-mem-bound event=0xa4,umask=0x10"};
  for (const char* name : {"PERF_METRICS.MEMORY_BOUND", "r8700", "cpu/event=0,umask=0x87/"})
    CHECK(contains(guest.select(name).events[0].problem.value().cause, "top-down"));
  CHECK_FALSE(guest.select("PERF_METRICS.RETIRING").events[0].problem);
  CHECK_FALSE(FixtureMachine{"zen5"}.select("r8700").events[0].problem);
}

TEST_CASE("a weak group that does not fit is split, and pinned events keep their counters") {
  FixtureMachine zen5{"zen5"};
  CHECK(zen5.plan(zen5.select("{r01,r02,r04,r05,r06,r07}:W")).groups.size() == 1);
  CHECK(zen5.plan(zen5.select("r08:D,{r01,r02,r04,r05,r06,r07}:W")).groups.size() == 7);
}

TEST_CASE("packing asks few questions, and none twice") {
  std::vector<EventIndices> sets(30);
  for (std::size_t i = 0; i < sets.size(); ++i) sets[i] = {i};
  std::multiset<EventIndices> asked;
  const auto bins = pack(sets, [&](const EventIndices& set) {
    CHECK(asked.count(*asked.insert(set)) == 1);
    return set.size() <= 4;
  });
  CHECK(std::ranges::max(bins) == 7);
  CHECK(asked.size() < 300);
}

TEST_CASE("a top-down metric has one place in any spelling") {
  FixtureMachine server{"sapphirerapids"};
  CHECK(server.plan(server.select("topdown-retiring", "TMA", {}, true))
            .groups.at(0)
            .counters.size() == 10);
}

TEST_CASE("groups share their events") {
  FixtureMachine server{"sapphirerapids"};
  const Events events = server.select("CPU-CYCLES", "CPI,BRANCH,FLOPS_DP").events;
  CHECK(std::ranges::count(events, "cycles", &Event::canonical) == 1);
  CHECK(std::ranges::count(events, "instructions", &Event::canonical) == 1);
}

}  // namespace pm
