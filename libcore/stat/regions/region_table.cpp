#include "stat/regions/region_table.h"

#include <algorithm>
#include <cmath>

#include "model/region_path.h"

namespace pm {
namespace {

using Shares = std::span<const ThreadRegion* const>;

// A thread's time that is shorter than all threads' by this factor gives rates that are too high.
constexpr double turn_taking_factor = 1.2;

// Whether one thread had left the region for good before another entered it.
bool came_in_turn(Shares shares) {
  std::uint64_t last_arrival_ns = 0;
  std::uint64_t first_departure_ns = UINT64_MAX;
  for (const ThreadRegion* share : shares) {
    if (share->ended == 0) continue;
    last_arrival_ns = std::max(last_arrival_ns, share->first_ns);
    first_departure_ns = std::min(first_departure_ns, share->last_ns);
  }
  return last_arrival_ns > first_departure_ns;
}

// Whether the threads' calls fit one after another: all of them, and also their last ones. Nothing
// is kept of the calls between.
bool seem_to_alternate(Shares shares) {
  std::uint64_t all_ns = 0;
  std::uint64_t last_calls_ns = 0;
  std::uint64_t begin_ns = UINT64_MAX;
  std::uint64_t last_calls_begin_ns = UINT64_MAX;
  std::uint64_t end_ns = 0;
  for (const ThreadRegion* share : shares) {
    if (share->ended == 0) continue;
    const std::uint64_t call_ns = share->sums[0] / share->ended;
    all_ns += share->sums[0];
    last_calls_ns += call_ns;
    begin_ns = std::min(begin_ns, share->first_ns);
    last_calls_begin_ns = std::min(last_calls_begin_ns, excess(share->last_ns, call_ns));
    end_ns = std::max(end_ns, share->last_ns);
  }
  // The last calls can be a little shorter than the usual one.
  return all_ns <= excess(end_ns, begin_ns) &&
         last_calls_ns / 10 * 9 <= excess(end_ns, last_calls_begin_ns);
}

bool others_added(Shares callers, CounterAmounts of_process) {
  for (const ThreadRegion* share : callers) {
    for (const auto& [counter, amount] : share->amounts) {
      Number& rest = of_process[counter];
      // Sums of doubles depend on their order.
      rest = std::abs(rest - amount) <= 1e-9L * std::abs(amount) ? 0 : rest - amount;
    }
  }
  return std::ranges::any_of(of_process, [](const auto& entry) { return entry.second != 0; });
}

}  // namespace

// Adds the regions of one pass, or of one interval.
class RegionTable::Loader {
 public:
  Loader(RegionTable& table, RegionMonitor& monitor, std::size_t pass, bool is_interval)
      : table_{table},
        monitor_{monitor},
        plan_{monitor.plan().counting},
        entries_{plan_.entries_by_event(table.events_)},
        pass_{pass},
        is_interval_{is_interval} {}

  void load(const std::vector<ThreadRegion>& regions,
            const std::map<std::size_t, WindowSums>& windows) {
    std::map<std::size_t, std::vector<const ThreadRegion*>> by_path;
    for (const ThreadRegion& region : regions) {
      // A marker that is only announced keeps its place in the order.
      node_of(region.path);
      if (region.begun > 0 || is_interval_) by_path[region.path].push_back(&region);
    }
    // A window opens a moment before its first call begins, and closes after its last has ended.
    for (const auto& entry : windows) {
      if (is_interval_) by_path[entry.first];
    }
    const WindowSums none;
    for (const auto& [path, shares] : by_path) {
      const auto sums = windows.find(path);
      add_region(node_of(path), shares, sums == windows.end() ? none : sums->second);
    }
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): as deep as regions nest.
  Node& node_of(std::size_t number) {
    if (number == 0) return table_.root_;
    if (const auto known = nodes_.find(number); known != nodes_.end()) return *known->second;
    const RegionReader::Path& path = monitor_.reader().paths()[number];
    Node& outer = node_of(path.outer);
    Node*& node = outer.inner_by_name[path.name];
    if (node == nullptr) {
      node = outer.inner.emplace_back(&table_.nodes_.emplace_back());
      node->all = table_.new_row({.region = region_path(outer.all.counts.part.region, path.name)});
    }
    return *(nodes_[number] = node);
  }

