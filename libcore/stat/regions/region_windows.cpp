#include "stat/regions/region_windows.h"

namespace pm {
namespace {

constexpr RegionWindows::Place anywhere{WindowKind::anywhere, 0};

// Only the window for anywhere has a time inside.
WindowSums one_window(WindowKind kind, std::uint64_t length_ns, std::uint64_t inside_ns) {
  WindowSums sums{.inside_ns = kind == WindowKind::anywhere ? inside_ns : 0};
  sums.windows.at(static_cast<std::size_t>(kind)) = {1, length_ns};
  return sums;
}

}  // namespace

WindowSums& WindowSums::operator+=(const WindowSums& more) {
  for (const auto& [event, tally] : more.tallies) tallies[event].append(tally, Aggregate::sum, {});
  for (const auto& [counter, amount] : more.amounts) amounts[counter] += amount;
  process_cpu_ns += more.process_cpu_ns;
  command_cpu_ns += more.command_cpu_ns;
  for (const auto& [threads, time] : more.running_threads) running_threads[threads] += time;
  for (std::size_t kind = 0; kind < windows.size(); ++kind) {
    windows.at(kind).count += more.windows.at(kind).count;
    windows.at(kind).ns += more.windows.at(kind).ns;
  }
  inside_ns += more.inside_ns;
  misplaced_ns += more.misplaced_ns;
  ended_calls += more.ended_calls;
  ended_process_calls += more.ended_process_calls;
  outlasted_thread = outlasted_thread || more.outlasted_thread;
  return *this;
}

void RegionWindows::count_visit(const Visitor& visitor, std::size_t region, int change) {
  windows_[{anywhere, region}].visitors += change;
  if (visitor.process)
    windows_[{{WindowKind::process, *visitor.process}, region}].visitors += change;
  for (const int socket : visitor.sockets)
    windows_[{{WindowKind::socket, socket}, region}].visitors += change;
}

void RegionWindows::enter(Visitor& visitor, std::size_t region) {
  visitor.regions.insert(region);
  count_visit(visitor, region, 1);
}

void RegionWindows::leave(Visitor& visitor, std::size_t region, std::uint64_t begun_ns,
                          std::uint64_t ended_ns) {
  if (visitor.regions.extract(region).empty()) return;
  count_visit(visitor, region, -1);
  Window& window = windows_[{anywhere, region}];
  window.first_begin_ns = std::min(window.first_begin_ns, begun_ns);
  window.last_end_ns = std::max(window.last_end_ns, ended_ns);
  add_to_region(region, {.ended_calls = 1, .ended_process_calls = visitor.process ? 1U : 0U});
}

void RegionWindows::abandon(Visitor& visitor) {
  for (const std::size_t region : std::exchange(visitor.regions, {})) {
    count_visit(visitor, region, -1);
    add_to_region(region, {.outlasted_thread = true});
  }
}

void RegionWindows::move(Visitor& visitor, const std::set<int>& sockets, Instant now) {
  const std::uint64_t unseen_ns = ns_between(std::exchange(visitor.located_at, now), now);
  if (sockets == visitor.sockets) return;
  for (const std::size_t region : visitor.regions) count_visit(visitor, region, -1);
  const std::set<int> before = std::exchange(visitor.sockets, sockets);
  for (const std::size_t region : visitor.regions) count_visit(visitor, region, 1);
  // The move matters only where the visitor is alone on its new socket, or was on its old one.
  for (const std::size_t region : visitor.regions) {
    const auto changes_window = [&](int socket) {
      const Window& window = windows_[{{WindowKind::socket, socket}, region}];
      return (window.visitors > 0) != window.opened_at.has_value();
    };
    if (std::ranges::any_of(before, changes_window) || std::ranges::any_of(sockets, changes_window))
      add_to_region(region, {.misplaced_ns = unseen_ns});
  }
}

std::set<RegionWindows::Place> RegionWindows::changing() const {
  std::set<Place> places;
  for (const auto& [key, window] : windows_) {
    if ((window.visitors > 0) != window.opened_at.has_value()) places.insert(key.first);
  }
  return places;
}

std::set<RegionWindows::Place> RegionWindows::open_places() const {
  std::set<Place> places;
  for (const auto& [key, window] : windows_) {
    if (window.opened_at) places.insert(key.first);
  }
  return places;
}

void RegionWindows::close(const Key& key, const Window& window, Instant now) {
  const WindowKind kind = key.first.first;
  const std::uint64_t length_ns = ns_between(window.opened_at.value_or(now), now);
  // The program's clock can run a little faster than ours, but a much longer time is damage.
  const std::uint64_t inside_ns =
      std::min(excess(window.last_end_ns, window.first_begin_ns), 2 * length_ns);
  totals_[key.second] += one_window(kind, length_ns, inside_ns);
  period_[key.second] += one_window(kind, excess(length_ns, window.reported_ns),
                                    excess(inside_ns, window.reported_ns));
}

void RegionWindows::commit(Instant now) {
  for (auto entry = windows_.begin(); entry != windows_.end();) {
    Window& window = entry->second;
    if (window.visitors > 0) {
      window.opened_at = window.opened_at.value_or(now);
      ++entry;
      continue;
    }
    if (window.opened_at) close(entry->first, window, now);
    entry = windows_.erase(entry);
  }
}

void RegionWindows::add(Place place, const WindowSums& increase) {
  for (auto entry = windows_.lower_bound({place, 0});
       entry != windows_.end() && entry->first.first == place; ++entry) {
    if (entry->second.opened_at) add_to_region(entry->first.second, increase);
  }
}

void RegionWindows::add_to_region(std::size_t region, const WindowSums& increase) {
  totals_[region] += increase;
  period_[region] += increase;
}

std::map<std::size_t, WindowSums> RegionWindows::end_period(Instant now) {
  for (auto& [key, window] : windows_) {
    const std::uint64_t part_ns =
        excess(ns_between(window.opened_at.value_or(now), now), window.reported_ns);
    window.reported_ns += part_ns;
    period_[key.second] += one_window(key.first.first, part_ns, part_ns);
  }
  return std::exchange(period_, {});
}

}  // namespace pm
