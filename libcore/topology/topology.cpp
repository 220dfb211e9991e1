// What pm/topology.h derives from a Topology's data.
#include "topology/topology.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "topology/cpu_domains.h"

namespace pm {

const char* core_kind_name(CoreKind kind) {
  return std::array{"", "performance", "efficiency"}.at(static_cast<std::size_t>(kind));
}

const char* cache_type_name(CacheType type) {
  return std::array{"data", "instruction", "unified"}.at(static_cast<std::size_t>(type));
}

std::string Cache::name() const {
  return fmt::format("L{}{:.1}", level, type == CacheType::unified ? "" : cache_type_name(type));
}

const HardwareThread& Topology::thread(int cpu_number) const {
  const auto found = std::ranges::lower_bound(threads, cpu_number, {}, &HardwareThread::cpu);
  if (found != threads.end() && found->cpu == cpu_number) return *found;
  throw UsageError{fmt::format("CPU {} is offline or does not exist", cpu_number),
                   "the online CPUs are " + format_cpu_list(cpus_of(threads))};
}

std::size_t Topology::socket_count() const { return domains_of(*this, DomainType::socket).size(); }
std::size_t Topology::core_count() const { return count_cores(threads); }

std::vector<CpuDomain> Topology::domains() const {
  std::vector<CpuDomain> all;
  for (const DomainType type : {DomainType::machine, DomainType::socket, DomainType::die,
                                DomainType::cache, DomainType::memory}) {
    std::size_t number = 0;
    for (const Threads& domain : domains_of(*this, type))
      all.push_back({domain_name(type, number++), cpus_of(domain), count_cores(domain)});
  }
  return all;
}

}  // namespace pm
