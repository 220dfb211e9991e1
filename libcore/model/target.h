// What is measured, and how finely.
#pragma once

#include <sys/types.h>

#include "model/dimension.h"
#include "os/cgroup.h"
#include "os/cpu_list.h"

namespace pm {

class Arena;
class Cachegrind;
class Child;

enum class TargetKind { command, process, cpus, cgroup };

// The default is a command in this very process, which is how availability is probed.
struct Target {
  TargetKind kind = TargetKind::command;
  pid_t pid = 0;
  // With several processes, all of them; `pid` is the first.
  std::vector<pid_t> pids;
  // Whether the descendants that they already have are measured too.
  bool tree = false;
  // Whether perf events follow a process's new threads, but not its new children.
  bool leaves_out_children = false;
  // The CPUs to count on. Set for CPUs and cgroups, and for every split.
  CpuList cpus;
  // Whether those are all that were online, so that a CPU that comes online belongs to them.
  bool has_all_cpus = false;
  // Every CPU on the sockets of `cpus`, if that is not the whole machine.
  CpuList socket_cpus;
  Cgroup cgroup;
  // The launched command, whether or not it is what is measured.
  Child* child = nullptr;
  // Where the command's programs, or this very process, keep their counters.
  const Arena* arena = nullptr;
  // Set if the command runs under Valgrind.
  const Cachegrind* cachegrind = nullptr;
  Dimension split = Dimension::none;
  // Whether counting starts some time after the exec.
  bool delayed = false;
  bool has_intervals = false;
  // Whether a tool of pm counts, which calls Meter::watch(), and not the library in a program.
  bool has_event_loop = false;
  // Whether nothing is to be kept of a thread once an interval has had its last counts.
  bool forgets_ended_threads = false;
  // Whether ptrace holds each thread of the command at its birth and at its exit.
  bool traces_exits = false;

  [[nodiscard]] std::vector<pid_t> processes() const {
    return pids.empty() ? std::vector{pid} : pids;
  }
  [[nodiscard]] bool follows_tasks() const {
    return kind == TargetKind::command || kind == TargetKind::process;
  }
  [[nodiscard]] bool split_by_place() const { return dimension_info(split).is_hardware; }
  [[nodiscard]] bool split_by_threads() const { return dimension_info(split).follows_threads(); }
  // Whether process accounting is kept task by task. It then also gives the events that it shares
  // with perf_event, whose counters would cost more, or could not be split.
  [[nodiscard]] bool counts_by_task() const {
    return traces_exits || split == Dimension::process ||
           (kind == TargetKind::cgroup && split_by_threads());
  }
};

}  // namespace pm
