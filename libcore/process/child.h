// A command held just before exec, so that counters can be attached to it first.
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "os/clock.h"
#include "os/mapping.h"
#include "os/unique_fd.h"
#include "pm/error.h"
#include "process/spawner.h"
#include "process/streams.h"
#include "process/tracer.h"
#include "process/usage.h"

namespace pm {

// The command never ran.
class LaunchError : public Error {
 public:
  LaunchError(const std::string& message, std::string remedy, int exit_code)
      : Error{message, std::move(remedy)}, exit_code_{exit_code} {}

  // What a shell would give: 126, 127 or 128+N.
  [[nodiscard]] int exit_code() const { return exit_code_; }

 private:
  int exit_code_;
};

struct Launch {
  std::vector<std::string> argv;
  // NAME=VALUE entries; empty for this process's own.
  std::vector<std::string> environment;
  // What this process was started with, and has changed since.
  sigset_t signal_mask{};
  bool ignores_sigchld = false;
  rlimit open_files{};
  Streams streams;
  // Without one, this process forks.
  Spawner* spawner = nullptr;
};

class Child {
 public:
  explicit Child(Launch launch);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // A command that was never released never runs, and one that still runs is killed.
  ~Child();

  // The held process until release(), then the command.
  [[nodiscard]] pid_t pid() const { return pid_; }

  // Call before release(). False if ptrace is denied. The first call that succeeds sets the stops.
  bool trace(Tracer::Stops stops);
  // Whether the command's file is setuid or the like, which would have no effect under ptrace.
  [[nodiscard]] bool gains_privileges() const;
  // Without a tracer, it hears only of the end of the command, and of the orphans that come to us.
  void add_listener(ThreadListener& listener) { listeners_.push_back(&listener); }
  // Call before release(). The held process then starts the command as our child, and ends. The
  // command's first thread then inherits its counters like every other thread, and so leaves its
  // own counts when it ends.
  void start_through_helper();
  // Call before release(), for queued_before_exec_ns().
  void note_queue_at_exec() { launch_state().reads_schedstat = true; }

  // Gives the time of the exec, once it has succeeded. Throws LaunchError.
  Instant release();

  // Collects every process that has ended, without waiting. Throws if it cannot tell which have.
  void reap();
  // As a shell gives it; nothing while the command runs.
  [[nodiscard]] std::optional<int> exit_code() const { return exit_code_; }
  // The signal that has stopped the command until a SIGCONT, if one has. Call reap() first.
  // With `or_descendant`, any traced process will do: its parent may be waiting for it in vfork().
  [[nodiscard]] std::optional<int> stop_signal(bool or_descendant) const;
  // Call before reap(), once the command has been sent a SIGCONT or is about to be.
  void expect_to_continue() {
    if (tracer_) tracer_->forget_stops();
  }
  void let_listeners_prepare() const {
    for (ThreadListener* listener : listeners_) listener->prepare();
  }
  // See Tracer::may_want_another_cpu().
  [[nodiscard]] bool may_want_another_cpu() const {
    return tracer_ && tracer_->may_want_another_cpu();
  }
  // Whether the ended command left processes running.
  [[nodiscard]] bool left_processes() const { return exit_code_ && more_children_; }

  // Whether the usage of descendants that outlive their parents comes to us.
  [[nodiscard]] bool adopts_orphans() const { return adopts_orphans_; }

  struct Processes {
    // Parents come first.
    std::vector<pid_t> pids;
    bool complete = true;
  };
  // Our children: the command, and the orphans that have come to us.
  [[nodiscard]] Processes own_processes() const;
  // The command and its descendants.
  [[nodiscard]] Processes live_processes() const;

  // Signals the command and all its descendants, and wakes those that are stopped. False if some
  // could not be found or signalled.
  [[nodiscard]] bool signal_all(int signal) const;

  // Of all the command's processes since exec, ended or not.
  [[nodiscard]] Usage usage(Accounts wanted, ReapedFaults* reaped = nullptr) const;
  // These three hold once the command has been released.
  [[nodiscard]] Usage usage_before_exec() const { return Usage{launch_state().before_exec}; }
  [[nodiscard]] Instant exec_time() const;
  // How long it had waited for a CPU by then.
  [[nodiscard]] std::uint64_t queued_before_exec_ns() const;
  // A peak up to this size may be that of the process before its exec.
  [[nodiscard]] std::uint64_t rss_floor_bytes() const;

  // Leaves one of our other children out of usage().
  void disown(pid_t pid) { unrelated_.push_back(pid); }

 private:
  // Shared with the new process until its exec.
  struct LaunchState {
    bool through_helper = false;
    bool reads_schedstat = false;
    bool released = false;
    pid_t command = 0;
    int error = 0;
    timespec exec_time{};
    rusage before_exec{};
    std::array<char, 64> schedstat{};
  };
  [[nodiscard]] LaunchState& launch_state() const { return *state_; }
  void end_now();
  bool collect(pid_t wanted, bool is_own_child);
  pid_t announce_next_end();
  [[nodiscard]] bool has_own_children() const;
  struct ExecPlan;

  Launch launch_;
  Mapping shared_;
  LaunchState* state_ = nullptr;
  UniqueFd gate_;
  pid_t pid_ = -1;
  // Our children, and their descendants, that do not belong to the command.
  std::vector<pid_t> unrelated_;
  bool adopts_orphans_ = false;
  bool more_children_ = false;
  ThreadListeners listeners_;
  std::optional<Tracer> tracer_;
  std::optional<int> exit_code_;
  Usage reaped_{rusage{}};
};

}  // namespace pm
