// Takes the signals that would end a measurement, so that its report is always complete.
#pragma once

#include <array>
#include <csignal>
#include <optional>

#include "os/unique_fd.h"

namespace pm {

// Those that ask a program to end.
inline constexpr std::array stopping_signals{SIGINT,  SIGTERM, SIGHUP, SIGQUIT,
                                             SIGUSR1, SIGUSR2, SIGALRM};

// Aligned, so that a signal handler can store one atomically.
struct alignas(8) ReceivedSignal {
  int number = 0;
  // Sent by the kernel, as for Ctrl-C, and not by a process.
  bool from_terminal = false;
};

// Blocks SIGCHLD and the stopping signals, and hands them over as values.
class SignalQueue {
 public:
  SignalQueue();
  SignalQueue(const SignalQueue&) = delete;
  SignalQueue& operator=(const SignalQueue&) = delete;
  ~SignalQueue();

  // Readable while a signal waits.
  [[nodiscard]] int fd() const { return fd_.get(); }
  // Does not wait.
  std::optional<ReceivedSignal> next();

  [[nodiscard]] const sigset_t& original_mask() const { return original_mask_; }
  [[nodiscard]] bool sigchld_was_ignored() const { return original_sigchld_.sa_handler == SIG_IGN; }

 private:
  sigset_t taken_{};
  sigset_t original_mask_{};
  struct sigaction original_sigchld_ {};
  UniqueFd fd_;
};

// Takes one pending instance of a blocked signal, waiting for it if asked.
bool take_signal(int number, long wait_ns = 0);

bool signal_is_ignored(int number);

}  // namespace pm
