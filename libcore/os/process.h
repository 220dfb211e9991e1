// Live processes, as the real /proc shows them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "os/unique_fd.h"

namespace pm {

// Like fork(), but the child raises no SIGCHLD, and only a wait with __WALL finds it.
pid_t fork_unnoticed();

// Ascending. Empty if the process is gone.
std::vector<pid_t> threads_of(pid_t pid);
// Nothing if the process is gone or the kernel does not list children.
std::optional<std::vector<pid_t>> children_of(pid_t pid);
std::string thread_name(pid_t pid, pid_t thread);

// Zeros if the thread is gone.
struct Kin {
  pid_t process = 0;
  pid_t parent = 0;
};
Kin kin_of(pid_t thread);

// Watches for the end of a process that is not our child.
class ProcessWatch {
 public:
  // Throws UsageError unless `pid` is a running process.
  explicit ProcessWatch(pid_t pid);

  // Readable once it has ended. Negative where pidfd_open is missing; then ask ended() now and
  // then.
  [[nodiscard]] int fd() const { return pidfd_.get(); }
  [[nodiscard]] bool ended() const;

 private:
  pid_t pid_;
  UniqueFd pidfd_;
};

}  // namespace pm
