// Regions' windows, against a count of every tick in which a thread is inside.
#include "stat/regions/region_windows.h"

#include <doctest/doctest.h>

#include <random>

namespace pm {
namespace {

constexpr std::size_t region_count = 3;
constexpr int socket_count = 2;

// Threads that enter and leave regions, and what they should be given. Socket s counts s + 1 a
// tick.
struct VisitedWindows {
  RegionWindows windows;
  std::array<RegionWindows::Visitor, 4> threads;
  std::map<std::pair<std::size_t, std::size_t>, std::uint64_t> begun_ns;
  std::array<Number, region_count> expected{};
  std::array<std::uint64_t, region_count> occupied_ns{};
  std::array<Number, region_count> of_periods{};

  void toggle(std::size_t thread, std::size_t region, std::uint64_t now_ns) {
    if (const auto call = begun_ns.extract({thread, region})) {
      windows.leave(threads.at(thread), region, call.mapped(), now_ns);
    } else {
      begun_ns[{thread, region}] = now_ns;
      windows.enter(threads.at(thread), region);
    }
  }

  void end_period(Instant now) {
    for (auto& [region, sums] : windows.end_period(now)) of_periods.at(region) += sums.amounts[0];
  }

  void pass_tick() {
    std::map<std::size_t, std::set<int>> occupied;
    for (const auto& call : begun_ns)
      occupied[call.first.second].insert(*threads.at(call.first.first).sockets.begin());
    for (const auto& [region, sockets] : occupied) {
      ++occupied_ns.at(region);
      for (const int socket : sockets) expected.at(region) += socket + 1;
    }
    for (int socket = 0; socket < socket_count; ++socket)
      windows.add({WindowKind::socket, socket}, {.amounts = {{0, socket + 1}}});
  }

  void wander(std::mt19937 random) {
    for (auto& thread : threads) windows.move(thread, {0}, {});
    constexpr std::uint64_t ticks = 200;
    for (std::uint64_t tick = 0; tick < ticks; ++tick) {
      const Instant now{Duration{tick}};
      const std::size_t thread = random() % threads.size();
      if (random() % 3 == 0)
        windows.move(threads.at(thread), {static_cast<int>(random() % socket_count)}, now);
      toggle(thread, random() % region_count, tick);
      windows.commit(now);
      if (random() % 10 == 0) end_period(now);
      pass_tick();
    }
    while (!begun_ns.empty())
      toggle(begun_ns.begin()->first.first, begun_ns.begin()->first.second, ticks);
    windows.commit(Instant{Duration{ticks}});
    end_period(Instant{Duration{ticks}});
  }
};

}  // namespace

TEST_CASE("a socket counts once for each tick in which any of its threads is in the region") {
  for (unsigned seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    VisitedWindows visited;
    visited.wander(std::mt19937{seed});
    CHECK(visited.windows.open_places().empty());
    for (const auto& [region, sums] : visited.windows.totals()) {
      CHECK(sums.amounts.at(0) == visited.expected.at(region));
      CHECK(visited.of_periods.at(region) == visited.expected.at(region));
      CHECK(sums.inside_ns == visited.occupied_ns.at(region));
    }
    CHECK(visited.windows.totals().size() == region_count);
  }
}

}  // namespace pm
