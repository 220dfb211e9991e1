#include "process/signals.h"

#include <sys/signalfd.h>

#include <cerrno>
#include <vector>

#include "base/text.h"
#include "pm/error.h"

namespace pm {

SignalQueue::SignalQueue() {
  sigset_t signals{};
  ::sigaddset(&signals, SIGCHLD);
  for (const int number : stopping_signals) ::sigaddset(&signals, number);
  taken_ = signals;
  fd_ = UniqueFd{::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)};
  if (!fd_) {
    throw Error{fmt::format("cannot watch for signals: {}", error_text(errno)),
                "check the limit on open files (ulimit -Hn)"};
  }
  // With these two blocked, a failed write is an error to report and leaves no orphan.
  ::sigaddset(&signals, SIGPIPE);
  ::sigaddset(&signals, SIGXFSZ);
  // An ignored SIGCHLD would make the kernel discard the command's exit status.
  const struct sigaction by_default {};
  if (::sigprocmask(SIG_BLOCK, &signals, &original_mask_) != 0 ||
      ::sigaction(SIGCHLD, &by_default, &original_sigchld_) != 0)
    throw Error{fmt::format("cannot watch for signals: {}", error_text(errno))};
}

SignalQueue::~SignalQueue() {
  // What came too late to matter must not end the process when the mask is lifted. A handler, as
  // between the runs of a series, still gets its signal.
  std::vector<int> handled;
  while (const auto signal = next()) {
    struct sigaction action {};
    ::sigaction(signal->number, nullptr, &action);
    if (action.sa_handler != SIG_DFL) handled.push_back(signal->number);
  }
  for (const int number : handled) ::raise(number);
  take_signal(SIGPIPE);
  take_signal(SIGXFSZ);
  ::sigaction(SIGCHLD, &original_sigchld_, nullptr);
  ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

std::optional<ReceivedSignal> SignalQueue::next() {
  // Unlike a read of the descriptor, this cannot fail while a signal waits.
  siginfo_t info{};
  const timespec no_time{};
  if (TEMP_FAILURE_RETRY(::sigtimedwait(&taken_, &info, &no_time)) <= 0) return std::nullopt;
  return ReceivedSignal{info.si_signo, info.si_code == SI_KERNEL};
}

bool take_signal(int number, long wait_ns) {
  sigset_t one{};
  ::sigaddset(&one, number);
  const timespec wait{.tv_sec = 0, .tv_nsec = wait_ns};
  return TEMP_FAILURE_RETRY(::sigtimedwait(&one, nullptr, &wait)) == number;
}

bool signal_is_ignored(int number) {
  struct sigaction action {};
  return ::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace pm
