// Where kernels run: the CPUs, their caches, and the memory that can be spared.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/problem.h"
#include "sources/event.h"
#include "sources/machine.h"

namespace pm {

struct KernelSite {
  // "AMD EPYC 9454 (zen4)"
  std::string cpu_name;
  Topology topology;
  // Ascending, and never empty.
  CpuList cpus;
  std::uint64_t spare_bytes = 0;
  Notes notes;

  // Null if the topology has no such cache, or not its size.
  [[nodiscard]] const Cache* data_cache(int cpu, int level) const;
  // One CPU of each kind of core, the fastest kind first.
  [[nodiscard]] CpuList one_of_each_kind() const;
};

// The allowed CPUs, or those of a CPU expression. Throws UsageError.
KernelSite find_site(Machine& machine, const std::optional<std::string>& pin);

Problem unknown_cache(int level);
Problem too_little_memory(std::uint64_t needed_bytes, std::uint64_t spare_bytes);

// Told the share of the work that is done, and what comes next.
using KernelProgress = std::function<void(double, const std::string&)>;

}  // namespace pm
