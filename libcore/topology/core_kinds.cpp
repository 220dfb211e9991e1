#include "topology/core_kinds.h"

#include <algorithm>

#include "base/text.h"

namespace pm {
namespace {

// Numbers that are unknown are 0.
struct CoreDesign {
  // hwloc's rank, from the slowest at 0; negative if it has none.
  int rank = -1;
  std::string_view intel_type;
  std::uint64_t capacity = 0;
  std::uint64_t max_mhz = 0;
  std::uint64_t l1_bytes = 0;
  std::uint64_t l2_bytes = 0;
};

CoreDesign core_design_of(hwloc_topology_t tree, hwloc_obj_t pu) {
  CoreDesign design;
  unsigned count = 0;
  hwloc_info_s* infos = nullptr;
  const int kind = hwloc().cpukinds_get_by_cpuset(tree, pu->cpuset, 0);
  if (kind < 0) return design;
  hwloc().cpukinds_get_info(tree, static_cast<unsigned>(kind), nullptr, &design.rank, &count,
                            &infos, 0);
  const auto info = [&](const char* name) { return find_info(infos, count, name).value_or(""); };
  design.intel_type = info("CoreType");
  design.capacity = parse_unsigned(info("LinuxCapacity")).value_or(0);
  design.max_mhz = parse_unsigned(info("FrequencyMaxMHz")).value_or(0);
  if (auto* l1 = ancestor_of_type(pu, HWLOC_OBJ_L1CACHE)) design.l1_bytes = l1->attr->cache.size;
  if (auto* l2 = ancestor_of_type(pu, HWLOC_OBJ_L2CACHE)) design.l2_bytes = l2->attr->cache.size;
  return design;
}

// hwloc gives cores that turbo a few percent higher a rank of their own. They are still of the
// same design, so speeds within 20 % count as equal.
bool same_core_design(const CoreDesign& a, const CoreDesign& b) {
  if (a.rank == b.rank) return true;
  const auto near = [](std::uint64_t x, std::uint64_t y) {
    return std::min(x, y) >= std::max(x, y) - std::max(x, y) / 5;
  };
  const bool speed_known = a.capacity != 0 || a.max_mhz != 0;
  return speed_known && near(a.capacity, b.capacity) && near(a.max_mhz, b.max_mhz) &&
         a.l1_bytes == b.l1_bytes && a.l2_bytes == b.l2_bytes;
}

std::vector<bool> efficiency_cores_by_hwloc(hwloc_topology_t tree,
                                            const std::vector<hwloc_obj_t>& pus) {
  std::vector<bool> efficient(pus.size());
  if (hwloc().cpukinds_get_nr(tree, 0) < 2) return efficient;
  std::vector<CoreDesign> designs;
  designs.reserve(pus.size());
  for (auto* pu : pus) designs.push_back(core_design_of(tree, pu));
  const auto [slowest, fastest] = std::ranges::minmax(designs, {}, &CoreDesign::rank);
  const bool hybrid = slowest.rank >= 0 && !same_core_design(slowest, fastest);
  for (std::size_t i = 0; i < pus.size(); ++i) {
    efficient[i] = designs[i].intel_type.empty() ? hybrid && same_core_design(designs[i], slowest)
                                                 : designs[i].intel_type == "IntelAtom";
  }
  return efficient;
}

// Linux gives each kind of Intel core a PMU of its own.
std::optional<std::vector<bool>> efficiency_cores_by_pmu(const std::vector<hwloc_obj_t>& pus,
                                                         const Sysroot& files) {
  const auto text = files.read("/sys/bus/event_source/devices/cpu_core/cpus");
  auto fast = text ? parse_cpu_list(*text) : std::nullopt;
  if (!fast) return std::nullopt;
  std::ranges::sort(*fast);
  std::vector<bool> efficient(pus.size());
  for (std::size_t i = 0; i < pus.size(); ++i) {
    efficient[i] = !std::ranges::binary_search(*fast, static_cast<int>(pus[i]->os_index));
  }
  return efficient;
}

}  // namespace

std::vector<CoreKind> core_kinds(hwloc_topology_t tree, const std::vector<hwloc_obj_t>& pus,
                                 const std::optional<Sysroot>& files) {
  auto efficient = files ? efficiency_cores_by_pmu(pus, *files) : std::nullopt;
  if (!efficient) efficient = efficiency_cores_by_hwloc(tree, pus);
  std::vector kinds(pus.size(), CoreKind::uniform);
  if (std::find(efficient->begin(), efficient->end(), true) == efficient->end()) return kinds;
  for (std::size_t i = 0; i < pus.size(); ++i) {
    kinds[i] = (*efficient)[i] ? CoreKind::efficiency : CoreKind::performance;
  }
  return kinds;
}

}  // namespace pm
