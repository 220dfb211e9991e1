// The reasons for an absent value that are no failure to count. Event sets pass reasons on as text.
#pragma once

#include <string_view>

namespace pm::reasons {

inline constexpr const char* divides_by_zero = "its formula divides by zero";
inline constexpr const char* not_finite = "its formula has no finite result";

inline constexpr const char* no_turn = "its counter never got a turn on the PMU";
inline constexpr const char* no_tick =
    "the time is too short for the kernel's tick-based accounting";
inline constexpr const char* no_window = "the time measured is shorter than the sampling window";

// As a ratio of events that have not moved.
inline bool is_undefined_ratio(std::string_view reason) {
  return reason.starts_with(divides_by_zero) || reason.starts_with(not_finite);
}

inline bool needs_only_time(std::string_view reason) {
  return reason.starts_with(no_turn) || reason.starts_with(no_tick) ||
         reason.starts_with(no_window);
}

}  // namespace pm::reasons
