// Finds a cgroup's folders, from the name that the user gave or from a process in it.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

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
  // In the hierarchies of these controllers, which are of either version; likewise.
  std::string cpu_folder;
  std::string memory_folder;
  std::string cpuacct_folder;
};

// Takes a path as /proc/PID/cgroup shows it, or the folder itself. Throws UsageError.
Cgroup find_cgroup(const std::string& name, const Sysroot& root);
// The cgroup that a process is in; zero is this process. Its folders are empty where unknown.
Cgroup cgroup_of(pid_t pid, const Sysroot& root);

// With those of the cgroups under it.
std::vector<pid_t> processes_in_cgroup(const Cgroup& cgroup);

}  // namespace pm
