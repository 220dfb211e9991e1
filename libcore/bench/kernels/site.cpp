#include "bench/kernels/site.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "bench/kernels/memory.h"
#include "pm/error.h"
#include "topology/allowed_cpus.h"
#include "topology/cpu_expression.h"

namespace pm {

const Cache* KernelSite::data_cache(int cpu, int level) const {
  for (const Cache& cache : topology.caches) {
    if (cache.level == level && cache.type != CacheType::instruction &&
        cache.size_bytes.value_or(0) > 0 && std::ranges::count(cache.cpus, cpu) > 0)
      return &cache;
  }
  return nullptr;
}

CpuList KernelSite::one_of_each_kind() const {
  // The last of each, since the first CPU tends to take the interrupts.
  std::map<CoreKind, int> last;
  for (const int cpu : cpus) last[topology.thread(cpu).kind] = cpu;
  CpuList chosen;
  for (const auto& [kind, cpu] : last) chosen.push_back(cpu);
  return chosen;
}

KernelSite find_site(Machine& machine, const std::optional<std::string>& pin) {
  KernelSite site{.cpu_name = machine.cpu().name,
                  .spare_bytes = spare_memory_bytes(machine.root())};
  if (const auto& known = machine.cpu().microarchitecture; !known.empty())
    site.cpu_name += " (" + known + ")";
  // Whatever describes the machine, the kernels run on the real one.
  const CpuList allowed = allowed_cpus(Sysroot{}).value_or(CpuList{});
  try {
    site.topology = machine.topology();
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    site.notes.emplace_back(fmt::format("The caches and kinds of core are unknown: {}.",
                                        Problem{error.what(), error.remedy()}.text()));
    for (const int cpu : allowed) site.topology.threads.push_back({.cpu = cpu, .core = cpu});
  }
  const std::string& origin = site.topology.origin;
  if (!origin.empty())
    site.notes.emplace_back(fmt::format("The CPUs and cache sizes are taken from {}.", origin));

  const CpuList named = pin ? select_cpus(*pin, site.topology, CpuUse::run) : CpuList{};
  for (const HardwareThread& thread : site.topology.threads) {
    if (thread.allowed && std::ranges::binary_search(allowed, thread.cpu) &&
        (!pin || std::ranges::count(named, thread.cpu) > 0))
      site.cpus.push_back(thread.cpu);
  }
  if (site.cpus.empty()) {
    throw UsageError{fmt::format("this process may run on none of those CPUs of {}",
                                 origin.empty() ? "this machine" : origin),
                     "it may run on " + format_cpu_list(allowed)};
  }
  return site;
}

Problem unknown_cache(int level) {
  return {fmt::format("the topology shows no L{} cache, or not its size", level)};
}

Problem too_little_memory(std::uint64_t needed_bytes, std::uint64_t spare_bytes) {
  return {fmt::format("outgrowing the caches takes {} MiB, and only {} MiB can be spared",
                      needed_bytes / mebibyte, spare_bytes / mebibyte),
          "free some memory, or raise this job's limit"};
}

}  // namespace pm
