// Stops this process when its command stops, and only then, so that a shell sees the job as it
// would without us.
#pragma once

#include <array>
#include <optional>

#include "os/clock.h"
#include "process/signals.h"

namespace pm {

// Those that ask a job to stop, as Ctrl-Z does, or to continue.
inline constexpr std::array job_control_signals{SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};

// Catches the job control signals. The command may ignore one or handle it first, and a traced
// command gets it only through us, so we must not stop before it does.
class StopRequests {
 public:
  StopRequests();
  StopRequests(const StopRequests&) = delete;
  StopRequests& operator=(const StopRequests&) = delete;
  ~StopRequests();

  // While true, the latest signal is kept for take(), and announced by a SIGCHLD. Otherwise a stop
  // acts at once, since this process may be blocked in a write to a pager that has stopped too.
  static void defer(bool deferred);
  static std::optional<ReceivedSignal> take();
  // Stops this process now, if a deferred signal asks for that.
  static void grant();
  // How often this process has been continued while it caught these signals.
  static unsigned continuations();

 private:
  sigset_t caught_{};
};

// Whether a shell may be waiting to see this process stop.
bool under_job_control();

// Stops this process by `signal`. Returns after a SIGCONT, at the deadline, or once a SIGCHLD is
// pending, as when someone continues or kills the command alone. SIGCHLD must be blocked.
void suspend(int signal, Instant deadline);

}  // namespace pm
