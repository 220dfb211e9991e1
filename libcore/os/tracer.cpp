#include "os/tracer.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "os/signals.h"

namespace pm {
namespace {

void resume_tracee(pid_t thread, int status) {
  const int event = status >> 8;
  const long signal = status & 0xff;
  // Job control's stop must hold until SIGCONT; any other stop with a signal is its delivery.
  if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
    ::ptrace(PTRACE_LISTEN, thread, 0L, 0L);
  } else {
    ::ptrace(PTRACE_CONT, thread, 0L, event == 0 ? signal : 0L);
  }
}

}  // namespace

std::optional<Tracer> Tracer::seize(pid_t process, ThreadListener& listener) {
  constexpr long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
  if (::ptrace(PTRACE_SEIZE, process, 0L, options) != 0) return std::nullopt;
  sigset_t job_control{};
  ::sigaddset(&job_control, SIGTSTP);
  if (!signal_is_ignored(SIGTSTP)) ::sigprocmask(SIG_BLOCK, &job_control, nullptr);
  return Tracer{process, listener};
}

// False if no thread is stopped.
bool Tracer::resume_next() {
  siginfo_t info{};
  if (::waitid(P_ALL, 0, &info, WSTOPPED | WNOHANG | __WALL) != 0 || info.si_pid == 0) return false;
  if (info.si_code != CLD_TRAPPED) return true;
  if (threads_.insert(info.si_pid).second) listener_->born(info.si_pid);
  resume_tracee(info.si_pid, info.si_status);
  return true;
}

// The command gets Ctrl-Z only through us. Had we stopped first, it would get it after "fg".
void Tracer::stop_after_command() {
  for (int round = 0; round < 50; ++round) {
    while (resume_next()) continue;
    ::usleep(2000);
  }
  std::raise(SIGSTOP);
}

std::optional<pid_t> Tracer::next_ended() {
  if (take_signal(SIGTSTP)) stop_after_command();
  constexpr int stops_at_a_time = 64;
  int stops = 0;
  while (stops < stops_at_a_time && resume_next()) ++stops;

  siginfo_t info{};
  if (::waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 || info.si_pid == 0)
    return std::nullopt;
  if (info.si_code == CLD_TRAPPED) {
    // The caller has ticks to keep, and comes back for the rest.
    std::raise(SIGCHLD);
    return std::nullopt;
  }
  if (threads_.erase(info.si_pid) > 0) listener_->ended(info.si_pid);
  return info.si_pid;
}

}  // namespace pm
