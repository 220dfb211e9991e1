// The calling thread's time in the run queue and blocked, read without allocation.
#pragma once

#include <cstdint>

namespace pm {

// Only differences between two updates mean anything.
class OwnWaits {
 public:
  // Gives zero, or an errno. It opens a file only if the thread has left its CPU since the last
  // call.
  int update();

  [[nodiscard]] std::uint64_t queued_ns() const { return queued_ns_; }
  [[nodiscard]] std::uint64_t blocked_ns() const { return blocked_ns_; }

 private:
  std::uint64_t queued_ns_ = 0;
  std::uint64_t blocked_ns_ = 0;
  // The monotonic clock, less the thread's time on a CPU and in the queue.
  std::uint64_t rest_ns_ = 0;
  long sleeps_ = -1;
  long switches_ = -1;
};

}  // namespace pm
