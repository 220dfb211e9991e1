// How much data each thread reads, so that one level of the memory hierarchy serves it.
#pragma once

#include <optional>
#include <vector>

#include "bench/kernels/site.h"

namespace pm {

struct WorkingSets {
  // For each of the CPUs. Empty if there is a problem.
  std::vector<std::uint64_t> bytes;
  std::optional<Problem> problem;
};

// With a thread on each of `cpus`, which share out the caches that they have in common.
WorkingSets cache_working_sets(const KernelSite& site, const CpuList& cpus, int level);
WorkingSets memory_working_sets(const KernelSite& site, const CpuList& cpus);

}  // namespace pm
