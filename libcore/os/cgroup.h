// Finds a cgroup's folders from the name that the user gave.
#pragma once

#include <string>

#include "os/sysroot.h"

namespace pm {

struct Cgroup {
  std::string name;
  // In the hierarchy that perf_event belongs to; empty if the cgroup is not there.
  std::string perf_folder;
  // In the version 2 hierarchy; likewise.
  std::string unified_folder;
  // Whether it is the top of the machine's hierarchy, and so holds the idle threads.
  bool is_root = false;
};

// Takes a path as /proc/PID/cgroup shows it, or the folder itself. Throws UsageError.
Cgroup find_cgroup(const std::string& name, const Sysroot& root);

}  // namespace pm
