// Scales a count by a ratio of counts.
#pragma once

#include <cstdint>

namespace pm {

// value * numerator / denominator, rounded, and exact where the product overflows 64 bits.
inline std::uint64_t rescale(std::uint64_t value, std::uint64_t numerator,
                             std::uint64_t denominator) {
  const __uint128_t result =
      (static_cast<__uint128_t>(value) * numerator + denominator / 2) / denominator;
  return result > UINT64_MAX ? UINT64_MAX : static_cast<std::uint64_t>(result);
}

}  // namespace pm
