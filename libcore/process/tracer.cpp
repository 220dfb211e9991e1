#include "process/tracer.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

// A thread that stays stopped would hang the command.
[[noreturn]] void fail_to_follow() {
  throw Error{fmt::format("cannot follow the command's threads with ptrace: {}", error_text(errno)),
              "leave out --per thread"};
}

// Its pid is zero if there is none.
siginfo_t changed_child(int states) {
  siginfo_t info{};
  if (TEMP_FAILURE_RETRY(::waitid(P_ALL, 0, &info, states | WNOHANG | __WALL)) != 0 &&
      errno != ECHILD)
    fail_to_follow();
  return info;
}

bool is_job_control_stop(int status) {
  return status >> 8 == PTRACE_EVENT_STOP && (status & 0xff) != SIGTRAP;
}

void resume_tracee(pid_t thread, int status) {
  const int event = status >> 8;
  const long signal = status & 0xff;
  // Job control's stop must hold until SIGCONT; any other stop with a signal is its delivery.
  const long result = is_job_control_stop(status)
                          ? ::ptrace(PTRACE_LISTEN, thread, 0L, 0L)
                          : ::ptrace(PTRACE_CONT, thread, 0L, event == 0 ? signal : 0L);
  if (result != 0 && errno != ESRCH) fail_to_follow();
}

}  // namespace

std::optional<Tracer> Tracer::seize(pid_t process, ThreadListener& listener) {
  constexpr long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
  if (::ptrace(PTRACE_SEIZE, process, 0L, options) != 0) return std::nullopt;
  return Tracer{process, listener};
}

// False if no thread is stopped.
bool Tracer::resume_next() {
  const siginfo_t info = changed_child(WSTOPPED);
  if (info.si_pid == 0) return false;
  if (info.si_code != CLD_TRAPPED) return true;
  if (threads_.insert(info.si_pid).second) listener_->born(info.si_pid);
  suspended_.erase(info.si_pid);
  if (is_job_control_stop(info.si_status)) suspended_[info.si_pid] = info.si_status & 0xff;
  resume_tracee(info.si_pid, info.si_status);
  return true;
}

std::optional<int> Tracer::stop_signal_of(pid_t process) const {
  // Any of its threads will do, as the first may have ended. Signal 0 tests whose a thread is.
  for (const auto& [thread, signal] : suspended_) {
    if (process == 0 || ::syscall(SYS_tgkill, process, thread, 0) == 0) return signal;
  }
  return std::nullopt;
}

std::optional<pid_t> Tracer::next_ended() {
  constexpr int stops_at_a_time = 64;
  int stops = 0;
  while (stops < stops_at_a_time && resume_next()) ++stops;

  const siginfo_t info = changed_child(WEXITED | WNOWAIT);
  if (info.si_pid == 0) return std::nullopt;
  if (info.si_code == CLD_TRAPPED) {
    // The caller has ticks to keep, and comes back for the rest.
    std::raise(SIGCHLD);
    return std::nullopt;
  }
  suspended_.erase(info.si_pid);
  if (threads_.erase(info.si_pid) > 0) listener_->ended(info.si_pid);
  return info.si_pid;
}

}  // namespace pm
