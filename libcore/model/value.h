// A number that is true, estimated or absent.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "base/problem.h"

namespace pm {

// How values combine over time. Only totals are summed.
enum class Aggregate { sum, max, mean, last };

// What a value covers: the measured target, or something else.
enum class Scope { target, command, cgroup, device, socket, machine };

enum class Status { counted, estimated, unavailable };

// Holds every 64-bit count exactly, on x86-64 and on arm64.
using Number = long double;

// A closed interval. Without arguments, it holds every number.
struct Bounds {
  Number low = -std::numeric_limits<Number>::infinity();
  Number high = std::numeric_limits<Number>::infinity();

  [[nodiscard]] bool holds(Number number) const { return low <= number && number <= high; }
  [[nodiscard]] bool is_point() const { return low == high; }
  // As a condition: nothing if it can be both zero and not.
  [[nodiscard]] std::optional<bool> truth() const {
    return !holds(0) || is_point() ? std::optional{!holds(0)} : std::nullopt;
  }
};

struct Value {
  Status status = Status::counted;
  Number number = 0;
  // The share of the time that was counted.
  double coverage = 1;
  // Set if unavailable.
  std::shared_ptr<const Problem> problem;

  [[nodiscard]] bool available() const { return status != Status::unavailable; }
};

// Why a value that was computed is not to be trusted.
struct Warning {
  // The warnings that code must tell from the rest.
  enum class Code { other, out_of_range, incomplete_job };

  // It completes "The value is ...".
  const char* text;
  Code code = Code::other;
};

// Nothing unless the number is whole, and fits.
inline std::optional<std::uint64_t> as_unsigned(Number number) {
  if (number >= 0 && number <= UINT64_MAX && static_cast<std::uint64_t>(number) == number)
    return static_cast<std::uint64_t>(number);
  return std::nullopt;
}

inline Value counted(Number number) { return {Status::counted, number}; }

inline Value unavailable(Problem problem) {
  return {.status = Status::unavailable,
          .problem = std::make_shared<const Problem>(std::move(problem))};
}

// `number`, as uncertain as the less certain of the two values that it comes from.
inline Value derived(Number number, const Value& a, const Value& b) {
  if (!a.available()) return a;
  if (!b.available()) return b;
  return {std::max(a.status, b.status), number, std::min(a.coverage, b.coverage)};
}

}  // namespace pm
