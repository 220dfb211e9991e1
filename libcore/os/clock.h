// The monotonic clock, and times as users type them.
#pragma once

#include <chrono>
#include <string_view>

namespace pm {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Duration = std::chrono::nanoseconds;

inline double to_seconds(Duration duration) { return static_cast<double>(duration.count()) / 1e9; }

// Of the calling thread.
Duration thread_cpu_time();

// "250ms", "1.5 s", "2m"; a number without a unit counts `bare_unit`s. Throws UsageError, naming
// `flag`, for anything else, and past a year.
Duration parse_duration(std::string_view flag, std::string_view text, Duration bare_unit);

}  // namespace pm
