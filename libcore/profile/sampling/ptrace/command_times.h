// Checks the ptrace sampler's samples against the kernel's own account of a command's CPU time.
#pragma once

#include "process/usage.h"
#include "profile/profile.h"

namespace pm {

class CommandTimes {
 public:
  // Before the command has ended.
  CommandTimes();

  void add_sample(std::uint64_t running_ns, bool in_syscall) {
    sampled_ns_ += running_ns;
    in_syscalls_ns_ += in_syscall ? running_ns : 0;
  }
  // Once the command has been waited for. Sets `counted`, and remarks on a skew towards the kernel.
  void check(Profile& profile) const;

 private:
  Usage before_;
  std::uint64_t sampled_ns_ = 0;
  std::uint64_t in_syscalls_ns_ = 0;
};

}  // namespace pm
