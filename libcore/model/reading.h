// A count with the times that say how much of the truth it is.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/rescale.h"

namespace pm {

// In the kernel's read format. The counter was wanted for `enabled_ns` and ran for `running_ns`.
struct Reading {
  std::uint64_t count = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;

  bool operator==(const Reading&) const = default;
};

// a - b, or zero.
inline std::uint64_t excess(std::uint64_t a, std::uint64_t b) { return a > b ? a - b : 0; }

// The reset ioctl leaves both clocks running, so an interval is a difference in all three fields.
inline Reading operator-(const Reading& end, const Reading& begin) {
  return {excess(end.count, begin.count), excess(end.enabled_ns, begin.enabled_ns),
          excess(end.running_ns, begin.running_ns)};
}

inline Reading& operator+=(Reading& sum, const Reading& more) {
  sum = {sum.count + more.count, sum.enabled_ns + more.enabled_ns,
         sum.running_ns + more.running_ns};
  return sum;
}

// Saturates, and gives zero for NaN.
inline std::int64_t nearest_integer(long double value) {
  if (std::isnan(value)) return 0;
  return std::llround(std::clamp<long double>(value, INT64_MIN, INT64_MAX));
}

}  // namespace pm
