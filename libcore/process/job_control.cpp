#include "process/job_control.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "process/process.h"

namespace pm {
namespace {

std::atomic<bool> stops_are_deferred{false};
std::atomic<unsigned> times_continued{0};
std::atomic<ReceivedSignal> deferred_stop{ReceivedSignal{}};

// By that very signal, since the shell tells the user which it was.
void stop_by(int signal) {
  const struct sigaction by_default {};
  struct sigaction earlier {};
  const bool changed = ::sigaction(signal, &by_default, &earlier) == 0;
  std::raise(signal);
  if (changed) ::sigaction(signal, &earlier, nullptr);
}

void catch_stop_request(int signal, siginfo_t* info, void* /*context*/) {
  if (signal == SIGCONT) ++times_continued;
  // The SIGCONT of wake_when_needed() is not meant for the command.
  if (signal == SIGCONT && info->si_code == SI_QUEUE) return;
  const int error = errno;
  if (stops_are_deferred || signal == SIGCONT) {
    deferred_stop = {signal, info->si_code == SI_KERNEL};
    ::kill(::getpid(), SIGCHLD);
  } else {
    stop_by(signal);
  }
  errno = error;
}

// `status` is a process's /proc/PID/status. This allocates nothing, as it runs after a fork.
bool has_pending_sigchld(int status) {
  constexpr std::string_view key = "\nShdPnd:";
  std::array<char, 65536> text{};
  if (::pread(status, text.data(), text.size() - 1, 0) <= 0) return false;
  const char* line = std::strstr(text.data(), key.data());
  return line != nullptr &&
         (std::strtoull(line + key.size(), nullptr, 16) >> (SIGCHLD - 1) & 1U) != 0;
}

// A stopped process can wait for nothing, so another one watches on its behalf.
[[noreturn]] void wake_when_needed(pid_t parent, int status, Instant deadline) {
  using namespace std::chrono_literals;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (Duration pause = 1ms; ::getppid() == parent; pause = std::min<Duration>(2 * pause, 100ms)) {
    std::this_thread::sleep_for(pause);
    if (Clock::now() >= deadline || has_pending_sigchld(status)) ::sigqueue(parent, SIGCONT, {});
  }
  ::_exit(0);
}

}  // namespace

StopRequests::StopRequests() {
  struct sigaction action {};
  action.sa_sigaction = catch_stop_request;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER;
  for (const int number : job_control_signals) {
    if (!signal_is_ignored(number) && ::sigaction(number, &action, nullptr) == 0)
      ::sigaddset(&caught_, number);
  }
}

unsigned StopRequests::continuations() { return times_continued; }

StopRequests::~StopRequests() {
  for (const int number : job_control_signals) {
    if (::sigismember(&caught_, number) == 1) std::signal(number, SIG_DFL);
  }
  defer(false);
  grant();
}

void StopRequests::defer(bool deferred) { stops_are_deferred = deferred; }

std::optional<ReceivedSignal> StopRequests::take() {
  const ReceivedSignal request = deferred_stop.exchange({});
  return request.number == 0 ? std::nullopt : std::optional{request};
}

void StopRequests::grant() {
  if (const auto request = take(); request && request->number != SIGCONT) stop_by(request->number);
}

bool under_job_control() {
  // A container's first process cannot stop itself.
  if (::getpid() == 1) return false;
  const bool leads_job = ::getpgrp() == ::getpid() && ::getsid(0) != ::getpid();
  return leads_job || UniqueFd{::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
}

void suspend(int signal, Instant deadline) {
  const UniqueFd status{::open("/proc/self/status", O_RDONLY | O_CLOEXEC)};
  const pid_t self = ::getpid();
  const pid_t waker = fork_unnoticed();
  if (waker == 0) wake_when_needed(self, status.get(), deadline);
  stop_by(signal);
  if (waker > 0 && ::kill(waker, SIGKILL) == 0) wait_for(waker);
}

}  // namespace pm
