// The layout of a machine, as plain data, and the expressions that choose among its CPUs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pm/error.h"

#pragma GCC visibility push(default)
namespace pm {

// A field that is unknown is empty.
struct CpuIdentity {
  std::string name;
  // "AMD", "Intel", "Arm"…
  std::string vendor;
  // As pm-list --cpu takes it: "zen4", "icelakex"…
  std::string microarchitecture;
  // The kernel's flags, such as "avx2" or "sve".
  std::vector<std::string> features;
};

// `uniform` is every core's kind on a machine that is not hybrid.
enum class CoreKind { uniform, performance, efficiency };

// The node of a CPU that no online NUMA node claims.
constexpr int no_node = -1;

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
  // Threads of one socket that share a die have the same number.
  int die = 0;
  // The same for those that share a last-level cache, which can span sockets, or else a socket.
  int last_cache = 0;
};

enum class CacheType { data, instruction, unified };

struct Cache {
  int level = 0;
  CacheType type = CacheType::unified;
  std::optional<std::uint64_t> size_bytes;
  std::optional<std::uint64_t> line_bytes;
  std::optional<std::uint64_t> ways;
  std::vector<int> cpus;

  // "L1d" or "L3".
  [[nodiscard]] std::string name() const;
};

struct MemoryNode {
  int node = 0;
  std::optional<std::uint64_t> memory_bytes;
  // "HBM" or "NVM", say. Often empty.
  std::string kind;
  // Whether this process may allocate there.
  bool allowed = true;
  // Empty for a node that is only memory, which can still be near some CPUs.
  std::vector<int> cpus;
  std::vector<int> near_cpus;
  // Relative latency to each of Topology::nodes, where 10 is local. Empty if unknown.
  std::vector<std::uint64_t> distances;
};

// A part of the machine that a CPU expression can name.
struct CpuDomain {
  // "N" (all), "S0" (socket), "D0" (die), "C0" (last-level cache) or "M0" (NUMA node).
  std::string name;
  // By socket, then core, with those that this process may not use.
  std::vector<int> cpus;
  std::size_t core_count = 0;
};

struct Topology {
  // Every online CPU, by ascending number.
  std::vector<HardwareThread> threads;
  // Nothing if the machine's description does not say.
  std::optional<std::vector<int>> offline;
  // By level, then type, then position in the machine.
  std::vector<Cache> caches;
  // By ascending number.
  std::vector<MemoryNode> nodes;
  CpuIdentity cpu;
  // The file or variable that described the machine. Empty for the machine that runs this.
  std::string origin;

  // Throws UsageError unless that CPU is online.
  [[nodiscard]] const HardwareThread& thread(int cpu_number) const;
  [[nodiscard]] std::size_t socket_count() const;
  [[nodiscard]] std::size_t core_count() const;
  [[nodiscard]] std::vector<CpuDomain> domains() const;
};

// The words of pm-topology --json. That for CoreKind::uniform is empty.
const char* core_kind_name(CoreKind kind);
const char* cache_type_name(CacheType type);

// This machine, as pm-topology shows it; or one in a file from `lstopo FILE.xml`, where "-" is
// standard input. Both throw Error.
Topology load_topology();
Topology load_topology_xml(const std::string& path);

enum class CpuUse {
  // Every CPU must be allowed. One named twice is kept twice, and so gets two threads.
  run,
  // As `run`, but a CPU given by number need only be online. Like taskset, it can then leave this
  // process's affinity, and only the cpuset limits it.
  move,
  // A CPU given by number need only be online. One named twice is kept once, and so counted once.
  observe,
};

// The CPUs of an expression such as "0-3,8" or "S0:0-3@S1:0-3", in its order; never none. Both
// throw UsageError. The first calls load_topology() only if CPU numbers are not all that it needs.
std::vector<int> select_cpus(std::string_view expression, CpuUse use = CpuUse::observe);
std::vector<int> select_cpus(std::string_view expression, const Topology& topology,
                             CpuUse use = CpuUse::observe);

// Lets the calling thread run only on the CPUs of an expression. Throws Error.
void pin_thread(std::string_view expression);

// The rate of reference cycles. On x86 the first call times the time-stamp counter, for half a
// millisecond. Elsewhere it is cpufreq's base or highest frequency, or nothing without cpufreq.
std::optional<double> nominal_clock_hz();

}  // namespace pm
#pragma GCC visibility pop
