#include "sources/perf/counting/plan.h"

#include <algorithm>
#include <map>
#include <set>

namespace pm {
namespace {

bool on_topdown_pmu(const Encoding& encoding, PmuCatalog& pmus) {
  return encoding.pmu != nullptr && encoding.pmu->role == PmuRole::core &&
         encoding.attr.type == encoding.pmu->type &&
         std::ranges::count(pmus.aliases(*encoding.pmu), "slots") > 0;
}

bool is_topdown_metric(const Encoding& encoding, PmuCatalog& pmus) {
  return has_topdown_metric_config(encoding) && on_topdown_pmu(encoding, pmus);
}

bool is_slots(const Encoding& encoding, PmuCatalog& pmus) {
  return encoding.attr.config == slots_config && on_topdown_pmu(encoding, pmus);
}

// Slots and all of its group's top-down events come from one counter, which has one set of these.
int exclude_bits(const perf_event_attr& attr) {
  return static_cast<int>(attr.exclude_user | attr.exclude_kernel << 1U | attr.exclude_host << 2U |
                          attr.exclude_guest << 3U);
}

void lead_with_slots(PlannedGroup& group, PmuCatalog& pmus) {
  auto& counters = group.counters;
  const auto metric = std::ranges::find_if(counters, [&](const PlannedCounter& counter) {
    return is_topdown_metric(counter.encoding, pmus);
  });
  if (metric == counters.end()) return;
  const auto slots = std::ranges::find_if(
      counters, [&](const PlannedCounter& counter) { return is_slots(counter.encoding, pmus); });
  if (slots != counters.end()) {
    std::rotate(counters.begin(), slots, slots + 1);
    return;
  }
  PlannedCounter leader{std::nullopt, metric->encoding};
  leader.encoding.attr.config = slots_config;
  counters.insert(counters.begin(), leader);
}

// Those of `cpus` that are in `allowed`; an empty `allowed` stands for all.
CpuList within(CpuList cpus, const CpuList& allowed) {
  const std::set<int> kept{allowed.begin(), allowed.end()};
  if (!kept.empty()) std::erase_if(cpus, [&](int cpu) { return !kept.contains(cpu); });
  return cpus;
}

void place_group(PlannedGroup& group, const Target& target) {
  if (group.role == PmuRole::uncore) {
    group.cpus = within(group.pmu->cpus, target.socket_cpus);
    return;
  }
  group.follows_tasks = target.follows_tasks();
  if (group.follows_tasks && target.split == Dimension::none) {
    group.cpus = {any_cpu};
  } else {
    group.cpus = within(target.cpus, group.pmu == nullptr ? CpuList{} : group.pmu->cpus);
  }
}

// Software events can join the hardware events of their braces. On a hybrid CPU they would miss
// the time on the other kind of core.
std::set<int> groups_on_sole_core_pmu(const Events& events, const std::vector<std::size_t>& own,
                                      PmuCatalog& pmus) {
  std::set<int> ids;
  for (const std::size_t index : own) {
    const Event& event = events[index];
    if (event.grouping && perf_detail(event).encodings.front().role() == PmuRole::core &&
        pmus.cores().size() == 1) {
      ids.insert(event.grouping->id);
    }
  }
  return ids;
}

}  // namespace

Plan plan_counters(const Events& events, const std::vector<std::size_t>& own, const Target& target,
                   PmuCatalog& pmus) {
  constexpr int topdown_group = -1;
  const auto hosts = groups_on_sole_core_pmu(events, own, pmus);
  Plan plan;
  // The last number is zero, except for top-down events whose exclude bits are not the first's.
  std::map<std::tuple<int, PmuRole, const Pmu*, int>, std::size_t> shared_groups;
  std::map<int, int> first_topdown_bits;

  for (const std::size_t index : own) {
    const Event& event = events[index];
    for (const Encoding& encoding : perf_detail(event).encodings) {
      std::optional<int> id;
      if (event.grouping) id = event.grouping->id;
      int variant = 0;
      if (is_topdown_metric(encoding, pmus) || is_slots(encoding, pmus)) {
        id = id.value_or(topdown_group);
        const int bits = exclude_bits(encoding.attr);
        variant = bits ^ first_topdown_bits.try_emplace(*id, bits).first->second;
      }
      PlannedGroup group{.role = encoding.role(), .weak = !event.grouping || event.grouping->weak};
      if (group.role != PmuRole::software) {
        group.pmu = encoding.pmu;
      } else if (id && hosts.contains(*id)) {
        group.role = PmuRole::core;
        group.pmu = pmus.cores().front();
      }
      std::size_t at = plan.groups.size();
      if (id)
        at = shared_groups.try_emplace({*id, group.role, group.pmu, variant}, at).first->second;
      if (at == plan.groups.size()) plan.groups.push_back(std::move(group));
      plan.groups[at].counters.push_back({index, encoding});
    }
  }
  for (PlannedGroup& group : plan.groups) {
    lead_with_slots(group, pmus);
    place_group(group, target);
  }
  return plan;
}

}  // namespace pm
