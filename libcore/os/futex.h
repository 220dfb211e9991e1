// Waits for a word to change, also one in memory that processes share.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>

#include "os/clock.h"

namespace pm {

// Returns once the word may differ from `value`, after a signal, or at the deadline. Unlike
// std::atomic::wait(), it works between processes. It is no cancellation point.
inline void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t value, Instant deadline) {
  using namespace std::chrono_literals;
  const Duration since_boot = deadline.time_since_epoch();
  const timespec until{.tv_sec = since_boot / 1s, .tv_nsec = (since_boot % 1s).count()};
  ::syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, value, &until, nullptr, FUTEX_BITSET_MATCH_ANY);
}

inline void futex_wake(std::atomic<std::uint32_t>& word) {
  ::syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace pm
