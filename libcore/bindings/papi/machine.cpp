// Timers, and what PAPI says of the machine and of the process.
#include <link.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>
#include <span>
#include <vector>

#include "library.h"
#include "pm/topology.h"

namespace pm::papi {
namespace {

long long nanoseconds_on(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}

// Where the rate is not known, a cycle is a nanosecond.
long long cycles_on(clockid_t clock) {
  static const long double per_ns = nominal_clock_hz().value_or(1e9) / 1e9L;
  return static_cast<long long>(nanoseconds_on(clock) * per_ns);
}

// The first number after each "NAME:" in a file of /proc.
std::map<std::string, long long> numbers_in(const char* path) {
  std::map<std::string, long long> numbers;
  std::ifstream file{path};
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos || colon == 0) continue;
    numbers.try_emplace(line.substr(0, line.find_last_not_of(" \t", colon - 1) + 1),
                        std::strtoll(&line[colon + 1], nullptr, 0));
  }
  return numbers;
}

void describe_caches(const Topology& topology, PAPI_mh_info_t& all) {
  std::map<int, int> kinds_at_level;
  for (const Cache& cache : topology.caches) {
    if (cache.level > PAPI_MAX_MEM_HIERARCHY_LEVELS ||
        std::ranges::count(cache.cpus, topology.threads[0].cpu) == 0)
      continue;
    const auto size = static_cast<int>(cache.size_bytes.value_or(0));
    const auto line = static_cast<int>(cache.line_bytes.value_or(0));
    const int type = cache.type == CacheType::data          ? PAPI_MH_TYPE_DATA
                     : cache.type == CacheType::instruction ? PAPI_MH_TYPE_INST
                                                            : PAPI_MH_TYPE_UNIFIED;
    all.level[cache.level - 1].cache[kinds_at_level[cache.level]++] = {
        type, size, line, line == 0 ? 0 : size / line, static_cast<int>(cache.ways.value_or(0))};
    all.levels = std::max(all.levels, cache.level);
  }
}

PAPI_hw_info_t describe_machine() {
  const Topology topology = load_topology();
  const CpuIdentity& cpu = topology.cpu;
  auto numbers = numbers_in("/proc/cpuinfo");
  PAPI_hw_info_t info{};
  info.totalcpus = static_cast<int>(topology.threads.size());
  info.sockets = static_cast<int>(topology.socket_count());
  info.cores = static_cast<int>(topology.core_count()) / info.sockets;
  info.threads = info.totalcpus / static_cast<int>(topology.core_count());
  info.nnodes = static_cast<int>(topology.nodes.size());
  info.ncpu = info.totalcpus / std::max(info.nnodes, 1);
  info.vendor = cpu.vendor == "Intel" ? PAPI_VENDOR_INTEL
                : cpu.vendor == "AMD" ? PAPI_VENDOR_AMD
                : cpu.vendor == "Arm" ? PAPI_VENDOR_ARM_ARM
                                      : PAPI_VENDOR_UNKNOWN;
  copy_text(cpu.vendor, info.vendor_string);
  copy_text(cpu.name, info.model_string);
  info.cpuid_family = static_cast<int>(numbers["cpu family"] + numbers["CPU architecture"]);
  info.model = info.cpuid_model = static_cast<int>(numbers["model"] + numbers["CPU part"]);
  info.cpuid_stepping = static_cast<int>(numbers["stepping"] + numbers["CPU revision"]);
  info.revision = static_cast<float>(info.cpuid_stepping);
  info.virtualized = static_cast<int>(std::ranges::count(cpu.features, "hypervisor"));
  info.mhz = static_cast<float>(nominal_clock_hz().value_or(0) / 1e6);
  info.clock_mhz = info.cpu_max_mhz = info.cpu_min_mhz = static_cast<int>(info.mhz);
  describe_caches(topology, info.mem_hierarchy);
  return info;
}

