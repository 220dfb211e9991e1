// Notes when a child ends, even while its parent is held up elsewhere.
#pragma once

#include <sys/wait.h>

#include <atomic>
#include <cerrno>
#include <memory>
#include <system_error>
#include <thread>

#include "os/clock.h"
#include "pm/error.h"

namespace pm {

class ExitClock {
 public:
  // The thread leaves the child to be reaped, and ends with it.
  explicit ExitClock(pid_t child) try {
    std::thread{[child, ended = ended_] {
      siginfo_t info{};
      // A traced child's stops are reported too.
      while (::waitid(P_PID, child, &info, WEXITED | WNOWAIT) == 0 ? info.si_code == CLD_TRAPPED
                                                                   : errno == EINTR)
        std::this_thread::yield();
      // A failure says nothing of when it ends.
      if (info.si_pid == child && info.si_code != CLD_TRAPPED) *ended = Clock::now();
    }}.detach();
  } catch (const std::system_error& error) {
    throw Error{"cannot start a thread: " + error.code().message(),
                "check free memory, and the limit on processes (ulimit -u)"};
  }

  // The end of time while it runs.
  [[nodiscard]] Instant ended_at() const { return *ended_; }

 private:
  std::shared_ptr<std::atomic<Instant>> ended_ =
      std::make_shared<std::atomic<Instant>>(Instant::max());
};

}  // namespace pm
