#include "sources/perf/counting/capacity.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.h"
#include "sources/perf/counting/described_pmu.h"
#include "sources/perf/counting/plan.h"

namespace pm {
namespace {

// Null unless the event takes one of a PMU's limited counters.
const Encoding* competing_encoding(const Event& event) {
  const auto* detail = std::any_cast<PerfEvent>(&event.detail);
  if (detail == nullptr || event.problem || detail->encodings[0].pmu == nullptr) return nullptr;
  const Pmu& pmu = *detail->encodings[0].pmu;
  // Any number of events can read an energy, residency or free-running counter.
  const bool shared = pmu.name.starts_with("power") || pmu.name.starts_with("cstate") ||
                      contains(pmu.name, "free_running");
  return pmu.role == PmuRole::software || shared ? nullptr : detail->encodings.data();
}

}  // namespace

std::string counter_bank(const Event& event) {
  const Encoding* encoding = competing_encoding(event);
  if (encoding == nullptr) return "";
  return encoding->role() == PmuRole::core ? "core" : pmu_base_name(*encoding->pmu);
}

bool needs_core_counter(const Event& event) {
  const Encoding* encoding = competing_encoding(event);
  return encoding != nullptr && encoding->role() == PmuRole::core;
}

bool is_pinned(const Event& event) {
  const Encoding* encoding = competing_encoding(event);
  return encoding != nullptr && encoding->attr.pinned != 0;
}

bool CounterCapacity::fits_on(const Pmu& pmu, std::span<const Encoding> group) {
  const auto tried = machine_.is_real() ? trials_.fits(group) : std::nullopt;
  // AMD's uncore driver accepts a group of any size on older kernels, such as Linux 6.1.
  const bool unchecked = tried == true && pmu.name.starts_with("amd_");
  return tried && !unchecked ? *tried : describe_pmu(pmu, machine_).fits(group);
}

bool CounterCapacity::fits(const std::vector<const Event*>& events) {
  if (events.size() < 2) return true;
  Events grouped;
  for (const Event* event : events)
    grouped.push_back({.grouping = Grouping{}, .detail = event->detail});
  std::vector<std::size_t> all(grouped.size());
  std::iota(all.begin(), all.end(), 0);

  std::set<const Pmu*> used;
  std::set<std::pair<std::string, std::size_t>> tried;
  for (const PlannedGroup& group : plan_counters(grouped, all, {}, machine_.pmus()).groups) {
    // Two groups on one PMU both need Intel's one counter of slots.
    if (!used.insert(group.pmu).second) return false;
    // An uncore unit's instances are all alike.
    if (!tried.emplace(pmu_base_name(*group.pmu), group.counters.size()).second) continue;
    std::vector<Encoding> encodings;
    for (const PlannedCounter& counter : group.counters) encodings.push_back(counter.encoding);
    if (!fits_on(*group.pmu, encodings)) return false;
  }
  return true;
}

int CounterCapacity::core_counters() {
  const auto cores = machine_.pmus().cores();
  int fewest = 0;
  for (const Pmu* pmu : cores) {
    const int general = trials_.general_counters(*pmu);
    const auto fixed = static_cast<int>(describe_pmu(*pmu, machine_).fixed_counters.size());
    const int all = general == 0 ? 0 : general + fixed;
    fewest = pmu == cores.front() ? all : std::min(fewest, all);
  }
  return fewest;
}

}  // namespace pm