  static bool any_has(Shares shares, RegionBlock::Flag flag) {
    return std::ranges::any_of(shares, [flag](const auto* each) { return each->flags & flag; });
  }

  void add_region(Node& node, Shares shares, const WindowSums& sums) {
    Row& row = node.all;
    if (!row.first_pass) row.first_pass = pass_;
    RecordedCalls calls{any_has(shares, RegionBlock::whole_process) ||
                        sums.of(WindowKind::process).count > 0};
    row.counts.part.whole_process = row.counts.part.whole_process || calls.whole_process;
    // After an exec, a thread has several shares.
    std::map<std::pair<int, int>, std::vector<const ThreadRegion*>> by_thread;
    for (const ThreadRegion* share : shares) {
      by_thread[{share->owner->thread.pid, share->owner->thread.id}].push_back(share);
      if (is_interval_) continue;
      calls.ended = calls.ended.value_or(0) + share->ended;
      calls.cut_short = calls.cut_short || share->ended < share->begun;
    }
    for (const auto& [ids, own] : by_thread) {
      add_thread(row, own, calls.whole_process);
      if (!table_.by_thread_ || calls.whole_process) continue;
      const auto [entry, added] = node.threads.try_emplace(ids);
      if (added) {
        entry->second = table_.new_row({.dimension = Dimension::thread,
                                        .id = ids.second,
                                        .region = row.counts.part.region,
                                        .pid = ids.first,
                                        .name = own[0]->owner->thread.name});
      }
      add_thread(entry->second, own, false);
    }
    calls.threads = by_thread.size();
    const bool is_first = row.first_pass == pass_;
    if (is_first && !is_interval_) row.counts.part.threads = static_cast<int>(by_thread.size());
    if (is_first) row.threads_took_turns = took_turns(row, shares, sums);
    if (is_first && calls.whole_process) row.others_added = others_added(shares, sums.amounts);
    // An older library leaves its counters out of regions.
    if (is_first && !std::ranges::all_of(shares, knows_monitor)) row.amounts.clear();
    if (calls.whole_process || monitor_.plan().has_socket_events) add_monitored(row, sums, calls);
  }

  [[nodiscard]] bool took_turns(const Row& row, Shares shares, const WindowSums& sums) const {
    const double limit_ns =
        turn_taking_factor * static_cast<double>(row.times[pass_].elapsed_ns.value_or(0));
    // The monitor knows for how long any thread was inside.
    if (sums.inside_ns > 0 && !is_interval_) return static_cast<double>(sums.inside_ns) > limit_ns;
    return came_in_turn(shares) || (!is_interval_ && static_cast<double>(row.spent_ns) > limit_ns &&
                                    seem_to_alternate(shares));
  }

  static bool knows_monitor(const ThreadRegion* share) {
    return (share->flags & RegionBlock::knows_monitor) != 0;
  }

  void add_monitored(Row& row, const WindowSums& sums, const RecordedCalls& calls) const {
    MonitoredValues values = monitored_values(monitor_, sums, calls);
    for (auto& [event, tally] : values.tallies) row.counts.tallies[event] = std::move(tally);
    Times& times = row.times[pass_];
    times.socket_ns = values.socket_ns;
    // With one thread to begin and end it, that thread's time is the same.
    if (calls.threads > 1) times.inside_ns = values.inside_ns;
    row.monitor_is_slow = row.monitor_is_slow || values.is_brief;
    if (!calls.whole_process || row.first_pass != pass_) return;
    row.amounts = std::move(values.amounts);
    if (!is_interval_) row.counts.part.threads = values.threads;
  }

