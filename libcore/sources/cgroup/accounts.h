// Where a cgroup keeps each cgroup:: event, in version 1 and in version 2.
#pragma once

#include <variant>

#include "base/problem.h"
#include "os/cgroup.h"

namespace pm {

enum class CgroupAccount {
  throttled_ns,
  throttled_periods,
  periods,
  cpu_pressure_ns,
  memory_pressure_ns,
  io_pressure_ns,
  memory_bytes
};

// A number in a file of one or more cgroups.
struct CgroupNumber {
  std::vector<std::string> paths;
  // The text before its first occurrence. Empty if the file holds nothing else.
  std::string_view key;
  std::uint64_t factor = 1;
  // Which cgroups it is of, where that is not plain.
  std::string caveat;

  // One for each path. Empty if any cannot be read.
  [[nodiscard]] std::vector<std::uint64_t> read() const;
};

// Throttling has a path for each CPU quota that applies, as a pod's does beside its container's.
std::variant<CgroupNumber, Problem> find_account(const Cgroup& cgroup, CgroupAccount account);

}  // namespace pm
