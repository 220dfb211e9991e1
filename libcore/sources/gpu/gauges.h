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
};

// Serves each tally for which `gauge_for` has a gauge that can be read. With `blocking`, reading
// is slow.
void open_gpu_gauges(const GpuTallies& tallies,
                     const std::function<std::optional<GpuGauge>(const std::string&)>& gauge_for,
                     GpuProbes& probes, bool blocking = false);

}  // namespace pm
