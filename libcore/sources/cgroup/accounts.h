// Where a cgroup keeps each cgroup:: event, in version 1 and in version 2.
#pragma once

#include <optional>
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

// A number in one of a cgroup's files.
struct CgroupNumber {
  std::string path;
  // The text before its first occurrence. Empty if the file holds nothing else.
  std::string_view key;
  std::uint64_t factor = 1;
  // Which cgroup it is of, where that is not plain.
  std::string caveat;

  [[nodiscard]] std::optional<std::uint64_t> read() const;
};

// Throttling is that of the tightest CPU quota that applies, which can be an ancestor's.
std::variant<CgroupNumber, Problem> find_account(const Cgroup& cgroup, CgroupAccount account);

}  // namespace pm