  void add_thread(Row& row, Shares shares, bool whole_process) const {
    if (!row.first_pass) row.first_pass = pass_;
    std::uint64_t elapsed_ns = 0;
    std::optional<std::uint64_t> ended_ns;
    for (const ThreadRegion* share : shares) {
      elapsed_ns += share->inside_ns;
      if (share->ended > 0) ended_ns = ended_ns.value_or(0) + share->sums[0];
      if (row.first_pass == pass_) add_calls(row, *share);
      row.cut_short = row.cut_short || (!is_interval_ && share->ended < share->begun);
      // An interval can catch a call as it ends, with only some of its sums.
      const bool has_sums = !is_interval_ || share->ended > 0 || share->sums[0] > 0;
      if (has_sums && !whole_process) add_counts(row, *share);
    }
    Part& part = row.counts.part;
    part.left_open = part.left_open || row.cut_short || any_has(shares, RegionBlock::left_open);
    Times& times = row.times[pass_];
    times.ended_ns = std::max(times.ended_ns, ended_ns);
    if (ended_ns || is_interval_)
      times.elapsed_ns = std::max(times.elapsed_ns.value_or(0), elapsed_ns);
  }

  static void add_calls(Row& row, const ThreadRegion& share) {
    row.calls += share.begun;
    if (share.ended == 0) return;
    row.spent_ns += share.sums[0];
    row.reading_ns += share.ended * share.owner->read_ns;
    row.earlier_ns += share.earlier_ns;
  }

  void add_counts(Row& row, const ThreadRegion& share) const {
    for (std::size_t event = 0; event < entries_.size(); ++event) {
      if (entries_[event].empty()) continue;
      Observation observation{.reading = thread_reading(plan_, entries_[event], share.sums)};
      for (const std::size_t entry : entries_[event]) {
        if (const Problem* problem = share.owner->problems[plan_.entries[entry].group])
          observation = {.problem = problem};
      }
      present(row.counts.tallies[event]).add(observation, true);
    }
    if (row.first_pass != pass_ || !knows_monitor(&share)) return;
    for (const std::size_t counter : monitor_.reader().used_counters())
      row.amounts.try_emplace(counter);
    for (const auto& [counter, amount] : share.amounts) row.amounts[counter] += amount;
  }

  RegionTable& table_;
  RegionMonitor& monitor_;
  const ThreadPlan& plan_;
  std::vector<std::vector<std::size_t>> entries_;
  std::size_t pass_;
  bool is_interval_;
  // By path.
  std::unordered_map<std::size_t, Node*> nodes_;
};

RegionTable::Row RegionTable::new_row(Part part) const {
  return {.counts = {std::move(part), std::vector<std::optional<Tally>>(events_)},
          .times = std::vector<Times>(passes_)};
}

void RegionTable::add_pass(RegionMonitor& monitor, std::size_t pass, Notes& notes) {
  if (const auto regions = monitor.reader().totals(notes))
    Loader{*this, monitor, pass, false}.load(*regions, monitor.totals());
}

void RegionTable::add_interval(RegionMonitor& monitor) {
  const auto windows = monitor.end_period();
  Loader{*this, monitor, 0, true}.load(monitor.reader().changes(), windows);
}

std::vector<const RegionTable::Row*> RegionTable::rows() const {
  std::vector<const Row*> rows;
  std::vector<const Node*> waiting{root_.inner.rbegin(), root_.inner.rend()};
  while (!waiting.empty()) {
    const Node& node = *waiting.back();
    waiting.pop_back();
    if (node.all.first_pass) rows.push_back(&node.all);
    for (const auto& thread : node.threads) rows.push_back(&thread.second);
    waiting.insert(waiting.end(), node.inner.rbegin(), node.inner.rend());
  }
  return rows;
}

}  // namespace pm
