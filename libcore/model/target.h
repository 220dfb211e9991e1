// What is measured, and how finely.
#pragma once

#include <sys/types.h>

#include <array>

#include "os/cgroup.h"
#include "os/cpu_list.h"

namespace pm {

class Arena;
class Child;

enum class TargetKind { command, process, cpus, cgroup };

// Workers, codelets and devices come with their events, so --per does not offer those. Ranks and
// hosts come of merging saved results.
enum class Dimension { none, thread, cpu, core, socket, node, worker, codelet, device, rank, host };
inline constexpr std::array dimension_names{"",       "thread",  "cpu",    "core", "socket", "node",
                                            "worker", "codelet", "device", "rank", "host"};

inline const char* name_of(Dimension split) {
  return dimension_names.at(static_cast<std::size_t>(split));
}

// The default is a command in this very process, which is how availability is probed.
struct Target {
  TargetKind kind = TargetKind::command;
  pid_t pid = 0;
  // The CPUs to count on. Set for CPUs and cgroups, and for every split.
  CpuList cpus;
  // Every CPU on the sockets of `cpus`, if that is not the whole machine.
  CpuList socket_cpus;
  Cgroup cgroup;
  // The launched command, whether or not it is what is measured.
  Child* child = nullptr;
  // Where the command's programs, or this very process, keep their counters.
  const Arena* arena = nullptr;
  Dimension split = Dimension::none;
  // Whether counting starts some time after the exec.
  bool delayed = false;
  bool has_intervals = false;
  // Whether nothing is to be kept of a thread once an interval has had its last counts.
  bool forgets_ended_threads = false;

  [[nodiscard]] bool follows_tasks() const {
    return kind == TargetKind::command || kind == TargetKind::process;
  }
  [[nodiscard]] bool split_by_place() const {
    return split != Dimension::none && split != Dimension::thread;
  }
};

}  // namespace pm
