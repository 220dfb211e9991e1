#include "process/tracer.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <sys/reg.h>
#endif

#include <cerrno>
#include <csignal>

#include "base/text.h"
#include "pm/error.h"
#include "process/process.h"

namespace pm {
namespace {

// A thread that stays stopped would hang the command.
[[noreturn]] void fail_to_follow() {
  throw Error{fmt::format("cannot follow the command's threads with ptrace: {}", error_text(errno)),
              "leave out --per, and the events of -g WAIT"};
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

// Under ptrace even an ignored signal, such as SIGCHLD, makes epoll_wait and a few other calls fail
// with EINTR. With ERESTARTNOHAND in its place, they fail only if a handler runs. A call with a
// timeout is left to fail: it would start again with all of it, and so might never time out.
void restart_interrupted_call([[maybe_unused]] pid_t thread, [[maybe_unused]] long signal) {
#if defined(__x86_64__)
  const auto value_of = [thread](long slot) {
    return ::ptrace(PTRACE_PEEKUSER, thread, slot * sizeof(long), 0L);
  };
  // Job control ends these calls without a tracer too.
  if ((signal >= SIGCONT && signal <= SIGTTOU) || value_of(RAX) != -EINTR) return;
  const long call = value_of(ORIG_RAX);
  const bool is_endless = ((call == SYS_epoll_wait || call == SYS_epoll_pwait) &&
                           static_cast<int>(value_of(R10)) < 0) ||
                          (call == SYS_rt_sigtimedwait && value_of(RDX) == 0) ||
                          (call == SYS_semtimedop && value_of(R10) == 0) || call == SYS_semop;
  if (is_endless) ::ptrace(PTRACE_POKEUSER, thread, RAX * sizeof(long), restart_unless_handled);
#endif
}

void resume_tracee(pid_t thread, int status) {
  const int event = status >> 8;
  const long signal = status & 0xff;
  if (event == 0) restart_interrupted_call(thread, signal);
  // Job control's stop must hold until SIGCONT; any other stop with a signal is its delivery.
  const long result = is_job_control_stop(status)
                          ? ::ptrace(PTRACE_LISTEN, thread, 0L, 0L)
                          : ::ptrace(PTRACE_CONT, thread, 0L, event == 0 ? signal : 0L);
  if (result == 0 || errno == ESRCH) return;
  // Its stop is not reported again, and at its exit not even SIGKILL would end that stop.
  const int error = errno;
  ::ptrace(PTRACE_DETACH, thread, 0L, 0L);
  errno = error;
  fail_to_follow();
}

// Zero unless the thread has stopped at starting another, which is still traced.
pid_t created_by(pid_t thread, int event) {
  unsigned long created = 0;
  if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE)
    ::ptrace(PTRACE_GETEVENTMSG, thread, 0L, &created);
  // A short one can have come and gone before its creator got a CPU to stop on.
  siginfo_t unused{};
  const bool is_gone = created != 0 && ::waitid(P_PID, static_cast<id_t>(created), &unused,
                                                WEXITED | WNOHANG | WNOWAIT | __WALL) != 0;
  return is_gone ? 0 : static_cast<pid_t>(created);
}

}  // namespace

std::optional<Tracer> Tracer::seize(pid_t process, Stops stops, const ThreadListeners& listeners) {
  const long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                       (stops == Stops::birth_and_exit ? PTRACE_O_TRACEEXIT : 0);
  if (::ptrace(PTRACE_SEIZE, process, 0L, options) != 0) return std::nullopt;
  return Tracer{process, stops, listeners};
}

// False if no thread is stopped.
bool Tracer::resume_next() {
  const siginfo_t info = changed_child(WSTOPPED);
  if (info.si_pid == 0) return false;
  if (info.si_code != CLD_TRAPPED) return true;
  const pid_t thread = info.si_pid;
  const int event = info.si_status >> 8;
  const bool is_new = threads_.insert(thread).second;
  const pid_t created = created_by(thread, event);
  if (created != 0) uses_vfork_ = event == PTRACE_EVENT_VFORK;
  may_want_another_cpu_ = event == 0 ? !uses_vfork_ : event != PTRACE_EVENT_EXIT;
  for (ThreadListener* listener : *listeners_) {
    if (is_new) listener->born(thread);
    if (event == PTRACE_EVENT_EXIT) listener->exiting(thread);
  }
  const Instant held_at = Clock::now();
  resume_tracee(thread, info.si_status);
  suspended_.erase(thread);
  if (is_job_control_stop(info.si_status)) {
    suspended_[thread] = info.si_status & 0xff;
    return true;
  }
  for (ThreadListener* listener : *listeners_)
    listener->resumed(thread, threads_.contains(created) ? 0 : created, held_at);
  return true;
}

std::optional<int> Tracer::stop_signal_of(pid_t process) const {
  // Any of its threads will do, as the first may have ended. Signal 0 tests whose a thread is.
  for (const auto& [thread, signal] : suspended_) {
    if (process == 0 || is_thread_of(process, thread)) return signal;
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
  may_want_another_cpu_ = false;
  if (threads_.erase(info.si_pid) > 0) {
    for (ThreadListener* listener : *listeners_) listener->ended(info.si_pid);
  }
  return info.si_pid;
}

}  // namespace pm
