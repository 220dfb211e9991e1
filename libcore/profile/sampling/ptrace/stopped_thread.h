// The registers of a thread in a ptrace stop, and the system call that it was in, on x86-64 and
// arm64.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "symbols/registers.h"

namespace pm {

struct SystemCall {
  long number = 0;
  std::array<std::uint64_t, 6> arguments{};
};

class StoppedThread {
 public:
#if defined(__x86_64__)
  static constexpr bool can_repeat_calls = true;
#else
  static constexpr bool can_repeat_calls = false;
#endif

  // Nothing if the thread is gone, or runs 32-bit code.
  static std::optional<StoppedThread> read(pid_t tid);

  [[nodiscard]] Registers registers() const;
  // The call that the thread is returning from, or that the kernel is about to restart.
  [[nodiscard]] std::optional<long> syscall_number() const;
  // What that call gave; zero if the kernel restarts it.
  [[nodiscard]] std::int64_t result() const;
  // The same call with its arguments. Nothing if they cannot be known for sure.
  [[nodiscard]] std::optional<SystemCall> call() const;

  // Each of these sets the thread's registers to those that were read, with one change.
  // The call that failed with EINTR starts again, unless a signal's handler is about to run.
  void restart_call() const;
  void make_call(const SystemCall& call) const;
  void return_from_call(std::int64_t result) const;

 private:
  explicit StoppedThread(pid_t tid) : tid_{tid} {}
  void write(user_regs_struct registers) const;

  pid_t tid_;
  user_regs_struct raw_{};
};

}  // namespace pm
