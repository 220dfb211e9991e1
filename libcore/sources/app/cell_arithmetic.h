// Arithmetic on a cell's bits, which are those of an int64 or of a double.
#pragma once

#include <bit>

#include "sources/app/blocks.h"

namespace pm {

enum class CounterChange { add, set, max };

inline std::uint64_t cell_sum(std::uint64_t a, std::uint64_t b, bool floating) {
  if (!floating) return a + b;
  return std::bit_cast<std::uint64_t>(std::bit_cast<double>(a) + std::bit_cast<double>(b));
}

inline std::uint64_t cell_difference(std::uint64_t a, std::uint64_t b, bool floating) {
  if (!floating) return a - b;
  return std::bit_cast<std::uint64_t>(std::bit_cast<double>(a) - std::bit_cast<double>(b));
}

inline long double cell_number(std::uint64_t bits, bool floating) {
  if (floating) return std::bit_cast<double>(bits);
  return static_cast<std::int64_t>(bits);
}

[[gnu::always_inline]] inline void change_shared_cell(Word& cell, CounterChange change,
                                                      std::uint64_t operand, bool floating) {
  constexpr auto relaxed = std::memory_order_relaxed;
  if (change == CounterChange::set) return cell.store(operand, relaxed);
  const auto is_below_operand = [&](std::uint64_t bits) {
    return floating ? std::bit_cast<double>(bits) < std::bit_cast<double>(operand)
                    : static_cast<std::int64_t>(bits) < static_cast<std::int64_t>(operand);
  };
  const bool adds = change == CounterChange::add;
  std::uint64_t old = cell.load(relaxed);
  while ((adds || is_below_operand(old)) &&
         !cell.compare_exchange_weak(old, adds ? cell_sum(old, operand, floating) : operand,
                                     relaxed)) {
  }
}

}  // namespace pm
