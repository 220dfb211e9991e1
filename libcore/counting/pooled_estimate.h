// Estimates a multiplexed event over periods that may be shorter than its turns on the PMU.
#pragma once

#include <cstdint>

#include "model/value.h"

namespace pm {

// The first moments of a counter's turn are mostly the kernel's, so scaling each period alone would
// spread their low rate over the gap before them. Here periods share one estimate, and each is
// given what that has grown by.
class PooledEstimate {
 public:
  // `period` is the event's value over the `enabled_ns` since the last call. The result is never
  // less than what was counted, and has no coverage while there is no rate to estimate from.
  Value share_of(const Value& period, std::uint64_t enabled_ns);

 private:
  double seen_ = 0;
  double given_ = 0;
  double running_ns_ = 0;
  double enabled_ns_ = 0;
};

}  // namespace pm
