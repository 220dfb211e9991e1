#include "sources/perf/counting/capacity.h"

#include <algorithm>
#include <array>
#include <bit>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "perf_event/opener.h"
#include "sources/perf/names/terms.h"

namespace pm {
namespace {

// What every PMU that pm does not know is taken to have.
constexpr int fewest_counters = 4;
constexpr int most_general_counters = 32;

// The kernel refuses a member that would make a group too large for the PMU.
int probe_general_counters(const Pmu& pmu, bool hybrid) {
  // The event must have no fixed counter, as branch misses never do. QEMU lacks that event, and has
  // no fixed counter for instructions.
  for (const std::uint64_t config : {PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_INSTRUCTIONS}) {
    perf_event_attr attr =
        unprivileged_software_event(config | (hybrid ? std::uint64_t{pmu.type} << 32U : 0));
    attr.type = PERF_TYPE_HARDWARE;
    // Arm leaves a leader out of the check unless it is going to be enabled.
    attr.disabled = attr.enable_on_exec = 1;
    std::vector<UniqueFd> group;
    while (group.size() < most_general_counters) {
      UniqueFd member =
          open_event({.attr = attr, .leader = group.empty() ? -1 : group[0].get()}).fd;
      if (!member) break;
      group.push_back(std::move(member));
    }
    if (!group.empty()) return static_cast<int>(group.size());
  }
  return 0;
}

// The fixed counter that could count it, as the CPU files name them.
std::string_view fixed_counter_for(const Encoding& encoding, bool arm) {
  const bool generic = encoding.attr.type == PERF_TYPE_HARDWARE;
  const std::uint64_t config = generic ? encoding.attr.config & 0xffU : encoding.attr.config;
  if (encoding.attr.type == PERF_TYPE_HW_CACHE) return "";
  if (config == (generic ? PERF_COUNT_HW_CPU_CYCLES : arm ? 0x11 : 0x3c)) return "cycles";
  if (config == (generic ? PERF_COUNT_HW_INSTRUCTIONS : 0xc0)) return "instructions";
  if (config == (generic ? PERF_COUNT_HW_REF_CPU_CYCLES : 0x0300)) return "ref-cycles";
  return !generic && config == slots_config ? "slots" : "";
}

// An x86 event's code, of which AMD keeps the upper four bits at config[35:32].
std::uint64_t event_code(const Encoding& encoding) {
  if (encoding.attr.type != encoding.pmu->type) return UINT64_MAX;
  return (encoding.attr.config & 0xffU) | (encoding.attr.config >> 24U & 0xf00U);
}

// Each mask has a bit for every counter that can count one event. This finds whether all events can
// have a counter of their own: a bipartite matching, by augmenting paths.
class CounterMatcher {
 public:
  explicit CounterMatcher(const std::vector<std::uint64_t>& masks) : masks_{masks} {
    owners_.fill(-1);
  }

  bool all_placed() {
    for (std::size_t i = 0; i < masks_.size(); ++i) {
      tried_ = 0;
      if (!place(static_cast<int>(i))) return false;
    }
    return true;
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): each level tries another of the 64 bits.
  bool place(int event) {
    while (const std::uint64_t untried = masks_[static_cast<std::size_t>(event)] & ~tried_) {
      const auto bit = static_cast<std::size_t>(std::countr_zero(untried));
      tried_ |= std::uint64_t{1} << bit;
      if (owners_.at(bit) < 0 || place(owners_.at(bit))) {
        owners_.at(bit) = event;
        return true;
      }
    }
    return false;
  }

