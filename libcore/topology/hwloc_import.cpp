#include "topology/hwloc_import.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <set>

#include "base/text.h"
#include "pm/error.h"
#include "topology/allowed_cpus.h"
#include "topology/core_kinds.h"
#include "topology/cpu_identity.h"

namespace pm {
namespace {

using HwlocObjects = std::vector<hwloc_obj_t>;

bool numbered_uniquely(const HwlocObjects& objects, unsigned limit) {
  std::set<unsigned> seen;
  return std::ranges::all_of(objects, [&](hwloc_obj_t object) {
    return object->os_index < limit && seen.insert(object->os_index).second;
  });
}

bool is_cpu_cache(hwloc_obj_t object) {
  return object->type >= HWLOC_OBJ_L1CACHE && object->type <= HWLOC_OBJ_L3ICACHE;
}

// Numbers objects in the order in which they are first seen.
class FirstSeenNumbers {
 public:
  int operator()(hwloc_obj_t object) {
    return numbers_.try_emplace(object, static_cast<int>(numbers_.size())).first->second;
  }

 private:
  std::map<hwloc_obj_t, int> numbers_;
};

hwloc_obj_t last_level_cache_of(hwloc_obj_t pu) {
  hwloc_obj_t last = nullptr;
  for (auto* above = pu; above != nullptr; above = above->parent) {
    if (is_cpu_cache(above) && above->attr->cache.type != HWLOC_OBJ_CACHE_INSTRUCTION) last = above;
  }
  return last;
}

std::vector<HardwareThread> import_threads(hwloc_topology_t tree, const HwlocObjects& pus,
                                           const std::optional<Sysroot>& files) {
  const auto packages = objects_of_type(tree, HWLOC_OBJ_PACKAGE);
  const bool kernel_numbers =
      numbered_uniquely(packages, std::numeric_limits<int>::max()) &&
      std::ranges::all_of(pus, [](auto* pu) { return ancestor_of_type(pu, HWLOC_OBJ_PACKAGE); });
  const auto kinds = core_kinds(tree, pus, files);
  const auto* allowed = hwloc().topology_get_allowed_cpuset(tree);
  FirstSeenNumbers cores;
  FirstSeenNumbers sockets;
  FirstSeenNumbers dies;
  FirstSeenNumbers last_caches;

  std::vector<HardwareThread> threads;
  for (auto* pu : pus) {
    auto* core = ancestor_of_type(pu, HWLOC_OBJ_CORE);
    auto* package = ancestor_of_type(pu, HWLOC_OBJ_PACKAGE);
    auto* cache = last_level_cache_of(pu);
    threads.push_back({.cpu = static_cast<int>(pu->os_index),
                       .core = cores(core ? core : pu),
                       .socket = kernel_numbers && package ? static_cast<int>(package->os_index)
                                                           : sockets(package),
                       .node = no_node,
                       .allowed = hwloc().bitmap_isset(allowed, pu->os_index) != 0,
                       .kind = kinds[threads.size()],
                       .die = dies(ancestor_of_type(pu, HWLOC_OBJ_DIE)),
                       .last_cache = last_caches(cache ? cache : package)});
  }
  std::ranges::sort(threads, {}, &HardwareThread::cpu);
  return threads;
}

std::optional<std::uint64_t> unless_zero(std::uint64_t value) {
  return value == 0 ? std::nullopt : std::optional{value};
}

Cache import_cache(const hwloc_obj_attr_u::hwloc_cache_attr_s& attr) {
  Cache cache{.level = static_cast<int>(attr.depth),
              .size_bytes = unless_zero(attr.size),
              .line_bytes = unless_zero(attr.linesize)};
  if (attr.type == HWLOC_OBJ_CACHE_DATA) cache.type = CacheType::data;
  if (attr.type == HWLOC_OBJ_CACHE_INSTRUCTION) cache.type = CacheType::instruction;
  if (attr.associativity > 0) cache.ways = attr.associativity;
  // -1 is a fully associative cache, in which every line is a way.
  if (attr.associativity == -1 && attr.linesize > 0) {
    cache.ways = unless_zero(attr.size / attr.linesize);
  }
  return cache;
}

std::vector<Cache> import_caches(const HwlocObjects& pus) {
  std::vector<Cache> caches;
  FirstSeenNumbers numbers;
  for (auto* pu : pus) {
    for (auto* above = pu; above != nullptr; above = above->parent) {
      if (!is_cpu_cache(above)) continue;
      const auto number = static_cast<std::size_t>(numbers(above));
      if (number == caches.size()) caches.push_back(import_cache(above->attr->cache));
      caches[number].cpus.push_back(static_cast<int>(pu->os_index));
    }
  }
  for (auto& cache : caches) std::ranges::sort(cache.cpus);
  std::ranges::stable_sort(caches, {}, [](const Cache& c) { return std::pair{c.level, c.type}; });
  return caches;
}

void import_distances(hwloc_topology_t tree, const HwlocObjects& objects,
                      std::vector<MemoryNode>& nodes) {
  unsigned count = 1;
  hwloc_distances_s* found = nullptr;
  hwloc().distances_get_by_depth(tree, HWLOC_TYPE_DEPTH_NUMANODE, &count, &found,
                                 HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
  const auto release = [tree](hwloc_distances_s* d) { hwloc().distances_release(tree, d); };
  const std::unique_ptr<hwloc_distances_s, decltype(release)> matrix{found, release};
  if (!matrix) return;
  const std::size_t size = matrix->nbobjs;
  std::vector<std::size_t> positions;
  for (auto* object : objects) {
    const auto position = std::find(matrix->objs, matrix->objs + size, object) - matrix->objs;
    if (static_cast<std::size_t>(position) == size) return;
    positions.push_back(static_cast<std::size_t>(position));
  }
  for (std::size_t from = 0; from < nodes.size(); ++from) {
    for (const std::size_t to : positions) {
      nodes[from].distances.push_back(matrix->values[positions[from] * size + to]);
    }
  }
}

std::vector<MemoryNode> import_nodes(hwloc_topology_t tree, HwlocObjects objects,
                                     const std::vector<HardwareThread>& threads) {
  std::ranges::sort(objects, {}, &hwloc_obj::os_index);
  const auto* allowed = hwloc().topology_get_allowed_nodeset(tree);
  // hwloc gives 0 both for an empty node and for an unknown size. If all are 0, they are unknown.
  const bool sizes_known = std::ranges::any_of(
      objects, [](hwloc_obj_t object) { return object->attr->numanode.local_memory > 0; });
  std::vector<MemoryNode> nodes;
  for (auto* object : objects) {
    MemoryNode node{.node = static_cast<int>(object->os_index),
                    .kind = object->subtype ? object->subtype : "",
                    .allowed = hwloc().bitmap_isset(allowed, object->os_index) != 0};
    if (sizes_known) node.memory_bytes = object->attr->numanode.local_memory;
    for (const auto& thread : threads) {
      if (hwloc().bitmap_isset(object->cpuset, static_cast<unsigned>(thread.cpu)) != 0) {
        node.near_cpus.push_back(thread.cpu);
      }
    }
    nodes.push_back(std::move(node));
  }
  import_distances(tree, objects, nodes);
  return nodes;
}

// hwloc lists CPUs under a memory-only node too, so a CPU can be under several. Those that sysfs
// says have no CPU are ruled out. Of the rest, the one with the fewest CPUs is the CPU's own, and
// then the first, since Linux numbers nodes with CPUs first.
void assign_threads_to_nodes(Topology& topology, const std::optional<Sysroot>& files) {
  std::vector<MemoryNode*> candidates;
  for (auto& node : topology.nodes) {
    const auto file = fmt::format("/sys/devices/system/node/node{}/cpulist", node.node);
    const auto cpus = files ? files->read(file) : std::nullopt;
    if (!cpus || !cpus->empty()) candidates.push_back(&node);
  }
  std::ranges::stable_sort(candidates, {}, [](auto* node) { return node->near_cpus.size(); });
  for (auto* node : candidates) {
    for (const int cpu : node->near_cpus) {
      auto& thread = *std::ranges::lower_bound(topology.threads, cpu, {}, &HardwareThread::cpu);
      if (thread.node != no_node) continue;
      thread.node = node->node;
      node->cpus.push_back(cpu);
    }
  }
}

CpuIdentity import_identity(hwloc_obj_t pu) {
  return identify_cpu_from([pu](std::string_view field) -> std::optional<std::string_view> {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 6> info_names{
        {{"model name", "CPUModel"},
         {"vendor_id", "CPUVendor"},
         {"cpu family", "CPUFamilyNumber"},
         {"model", "CPUModelNumber"},
         {"CPU implementer", "CPUImplementer"},
         {"CPU part", "CPUPart"}}};
    for (const auto& [cpuinfo_name, info_name] : info_names) {
      for (auto* above = pu; cpuinfo_name == field && above != nullptr; above = above->parent) {
        if (auto value = find_info(above->infos, above->infos_count, info_name)) return value;
      }
    }
    return std::nullopt;
  });
}

void add_from_files(Topology& topology, const Sysroot& files) {
  if (auto cpu = identify_cpu_by_cpuinfo(files); !cpu.name.empty()) topology.cpu = std::move(cpu);
  if (const auto allowed = allowed_cpus(files)) {
    for (auto& thread : topology.threads) {
      thread.allowed = thread.allowed && std::ranges::binary_search(*allowed, thread.cpu);
    }
  }
  // The "offline" file also lists the empty places into which a CPU could be plugged.
  const auto present = files.read("/sys/devices/system/cpu/present");
  topology.offline = present ? parse_cpu_list(*present) : std::nullopt;
  if (!topology.offline) return;
  std::erase_if(*topology.offline, [&](int cpu) {
    return std::ranges::binary_search(topology.threads, cpu, {}, &HardwareThread::cpu);
  });
}

}  // namespace

Topology import_topology(hwloc_topology_t tree, const std::optional<Sysroot>& files,
                         const std::string& origin) {
  const auto pus = objects_of_type(tree, HWLOC_OBJ_PU);
  const auto nodes = objects_of_type(tree, HWLOC_OBJ_NUMANODE);
  if (pus.empty() || !numbered_uniquely(pus, cpu_limit) || !numbered_uniquely(nodes, cpu_limit)) {
    throw Error{
        fmt::format("cannot use {}: its CPUs and nodes need distinct numbers below {}",
                    origin.empty() ? "hwloc's description of this machine" : origin, cpu_limit),
        "check it with lstopo"};
  }
  Topology topology{.threads = import_threads(tree, pus, files),
                    .caches = import_caches(pus),
                    .cpu = import_identity(pus.front()),
                    .origin = origin};
  topology.nodes = import_nodes(tree, nodes, topology.threads);
  assign_threads_to_nodes(topology, files);
  if (files) add_from_files(topology, *files);
  return topology;
}

}  // namespace pm
