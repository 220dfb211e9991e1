// Launches a command and follows it to its end, passing signals on. Every tool that runs a command
// does so here.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "os/cpu_list.h"
#include "os/descriptors.h"
#include "process/child.h"
#include "process/event_loop.h"
#include "process/exit_clock.h"
#include "process/group_signal_detector.h"
#include "process/job_control.h"
#include "process/pinning.h"
#include "process/process.h"
#include "process/signals.h"

namespace pm {

// What a tool changes about its own process while it runs workloads. Commands get the originals.
// It should live until the report is written, so that no signal cuts that short.
struct ToolState {
  RaisedFileLimit file_limit;
  SignalQueue signals;
};

struct WorkloadSpec {
  // Without a command, the workload lasts until the processes end, a signal comes or time is up.
  std::vector<std::string> command;
  std::span<const ProcessWatch> processes;

  // NAME=VALUE entries to set in the command's environment.
  std::vector<std::string> variables;
  // The CPUs to keep it on, with its OpenMP threads one to a CPU. Empty for any.
  CpuList pin;
  Streams streams;
  Spawner* spawner = nullptr;
};

class Workload {
 public:
  // Holds the command just before its exec, so that events can be attached to it.
  Workload(ToolState& tool, const WorkloadSpec& spec);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  // Null without a command.
  [[nodiscard]] Child* child() { return child_ ? &*child_ : nullptr; }
  // For the caller's own descriptors and timers, which are served while it waits here.
  [[nodiscard]] EventLoop& loop() { return loop_; }

  // Calls `handler` when a child, or a thread that the caller traces, has stopped or ended.
  void on_child_change(std::function<void()> handler) { child_handler_ = std::move(handler); }

  // Gives the time of the exec. Throws LaunchError.
  Instant start();
  // At that time the command gets SIGTERM; without one, the workload is over.
  void set_time_limit(Instant limit) { time_limit_ = limit; }
  // For a caller that can be held up as the command ends: a thread notes the time for it.
  void record_exit_time() { exit_clock_.emplace(child_->pid()); }

  // Returns at the deadline, or earlier once the workload is over.
  void wait_until(Instant deadline);
  void wait() { wait_until(Instant::max()); }

  [[nodiscard]] bool over() const { return over_; }
  // Whether a signal asked the tool to end.
  [[nodiscard]] bool interrupted() const { return interrupted_; }
  [[nodiscard]] bool timed_out() const { return timed_out_; }
  // Whether the time limit's SIGTERM missed some of the command's processes.
  [[nodiscard]] bool left_survivors() const { return left_survivors_; }
  // Whether the ended command left processes running.
  [[nodiscard]] bool left_processes() const { return child_ && child_->left_processes(); }
  // For the report, if `pin` may have confined some of the command's threads to one CPU.
  [[nodiscard]] const std::optional<std::string>& pin_warning() const { return pinning_.warning; }
  // As a shell gives it. Zero without a command.
  [[nodiscard]] int exit_code() const { return child_ ? child_->exit_code().value_or(0) : 0; }
  // Instant::max() unless it was recorded.
  [[nodiscard]] Instant exit_time() const {
    return exit_clock_ ? exit_clock_->ended_at() : Instant::max();
  }

 private:
  void follow_processes();
  void time_out();
  void reap();
  void follow_job_control(const std::optional<ReceivedSignal>& request);
  void stop_with_command();
  void handle(const ReceivedSignal& signal);
  [[nodiscard]] bool reached_command(const ReceivedSignal& signal);

  SignalQueue& signals_;
  std::span<const ProcessWatch> processes_;
  OpenMpBinding pinning_;
  std::optional<Child> child_;
  std::optional<StopRequests> stop_requests_;
  std::optional<ExitClock> exit_clock_;
  std::optional<GroupSignalDetector> detector_;
  EventLoop loop_;
  std::function<void()> child_handler_;
  Instant time_limit_ = Instant::max();
  // When this process is to stop, because the command has.
  Instant stop_time_ = Instant::max();
  bool stop_requested_ = false;
  bool over_ = false;
  bool interrupted_ = false;
  bool timed_out_ = false;
  bool left_survivors_ = false;
};

}  // namespace pm
