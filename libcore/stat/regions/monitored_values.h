// Turns what the monitor counted in a region's windows into values, each with its doubts.
#pragma once

#include "stat/regions/region_monitor.h"

namespace pm {

// Energy counters advance about this often.
inline constexpr std::chrono::milliseconds energy_step{1};
// A value is an estimate if over this share of its time may not be the region's.
inline constexpr double doubtful_share = 0.05;

// What the region's own blocks say of it.
struct RecordedCalls {
  bool whole_process = false;
  // The calls that ended, if the monitor should have heard of exactly those.
  std::optional<std::uint64_t> ended;
  bool cut_short = false;
  // That made the calls.
  std::size_t threads = 0;
};

struct MonitoredValues {
  // By event.
  std::map<std::size_t, Tally> tallies;
  // The rest are empty unless the monitor heard of every call.
  std::optional<std::uint64_t> socket_ns;
  // Of a whole process.
  std::optional<std::uint64_t> inside_ns;
  CounterAmounts amounts;
  std::optional<int> threads;
  // Whether the waits for the monitor are a large part of what was counted.
  bool is_brief = false;
};

MonitoredValues monitored_values(const RegionMonitor& monitor, const WindowSums& sums,
                                 const RecordedCalls& calls);

}  // namespace pm
