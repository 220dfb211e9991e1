// Reads a cgroup's accounts again and again, so that their differences hold.
#pragma once

#include <utility>

#include "sources/proc/late_ticks.h"

namespace pm {

class CgroupReader {
 public:
  Usage read(const Cgroup& cgroup, Accounts wanted) {
    Usage usage = cgroup_usage(cgroup, wanted);
    // A write to cpuacct.usage resets it, and a cgroup that is made anew starts from zero.
    const auto now_ns = usage[Account::cpu_ns];
    if (now_ns && *now_ns < std::exchange(cpu_ns_, *now_ns)) usage = {};
    // In version 1, user or system time can fall by a tick.
    times_.hold_back(usage);
    return usage;
  }

 private:
  std::uint64_t cpu_ns_ = 0;
  LateTicks times_;
};

}  // namespace pm
