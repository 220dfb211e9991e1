#include <doctest/doctest.h>

#include <random>

#include "counting/pooled_estimate.h"
#include "counting/tally_table.h"
#include "sources/perf/counting/time_share.h"
#include "sources/perf/threads/thread_table.h"

namespace pm {
namespace {

Value tallied(const std::vector<Reading>& readings) {
  Tally tally;
  for (const Reading& reading : readings) tally.add({.reading = reading}, false);
  return tally.value(Event{});
}

}  // namespace

TEST_CASE("short stretches add up to the truth, though each turn opens with the kernel's work") {
  std::mt19937 random{7};
  for (int round = 0; round < 50; ++round) {
    // In microseconds. The event counts one in each, except for the first 20 of every turn.
    const std::uint64_t turns_off = 1 + random() % 3;
    const std::uint64_t length = 50 + random() % 3000;
    PooledEstimate pool;
    Number estimate = 0;
    std::uint64_t truth = 0;
    Reading stretch;
    for (std::uint64_t now = 0; now < 1'000'000; ++now) {
      const bool is_on = now / 4000 % (turns_off + 1) == 0;
      const std::uint64_t count = now % 4000 < 20 ? 0 : 1000;
      truth += count;
      stretch += {is_on ? count : 0, 1000, is_on ? 1000U : 0U};
      if ((now + 1) % length != 0) continue;
      const Value share = pool.share_of(tallied({stretch}), stretch.enabled_ns);
      if (share.number + 1 < stretch.count) FAIL("a share is less than was counted");
      estimate += share.number;
      stretch = {};
    }
    CHECK(static_cast<double>(estimate) == doctest::Approx(truth).epsilon(0.02));
  }
}

TEST_CASE("a pool that fills up at the end of a turn still estimates the gap after it") {
  constexpr std::uint64_t length_ns = 1'000'000;
  PooledEstimate pool;
  for (int stretch = 0; stretch < 200; ++stretch) {
    const bool is_on = stretch % 20 < 10;
    const Value period = tallied({{is_on ? 500U : 0U, length_ns, is_on ? length_ns : 0}});
    REQUIRE(static_cast<double>(pool.share_of(period, length_ns).number) == doctest::Approx(500));
  }
}

TEST_CASE("a pool leaves counted stretches exact, and long ones to themselves") {
  PooledEstimate pool;
  CHECK(pool.share_of(counted(12'345), 1000).status == Status::counted);
  CHECK(pool.share_of(counted(7), 60'000'000).number == 7);
  CHECK(pool.share_of(tallied({{5000, 1'000'000'000, 500'000'000}}), 1'000'000'000).number ==
        10'000);
  CHECK(pool.share_of(tallied({{5, 1'000'000'000, 250'000'000}}), 1'000'000'000).number == 20);
  CHECK(pool.share_of(tallied({{0, 3000, 0}}), 3000).coverage == 0);
  CHECK(pool.share_of(counted(10), 1000).number == 40);
  CHECK_FALSE(pool.share_of(unavailable({"gone"}), 1000).available());
}

TEST_CASE("a multiplexed count is scaled without overflow, and says how much was seen") {
  const Value value = tallied({{1ULL << 62, 3'000'000'000'000, 1'000'000'000'000}});
  CHECK(value.number == 3ULL << 62);
  CHECK(value.status == Status::estimated);
  CHECK(value.coverage == doctest::Approx(1.0 / 3));
  CHECK(tallied({{UINT64_MAX - 1, 5, 5}}).number == UINT64_MAX - 1);
}

TEST_CASE("a counter that never ran is unavailable, and one that was never wanted is zero") {
  CHECK(tallied({{0, 100, 0}}).status == Status::unavailable);
  CHECK(tallied({{0, 0, 0}}).status == Status::counted);
  const Value with_gap = tallied({{50, 100, 100}, {0, 100, 0}});
  CHECK(with_gap.number == 100);
  CHECK(with_gap.coverage == 0.5);
}

TEST_CASE("a task's time on other CPUs is not multiplexing") {
  TimeShare share;
  CHECK(tallied(share.advance(std::vector<Reading>{{30, 100, 30}, {70, 100, 70}}, 100)).status ==
        Status::counted);
  // Half of the next 200 ns are lost: the sum of counts, times enabled, over the sum of running
  // times.
  const auto increases =
      share.advance(std::vector<Reading>{{30 + 80, 300, 30 + 20}, {70 + 20, 300, 70 + 80}}, 300);
  CHECK(increases == std::vector<Reading>{{80, 40, 20}, {20, 160, 80}});
  CHECK(tallied(increases).number == 200);
  CHECK(tallied(TimeShare{}.advance(std::vector<Reading>{{0, 9, 0}, {0, 9, 0}}, 9)).status ==
        Status::unavailable);
  CHECK(tallied(TimeShare{0.01}.advance(std::vector<Reading>{{5, 1000, 995}}, 1000)).status ==
        Status::counted);
}

TEST_CASE("lost time goes to the CPU that the task was on") {
  const std::vector<Reading> totals{{10, 100, 10}, {60, 100, 60}, {0, 100, 0}};
  CHECK(TimeShare{}.advance(totals, 100, std::vector<std::uint64_t>{40, 60, 0}) ==
        std::vector<Reading>{{10, 40, 10}, {60, 60, 60}, {0, 0, 0}});
}

TEST_CASE("parts and intervals add up to the total exactly, however they were multiplexed") {
  std::mt19937_64 random{7};
  const Events events(1);
  const Partition by_cpu = partition_by(Dimension::cpu);
  for (int round = 0; round < 50; ++round) {
    TallyTable totals{1};
    Number over_intervals = 0;
    for (int interval = 0; interval < 10; ++interval) {
      Observations observations;
      for (int cpu = 0; cpu < 7; ++cpu)
        observations.push_back({0, {cpu}, {random() >> 20, 1'000'003, random() % 1'000'003 + 1}});
      TallyTable table{1};
      table.add(observations, events, by_cpu);
      over_intervals += table.rows().begin()->second.tallies[0]->value(events[0]).number;
      totals.append(table, events, Duration{1});
    }
    Number over_parts = 0;
    for (const auto& entry : totals.rows())
      over_parts += entry.second.tallies[0]->value(events[0]).number;
    CHECK(over_intervals == totals.rows().begin()->second.tallies[0]->value(events[0]).number);
    CHECK(over_parts == 2 * over_intervals);
  }
}

TEST_CASE("levels are not summed over time") {
  for (const auto& [aggregate, expected] :
       std::map<Aggregate, Number>{{Aggregate::max, 50}, {Aggregate::mean, 20}}) {
    Tally whole;
    for (const auto& [level, length] : std::map<double, int>{{50, 1}, {10, 3}}) {
      Tally one;
      one.add({.level = level}, false);
      whole.append(one, aggregate, Duration{length});
    }
    CHECK(static_cast<double>(whole.value(Event{.aggregate = aggregate}).number) ==
          doctest::Approx(static_cast<double>(expected)));
  }
}

TEST_CASE("a socket's event stays with its socket under any split") {
  const Topology topology{.threads = {{.cpu = 0, .core = 0, .socket = 0},
                                      {.cpu = 8, .core = 1, .socket = 3, .node = 2}}};
  CHECK(partition_by(Dimension::node, &topology)({8}, Scope::target)->id == 2);
  const auto part = partition_by(Dimension::core, &topology)({8}, Scope::socket);
  CHECK(part->dimension == Dimension::socket);
  CHECK(part->id == 3);
  CHECK_FALSE(partition_by(Dimension::thread)({8}, Scope::socket));
}

TEST_CASE("what ended threads leave is a thread's own only if no other can have a part in it") {
  const TreeCounts counts{{100, 9, 9}, {{2, {30, 3, 3}}}, {{2, 1}}};
  const auto sole = share_among_threads(counts, {{1, 1}, {2, 1}}, true);
  REQUIRE(sole.size() == 2);
  CHECK(sole[1].thread == 1);
  CHECK(sole[1].reading->count == 70);
  for (const auto& shares : {share_among_threads(counts, {{1, 1}, {2, 1}, {3, 1}}, true),
                             share_among_threads(counts, {{1, 1}, {2, 1}}, false)}) {
    CHECK_FALSE(shares[1].reading);
    CHECK(shares.back().thread == 0);
    CHECK(shares.back().reading->count == 70);
  }
}

TEST_CASE("a thread has its parent's name until it takes another") {
  using Kind = ThreadChange::Kind;
  ThreadTable thread_table;
  thread_table.add_root(1, Thread{1, 1, "main"});
  thread_table.apply({1, Kind::born, 1, 2, 1});
  thread_table.apply({2, Kind::renamed, 1, 2, 0, "pool"});
  thread_table.apply({3, Kind::born, 1, 3, 2});
  CHECK(thread_table.thread(3).name == "pool");
  CHECK_FALSE(thread_table.sole_thread(1));
  thread_table.apply({4, Kind::ended, 1, 2});
  thread_table.apply({5, Kind::ended, 1, 3});
  thread_table.retire(thread_table.take_ended());
  CHECK(thread_table.sole_thread(1) == 1);
}

}  // namespace pm
