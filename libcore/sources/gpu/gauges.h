// Polls values that a driver gives one at a time.
#pragma once

#include <functional>

#include "sources/gpu/backend.h"

namespace pm {

struct GpuGauge {
  // A level, a running total, or a running total whose rate is wanted.
  enum class Kind { level, counter, rate };

  // In base units. Throws an Error if there is no value.
  std::function<long double()> read;
  // How far back a level looks, or the shortest time over which a counter's increase means much.
  Duration window{};
  Kind kind = Kind::level;
  // Whether a counter that does not advance means that nothing happened. Energy never does.
  bool may_stand_still = false;
  // If it is not zero, a counter is polled, and readings further apart than this lose counts.
  Duration longest_gap{};
};

// Serves each tally for which `gauge_for` has a gauge that can be read, or whose device is asleep.
// `gauge_for` may throw to refuse the tally. With `blocking`, reading is slow.
void open_gpu_gauges(const GpuTallies& tallies,
                     const std::function<std::optional<GpuGauge>(const std::string&)>& gauge_for,
                     GpuProbes& probes, bool blocking = false);

}  // namespace pm
