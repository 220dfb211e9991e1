#include "bench/roofline/plan.h"

#include <algorithm>

#include "base/text.h"
#include "bench/kernels/kernels.h"
#include "bench/kernels/memory.h"

namespace pm {
namespace {

// Zero if the cache is unknown. `cpus` ascend.
std::uint64_t share_of_cache(const KernelSite& site, const CpuList& cpus, int cpu, int level) {
  const Cache* cache = site.data_cache(cpu, level);
  if (cache == nullptr) return 0;
  const auto sharers = std::ranges::count_if(
      cache->cpus, [&](int other) { return std::ranges::binary_search(cpus, other); });
  return *cache->size_bytes / static_cast<std::uint64_t>(sharers);
}

std::uint64_t in_read_blocks(std::uint64_t bytes) {
  return std::max<std::uint64_t>(1, bytes / read_block_bytes) * read_block_bytes;
}

}  // namespace

WorkingSets cache_working_sets(const KernelSite& site, const CpuList& cpus, int level) {
  WorkingSets sets;
  std::uint64_t total = 0;
  for (const int cpu : cpus) {
    const std::uint64_t share = share_of_cache(site, cpus, cpu, level);
    if (level == 1) {
      // No 64-bit CPU has less than 16 KiB.
      sets.bytes.push_back(in_read_blocks(share > 0 ? share / 2 : 8 * kibibyte));
      continue;
    }
    const std::uint64_t inner = share_of_cache(site, cpus, cpu, level - 1);
    if (share == 0 || inner == 0) return {.problem = unknown_cache(share == 0 ? level : level - 1)};
    // A cache that is not much larger than the one before it holds only what that one evicts, so
    // their sizes add up.
    const std::uint64_t fitting = share >= 4 * inner ? share / 2 : inner + share / 2;
    if (5 * fitting < 7 * inner) {
      return {.problem =
                  Problem{fmt::format("each thread's share of L{} is too small to tell it from L{}",
                                      level, level - 1),
                          "choose fewer CPUs with --pin"}};
    }
    total += sets.bytes.emplace_back(in_read_blocks(std::min(8 * inner, fitting)));
  }
  if (total > site.spare_bytes) return {.problem = too_little_memory(total, site.spare_bytes)};
  return sets;
}

WorkingSets memory_working_sets(const KernelSite& site, const CpuList& cpus) {
  // Equal parts, each sized for the thread with the most cache.
  std::uint64_t most = 0;
  for (const int cpu : cpus) {
    std::uint64_t own = 0;
    for (const int level : {1, 2, 3, 4}) own += share_of_cache(site, cpus, cpu, level);
    most = std::max(most, own);
  }
  // The floors are for caches that the topology does not show.
  const std::uint64_t cached = std::max(most * cpus.size(), 32 * mebibyte);
  if (site.spare_bytes < 4 * cached)
    return {.problem = too_little_memory(4 * cached, site.spare_bytes)};
  const std::uint64_t total = std::min(std::max(8 * cached, 512 * mebibyte), site.spare_bytes);
  return {std::vector(cpus.size(), in_read_blocks(total / cpus.size()))};
}

}  // namespace pm
