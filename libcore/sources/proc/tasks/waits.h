// Splits the time that a thread was off its CPU into waiting for one, and being blocked.
#pragma once

#include <algorithm>

#include "model/reading.h"

namespace pm {

// Neither total ever falls, and together they stay within the time off the CPU.
class Waits {
 public:
  // The kernel adds a running thread's CPU time only at each tick, which is at most this long.
  static constexpr std::uint64_t late_cpu_ns = 10'000'000;

  enum class Since {
    // It could run at the previous update, and has not slept since.
    always_ready,
    may_have_slept,
    // It has ended, so its wait for a CPU is complete, and the rest is not its time.
    ended_earlier,
  };

  // All are totals since the thread was first watched. The kernel adds a wait for a CPU only once
  // it is over, so `kernel_queued_ns` can lag, or bring in time from before the watch.
  void update(std::uint64_t lived_ns, std::uint64_t cpu_ns, std::uint64_t kernel_queued_ns,
              Since since) {
    const std::uint64_t off_cpu_ns = excess(lived_ns, cpu_ns);
    const std::uint64_t room_ns = excess(off_cpu_ns, blocked_ns_);
    queued_ns_ = std::max(queued_ns_, std::min(kernel_queued_ns, room_ns));
    if (since == Since::always_ready)
      queued_ns_ = std::max(queued_ns_, excess(room_ns, late_cpu_ns));
    if (since == Since::may_have_slept)
      blocked_ns_ = std::max(blocked_ns_, excess(off_cpu_ns, queued_ns_));
  }

  [[nodiscard]] std::uint64_t queued_ns() const { return queued_ns_; }
  [[nodiscard]] std::uint64_t blocked_ns() const { return blocked_ns_; }

 private:
  std::uint64_t queued_ns_ = 0;
  std::uint64_t blocked_ns_ = 0;
};

}  // namespace pm
