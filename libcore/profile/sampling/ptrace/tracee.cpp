#include "profile/sampling/ptrace/tracee.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>

#include "base/text.h"
#include "process/process.h"
#include "profile/sampling/ptrace/thread_probe.h"

namespace pm {
namespace {

int ptrace_event_of(const siginfo_t& stop) { return stop.si_code > 0 ? stop.si_code >> 8 : 0; }

bool is_syscall_stop(const siginfo_t& stop) {
  return stop.si_signo == SIGTRAP && stop.si_code == (SIGTRAP | 0x80);
}

bool is_job_control_stop(const siginfo_t& stop) {
  return ptrace_event_of(stop) == PTRACE_EVENT_STOP && stop.si_signo != SIGTRAP;
}

// The signal that the thread was about to get, which only its tracer can pass on.
int held_signal(const siginfo_t& stop) {
  return ptrace_event_of(stop) != 0 || is_syscall_stop(stop) ? 0 : stop.si_signo;
}

// Whether the program would have seen its call end here without us too.
bool is_own_interruption(pid_t tid, const siginfo_t& stop) {
  const int signal = held_signal(stop);
  if (signal == 0) return is_job_control_stop(stop);
  const auto handled = parse_unsigned(ThreadProbe{tid, tid}.status_field("SigCgt"), 16);
  return (handled.value_or(0) >> (signal - 1) & 1U) != 0;
}

// Nothing if /proc cannot tell just now.
std::optional<bool> is_traced_by_us(pid_t tid) {
  const auto tracer = parse_signed(ThreadProbe{tid, tid}.status_field("TracerPid"));
  if (!tracer && process_exists(tid)) return std::nullopt;
  return tracer == ::getpid();
}

// A traced thread that has ended stays until its tracer has waited for it.
void reap_if_ended(pid_t tid) {
  siginfo_t info{};
  if (::waitid(P_PID, static_cast<id_t>(tid), &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
      info.si_pid == tid && info.si_code != CLD_TRAPPED)
    ::waitpid(tid, nullptr, WNOHANG | __WALL);
}

}  // namespace

SiblingReaper::SiblingReaper()
    : thread_{[this](const std::stop_token& stop) {
        std::unique_lock lock{mutex_};
        while (!stop.stop_requested()) {
          never_notified_.wait_for(lock, stop, std::chrono::milliseconds{100},
                                   [] { return false; });
          std::ranges::for_each(threads_, reap_if_ended);
        }
      }} {}

void SiblingReaper::watch(pid_t tid) {
  const std::lock_guard lock{mutex_};
  threads_.insert(tid);
}

void SiblingReaper::forget(pid_t tid) {
  const std::lock_guard lock{mutex_};
  threads_.erase(tid);
}

std::unique_ptr<Tracee> Tracee::interrupt(pid_t pid, pid_t tid, SiblingReaper& reaper) {
  if (::ptrace(PTRACE_SEIZE, tid, 0L, long{PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC}) != 0)
    return nullptr;
  ::ptrace(PTRACE_INTERRUPT, tid, 0L, 0L);
  return std::make_unique<Tracee>(pid, tid, reaper);
}

Tracee::Tracee(pid_t pid, pid_t tid, SiblingReaper& reaper)
    : pid_{pid}, tid_{tid}, reaper_{reaper} {
  if (tid != pid) reaper_.watch(tid);
}

Tracee::~Tracee() { reaper_.forget(tid_); }

void Tracee::serve(const std::function<void(const StoppedThread*)>& sample, bool thorough) {
  // Unlike a wait, this still works after the launcher's own wait has taken the news of the stop.
  siginfo_t stop{};
  const bool has_stopped =
      ::ptrace(PTRACE_GETSIGINFO, took_leaders_id_ ? pid_ : tid_, 0L, &stop) == 0;
  const bool is_exec = has_stopped && ptrace_event_of(stop) == PTRACE_EVENT_EXEC;
  if (!has_stopped || (took_leaders_id_ && !is_exec)) {
    if (thorough) look_for_end();
  } else if (is_exec && (took_leaders_id_ || transfer_)) {
    detach(0);
  } else if (transfer_) {
    if (go_on_with_transfer(stop)) return;
    // Without this sample, the next one would take the transfer's time for its own.
    sample(&*stopped_);
    stopped_->return_from_call(transfer_->result());
    detach(held_signal(stop));
  } else {
    stopped_ = StoppedThread::read(tid_);
    sample(stopped_ ? &*stopped_ : nullptr);
    resume(stop);
  }
}

void Tracee::look_for_end() {
  // The end of our own child is for the launcher to collect.
  if (tid_ != pid_ || task_ids_of(pid_).parent != ::getpid()) reap_if_ended(tid_);
  // In doubt it stays attached: a thread that we forgot would stand in its stop for good.
  if (!took_leaders_id_ && is_traced_by_us(tid_).value_or(true)) return;
  if (const auto is_leader = tid_ == pid_ ? false : is_traced_by_us(pid_))
    took_leaders_id_ = is_attached_ = *is_leader;
}

// A stop acts on a system call as a signal does. The kernel restarts most calls by itself, but
// epoll_wait and a few others fail with EINTR, and a transfer returns early.
void Tracee::resume(const siginfo_t& stop) {
  const int signal = held_signal(stop);
  if (!stopped_ || !stopped_->syscall_number() || is_own_interruption(tid_, stop))
    return detach(signal);
  // A close that fails has closed the descriptor all the same.
  if (stopped_->result() == -EINTR && stopped_->syscall_number() != SYS_close)
    stopped_->restart_call();
  transfer_ = ShortTransfer::of(tid_, *stopped_);
  if (!transfer_) return detach(signal);
  stopped_->make_call(transfer_->next_call());
  ::ptrace(PTRACE_SYSCALL, tid_, 0L, long{signal});
}

bool Tracee::go_on_with_transfer(const siginfo_t& stop) {
  bool goes_on = !is_own_interruption(tid_, stop) && !gives_up_;
  if (is_syscall_stop(stop)) {
    is_in_call_ = !is_in_call_;
    const auto returned = is_in_call_ ? std::nullopt : StoppedThread::read(tid_);
    goes_on = is_in_call_ || (returned && transfer_->advance(returned->result()) && goes_on);
    if (goes_on && !is_in_call_) stopped_->make_call(transfer_->next_call());
  }
  if (goes_on) {
    ::ptrace(PTRACE_SYSCALL, tid_, 0L, long{held_signal(stop)});
    if (gives_up_) ::ptrace(PTRACE_INTERRUPT, tid_, 0L, 0L);
  }
  return goes_on;
}

void Tracee::give_up_transfer() {
  gives_up_ = true;
  ::ptrace(PTRACE_INTERRUPT, tid_, 0L, 0L);
}

void Tracee::detach(int signal) {
  // This fails if SIGKILL has woken the thread, which must then still be reaped.
  is_attached_ = ::ptrace(PTRACE_DETACH, took_leaders_id_ ? pid_ : tid_, 0L, long{signal}) != 0;
}

}  // namespace pm
