// Regions' windows, against a count of every tick in which a thread is inside.
#include "stat/regions/region_windows.h"

#include <doctest/doctest.h>

#include <random>

namespace pm {

TEST_CASE("a socket counts once for each tick in which any of its threads is in the region") {
  constexpr std::size_t regions = 3;
  constexpr int sockets = 2;
  for (unsigned seed = 0; seed < 50; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    RegionWindows windows;
    std::array<RegionWindows::Visitor, 4> threads;
    std::map<std::pair<std::size_t, std::size_t>, std::uint64_t> begun_ns;
    std::array<Number, regions> expected{};
    std::array<std::uint64_t, regions> occupied_ns{};
    std::array<Number, regions> of_periods{};
    const auto toggle = [&](std::size_t thread, std::size_t region, std::uint64_t now_ns) {
      if (const auto call = begun_ns.extract({thread, region})) {
        windows.leave(threads.at(thread), region, call.mapped(), now_ns);
      } else {
        begun_ns[{thread, region}] = now_ns;
        windows.enter(threads.at(thread), region);
      }
    };
    const auto end_period = [&](Instant now) {
      for (auto& [region, sums] : windows.end_period(now)) of_periods.at(region) += sums.amounts[0];
    };
    for (auto& thread : threads) windows.move(thread, {0}, {});

    constexpr std::uint64_t ticks = 200;
    for (std::uint64_t tick = 0; tick < ticks; ++tick) {
      const Instant now{Duration{tick}};
      const std::size_t thread = random() % threads.size();
      if (random() % 3 == 0)
        windows.move(threads.at(thread), {static_cast<int>(random() % sockets)}, now);
      toggle(thread, random() % regions, tick);
      windows.commit(now);
      if (random() % 10 == 0) end_period(now);

      std::set<std::pair<std::size_t, int>> occupied;
      for (const auto& call : begun_ns)
        occupied.emplace(call.first.second, *threads.at(call.first.first).sockets.begin());
      for (const auto& [region, socket] : occupied) expected.at(region) += socket + 1;
      for (std::size_t region = 0; region < regions; ++region)
        occupied_ns.at(region) +=
            occupied.contains({region, 0}) || occupied.contains({region, 1}) ? 1 : 0;
      for (int socket = 0; socket < sockets; ++socket)
        windows.add({WindowKind::socket, socket}, {.amounts = {{0, socket + 1}}});
    }
    while (!begun_ns.empty())
      toggle(begun_ns.begin()->first.first, begun_ns.begin()->first.second, ticks);
    windows.commit(Instant{Duration{ticks}});
    end_period(Instant{Duration{ticks}});

    CHECK(windows.open_places().empty());
    for (const auto& [region, sums] : windows.totals()) {
      CHECK(sums.amounts.at(0) == expected.at(region));
      CHECK(of_periods.at(region) == expected.at(region));
      CHECK(sums.inside_ns == occupied_ns.at(region));
    }
    CHECK(windows.totals().size() == regions);
  }
}

}  // namespace pm
