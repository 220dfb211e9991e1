// The layout of a machine, as plain data.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "os/cpu_list.h"
#include "os/sysroot.h"
#include "topology/cpu_identity.h"

namespace pm {

// `uniform` is every core's kind on a machine that is not hybrid.
enum class CoreKind { uniform, performance, efficiency };

// The node of a CPU that no online NUMA node claims.
inline constexpr int no_node = -1;

struct HardwareThread {
  int cpu = 0;
  // Unique in the machine. A thread that belongs to no core is a core of its own.
  int core = 0;
  // The kernel's numbers, which can be sparse. A machine without packages has the one socket 0.
  int socket = 0;
  int node = 0;
  // Whether this process may run there.
  bool allowed = true;
  CoreKind kind = CoreKind::uniform;
  // Threads of one socket that share a die, or a last-level cache, have the same number.
  int die = 0;
  int last_cache = 0;
};

enum class CacheType { data, instruction, unified };

struct Cache {
  int level = 0;
  CacheType type = CacheType::unified;
  std::optional<std::uint64_t> size_bytes;
  std::optional<std::uint64_t> line_bytes;
  std::optional<std::uint64_t> ways;
  CpuList cpus;
};

struct MemoryNode {
  int node = 0;
  std::optional<std::uint64_t> memory_bytes;
  // "HBM" or "NVM", say. Often empty.
  std::string kind;
  // Whether this process may allocate there.
  bool allowed = true;
  // Empty for a node that is only memory, which can still be near some CPUs.
  CpuList cpus;
  CpuList near_cpus;
  // Relative latency to each of Topology::nodes, where 10 is local. Empty if unknown.
  std::vector<std::uint64_t> distances;
};

struct Topology {
  // Every online CPU, by ascending number.
  std::vector<HardwareThread> threads;
  // Nothing if the description does not say.
  std::optional<CpuList> offline;
  // By level, then type, then position in the machine.
  std::vector<Cache> caches;
  // By ascending number.
  std::vector<MemoryNode> nodes;
  CpuIdentity cpu;
  // The file or variable that described the machine. Empty for the machine that runs this.
  std::string origin;

  // `cpu_number` must be online.
  [[nodiscard]] const HardwareThread& thread(int cpu_number) const {
    return *std::ranges::lower_bound(threads, cpu_number, {}, &HardwareThread::cpu);
  }
};

// This machine, or the one that the first of these describes: a root that is not the real one,
// HWLOC_FSROOT, HWLOC_CPUID_PATH, HWLOC_SYNTHETIC, HWLOC_XMLFILE. Throws if that one is unusable.
// The environment is replaced during the call, so no other thread may use it meanwhile.
Topology load_topology(const Sysroot& root);

// The machine in a file from `lstopo FILE.xml`; "-" is standard input.
Topology load_topology_xml(const std::string& path);

}  // namespace pm
