// Notes when a child ends, even while its parent is held up elsewhere.
#pragma once

#include <sys/wait.h>

#include <atomic>
#include <cerrno>
#include <memory>
#include <thread>

#include "os/clock.h"

namespace pm {

class ExitClock {
 public:
  // The thread leaves the child to be reaped, and ends with it.
  explicit ExitClock(pid_t child) {
    std::thread{[child, ended = ended_] {
      siginfo_t info{};
      // A traced child's stops are reported too.
      while (::waitid(P_PID, child, &info, WEXITED | WNOWAIT) == 0 ? info.si_code == CLD_TRAPPED
                                                                   : errno == EINTR)
        std::this_thread::yield();
      *ended = Clock::now();
    }}.detach();
  }

  // The end of time while it runs.
  [[nodiscard]] Instant ended_at() const { return *ended_; }

 private:
  std::shared_ptr<std::atomic<Instant>> ended_ =
      std::make_shared<std::atomic<Instant>>(Instant::max());
};

}  // namespace pm