  const std::vector<std::uint64_t>& masks_;
  std::array<int, 64> owners_{};
  std::uint64_t tried_ = 0;
};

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

const CounterCapacity::Counters& CounterCapacity::counters_of(const Pmu& pmu) {
  const auto [entry, added] = counters_.try_emplace(&pmu);
  Counters& counters = entry->second;
  if (!added) return counters;
  for (const auto& [pmu_name, described] : members_at(machine_.model().file(), "pmus")) {
    if (std::ranges::count(machine_.pmus_named(pmu_name), &pmu) == 0) continue;
    counters.general = static_cast<int>(number_at(described, "counters"));
    for (const Json& name : value_at(described, "fixed")) counters.fixed.push_back(string_at(name));
    for (const auto& [name, listed] : members_at(machine_.model().file(), "events")) {
      if (pmu.role != PmuRole::core ||
          (!has_value_at(listed, "counters") && !has_value_at(listed, "occupies")))
        continue;
      const TableEvent event = machine_.model().find_events(name).at(0);
      const auto code = parse_decimal_or_hex(parse_terms(event.terms).at(0).value.value_or(""));
      if (code && event.pmu == pmu_name) counters.restricted.try_emplace(*code, event);
    }
  }
  if (pmu.role == PmuRole::core) {
    if (pmu.name.starts_with("armv")) counters.fixed = {"cycles"};
    const int probed =
        machine_.is_real() ? probe_general_counters(pmu, machine_.pmus().cores().size() > 1) : 0;
    if (probed > 0) counters.general = probed;
    counters.watchdog = !machine_.has_pretended_cpu() &&
                        machine_.root().read_integer("/proc/sys/kernel/nmi_watchdog") == 1;
  }
  if (counters.general == 0) counters.general = fewest_counters;
  return counters;
}

bool CounterCapacity::fits_on(const Pmu& pmu, const std::vector<const Encoding*>& encodings) {
  const Counters& counters = counters_of(pmu);
  const std::uint64_t general = (std::uint64_t{1} << counters.general) - 1;
  const auto fixed_bit = [&](std::string_view name) {
    const auto found = std::ranges::find(counters.fixed, name);
    return found == counters.fixed.end()
               ? 0
               : std::uint64_t{1} << (most_general_counters + (found - counters.fixed.begin()));
  };
  const bool intel = fixed_bit("ref-cycles") != 0;
  std::vector<std::uint64_t> masks;
  if (counters.watchdog) masks.push_back(general | fixed_bit("cycles"));
  std::set<std::uint64_t> offcore_filters;
  for (const Encoding* encoding : encodings) {
    if (fixed_bit("slots") != 0 && has_topdown_metric_config(*encoding)) continue;
    const std::string_view fixed =
        pmu.role == PmuRole::core ? fixed_counter_for(*encoding, pmu.name.starts_with("armv")) : "";
    TableEvent limits{.counters = encoding->counters, .occupies = encoding->occupies};
    if (const auto known = counters.restricted.find(event_code(*encoding));
        limits.counters == 0 && limits.occupies == 1 && known != counters.restricted.end()) {
      limits = known->second;
    }
    std::uint64_t mask = limits.counters == 0 ? general : general & limits.counters;
    if (intel && (fixed == "ref-cycles" || fixed == "slots")) mask = 0;
    masks.insert(masks.end(), static_cast<std::size_t>(limits.occupies), mask | fixed_bit(fixed));
    if (intel && encoding->attr.config1 != 0) offcore_filters.insert(encoding->attr.config1);
  }
  // An Intel core has two registers for offcore response filters.
  return offcore_filters.size() <= 2 && CounterMatcher{masks}.all_placed();
}

int CounterCapacity::core_counters() {
  const auto cores = machine_.pmus().cores();
  int fewest = 0;
  for (const Pmu* pmu : cores) {
    const int general = probe_general_counters(*pmu, cores.size() > 1);
    const int all = general == 0 ? 0 : general + static_cast<int>(counters_of(*pmu).fixed.size());
    fewest = pmu == cores.front() ? all : std::min(fewest, all);
  }
  return fewest;
}

bool CounterCapacity::fits(const std::vector<const Event*>& events) {
  // Every PMU has room for a pair, so a plain run need not load the CPU's file.
  if (events.size() <= 2 && std::ranges::all_of(events, [](const Event* event) {
        return perf_detail(*event).encodings[0].attr.type == PERF_TYPE_HARDWARE;
      })) {
    return true;
  }
  std::map<const Pmu*, std::vector<const Encoding*>> by_pmu;
  for (const Event* event : events) {
    for (const Encoding& encoding : perf_detail(*event).encodings) {
      by_pmu[encoding.pmu].push_back(&encoding);
      // An uncore unit's instances are all alike.
      if (encoding.role() == PmuRole::uncore) break;
    }
  }
  return std::ranges::all_of(
      by_pmu, [this](const auto& entry) { return fits_on(*entry.first, entry.second); });
}

}  // namespace pm
