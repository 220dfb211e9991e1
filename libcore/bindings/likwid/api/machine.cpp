// LIKWID's calls for topology, pinning and timers.
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <thread>

#include "call.h"
#include "pm/topology.h"

namespace pm::likwid {
namespace {

// The structures of likwid.h, and what they point to.
struct DescribedMachine {
  DescribedMachine() {
    for (const std::string& feature : topology.cpu.features) features += feature + " ";
    CpuIdentity& cpu = topology.cpu;
    info = {cpu.name.data(),
            cpu.name.data(),
            cpu.microarchitecture.data(),
            features.data(),
            cpu.vendor == "Intel" ? 1 : 0,
            static_cast<std::uint64_t>(nominal_clock_hz().value_or(0))};
    add_threads();
    add_caches();
  }

  void add_threads() {
    std::map<int, std::uint32_t> threads_of_core;
    std::set<std::pair<int, int>> dies;
    for (const HardwareThread& each : topology.threads) {
      const auto number = [](int value) { return static_cast<std::uint32_t>(value); };
      threads.push_back({number(each.cpu), threads_of_core[each.core]++, number(each.core),
                         number(each.die), number(each.socket), each.allowed ? 1U : 0U});
      dies.emplace(each.socket, each.die);
      layout.activeHWThreads += threads.back().inCpuSet;
      layout.numThreadsPerCore = std::max(layout.numThreadsPerCore, threads_of_core[each.core]);
    }
    layout.numHWThreads = threads.size();
    layout.numSockets = topology.socket_count();
    layout.numDies = dies.size();
    layout.numCoresPerSocket = topology.core_count() / topology.socket_count();
    layout.threadPool = threads.data();
  }

  void add_caches() {
    for (const Cache& cache : topology.caches) {
      if (cache.type == CacheType::instruction ||
          std::ranges::count(cache.cpus, topology.threads[0].cpu) == 0)
        continue;
      CacheLevel& level = caches.emplace_back();
      level.type = cache.type == CacheType::data ? DATACACHE : UNIFIEDCACHE;
      level.level = cache.level;
      level.size = cache.size_bytes.value_or(0);
      level.lineSize = cache.line_bytes.value_or(0);
      level.associativity = cache.ways.value_or(0);
      const std::uint32_t set_bytes = level.lineSize * level.associativity;
      level.sets = set_bytes == 0 ? 0 : level.size / set_bytes;
      level.threads = cache.cpus.size();
    }
    layout.numCacheLevels = caches.size();
    layout.cacheLevels = caches.data();
  }

  Topology topology = load_topology();
  std::string features;
  std::vector<HWThread> threads;
  std::vector<CacheLevel> caches;
  CpuInfo info{};
  CpuTopology layout{};
};

double timer_hz() {
  static const double hz = call(1e9, [] { return nominal_clock_hz().value_or(1e9); });
  return hz;
}

std::uint64_t timer_now() {
  const long double hz = timer_hz();
  const std::chrono::duration<long double> seconds =
      std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(seconds.count() * hz);
}

}  // namespace
}  // namespace pm::likwid

using namespace pm::likwid;

// NOLINTBEGIN(readability-identifier-naming)
int likwid_getProcessorId() { return ::sched_getcpu(); }
int affinity_threadGetProcessorId() { return ::sched_getcpu(); }
int affinity_processGetProcessorId() { return ::sched_getcpu(); }

int likwid_pinThread(int cpu) {
  return call(0, [cpu] {
    pm::pin_thread(std::to_string(cpu));
    return 1;
  });
}
// As in LIKWID, this binds the calling thread, and so the threads that it goes on to start.
int likwid_pinProcess(int cpu) { return likwid_pinThread(cpu); }
void affinity_pinThread(int cpu) { likwid_pinThread(cpu); }
void affinity_pinProcess(int cpu) { likwid_pinThread(cpu); }

CpuInfo_t get_cpuInfo() {
  return call(CpuInfo_t{}, [] { return &shared<DescribedMachine>().info; });
}
CpuTopology_t get_cpuTopology() {
  return call(CpuTopology_t{}, [] { return &shared<DescribedMachine>().layout; });
}
int topology_init() { return get_cpuTopology() == nullptr ? -EINVAL : 0; }
int likwid_getNumberOfNodes() {
  return call(0, [] { return shared<DescribedMachine>().topology.nodes.size(); });
}

void topology_finalize() {}
void affinity_init() {}
void affinity_finalize() {}
int numa_init() { return 0; }
void numa_finalize() {}
void timer_init() { timer_hz(); }
void timer_finalize() {}
void HPMmode(int /*mode*/) {}
int HPMinit() { return 0; }
int HPMaddThread(int /*cpu*/) { return 0; }
void HPMfinalize() {}

void timer_start(TimerData* timer) { timer->start.int64 = timer_now(); }
void timer_stop(TimerData* timer) { timer->stop.int64 = timer_now(); }
void timer_reset(TimerData* timer) { *timer = {}; }
uint64_t timer_printCycles(const TimerData* timer) {
  return std::max(timer->stop.int64, timer->start.int64) - timer->start.int64;
}
double timer_print(const TimerData* timer) {
  return static_cast<double>(timer_printCycles(timer)) / timer_hz();
}
uint64_t timer_getCpuClock() { return static_cast<std::uint64_t>(timer_hz()); }
uint64_t timer_getCycleClock() { return timer_getCpuClock(); }
int timer_sleep(unsigned long microseconds) {
  std::this_thread::sleep_for(std::chrono::microseconds{microseconds});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