// The program comes first.
std::vector<PAPI_address_map_t> loaded_objects() {
  std::vector<PAPI_address_map_t> objects;
  // Nothing may throw while the loader's lock is held.
  objects.reserve(4096);
  const auto add = [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
    auto& all = *static_cast<std::vector<PAPI_address_map_t>*>(list);
    PAPI_address_map_t& map = all.emplace_back();
    copy_text(object->dlpi_name, map.name);
    for (const auto& segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      char* start = reinterpret_cast<char*>(object->dlpi_addr + segment.p_vaddr);
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
        map.text_start = start;
        map.text_end = start + segment.p_memsz;
      } else if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) {
        map.data_start = start;
        map.data_end = map.bss_start = start + segment.p_filesz;
        map.bss_end = start + segment.p_memsz;
      }
    }
    return all.size() == all.capacity() ? 1 : 0;
  };
  ::dl_iterate_phdr(add, &objects);
  return objects;
}

// Gives the one copy of it, filled in anew, or null on failure.
template <typename Info, typename Fill>
const Info* refreshed(const Fill& fill) {
  Info& info = shared<Info>();
  const int result = call([&] {
    const auto lock = lock_library();
    fill(info);
  });
  return result == PAPI_OK ? &info : nullptr;
}

}  // namespace
}  // namespace pm::papi

using namespace pm::papi;

// NOLINTBEGIN(readability-identifier-naming)
long long PAPI_get_real_nsec() { return nanoseconds_on(CLOCK_REALTIME); }
long long PAPI_get_real_usec() { return PAPI_get_real_nsec() / 1000; }
long long PAPI_get_real_cyc() { return cycles_on(CLOCK_MONOTONIC_RAW); }
long long PAPI_get_virt_nsec() { return nanoseconds_on(CLOCK_THREAD_CPUTIME_ID); }
long long PAPI_get_virt_usec() { return PAPI_get_virt_nsec() / 1000; }
long long PAPI_get_virt_cyc() { return cycles_on(CLOCK_THREAD_CPUTIME_ID); }

const PAPI_hw_info_t* PAPI_get_hardware_info() {
  return refreshed<PAPI_hw_info_t>([](PAPI_hw_info_t& info) {
    if (info.totalcpus == 0) info = describe_machine();
  });
}

const PAPI_exe_info_t* PAPI_get_executable_info() {
  return refreshed<PAPI_exe_info_t>([](PAPI_exe_info_t& info) {
    if (info.fullname[0] != '\0') return;
    const auto path = std::filesystem::read_symlink("/proc/self/exe");
    info.address_info = loaded_objects().at(0);
    copy_text(path.native(), info.fullname);
    copy_text(path.filename().native(), info.address_info.name);
  });
}

const PAPI_shlib_info_t* PAPI_get_shared_lib_info() {
  return refreshed<PAPI_shlib_info_t>([](PAPI_shlib_info_t& info) {
    auto& maps = shared<std::vector<PAPI_address_map_t>>();
    maps = loaded_objects();
    std::erase_if(maps, [](const PAPI_address_map_t& map) { return map.name[0] != '/'; });
    info = {static_cast<int>(maps.size()), maps.data()};
  });
}

int PAPI_get_dmem_info(PAPI_dmem_info_t* memory) {
  return call([&] {
    auto kb = numbers_in("/proc/self/status");
    require(kb.contains("VmSize"), PAPI_ESYS);
    given(memory) = {.size = kb["VmSize"],
                     .peak = kb["VmPeak"],
                     .resident = kb["VmRSS"],
                     .high_water_mark = kb["VmHWM"],
                     .shared = kb["RssFile"] + kb["RssShmem"],
                     .locked = kb["VmLck"],
                     .text = kb["VmExe"],
                     .library = kb["VmLib"],
                     .heap = kb["VmData"],
                     .stack = kb["VmStk"],
                     .pte = kb["VmPTE"],
                     .pagesize = ::sysconf(_SC_PAGESIZE)};
  });
}
// NOLINTEND(readability-identifier-naming)
