#include "sources/perf/counting/described_pmu.h"

#include <algorithm>
#include <bit>

#include "base/json.h"

namespace pm {
namespace {

// In a mask of counters, the fixed ones come after the general ones.
constexpr int first_fixed_bit = 32;

// The fixed counter that could count it, as the CPU files name them.
std::string_view fixed_counter_for(const Encoding& encoding) {
  if (encoding.role() != PmuRole::core || encoding.attr.type == PERF_TYPE_HW_CACHE) return "";
  const bool arm = encoding.pmu->name.starts_with("armv");
  const bool generic = encoding.attr.type == PERF_TYPE_HARDWARE;
  const std::uint64_t config = generic ? encoding.attr.config & 0xffU : encoding.attr.config;
  if (config == (generic ? PERF_COUNT_HW_CPU_CYCLES : arm ? 0x11 : 0x3c)) return "cycles";
  if (config == (generic ? PERF_COUNT_HW_INSTRUCTIONS : 0xc0)) return "instructions";
  if (config == (generic ? PERF_COUNT_HW_REF_CPU_CYCLES : 0x0300)) return "ref-cycles";
  return !generic && config == slots_config ? "slots" : "";
}

}  // namespace

bool DescribedPmu::fits(std::span<const Encoding> group) const {
  const std::uint64_t general = (std::uint64_t{1} << general_counters) - 1;
  const bool has_slots = std::ranges::count(fixed_counters, "slots") > 0;
  // Each has a bit for every counter that can count one event.
  std::vector<std::uint64_t> masks;
  for (const Encoding& encoding : group) {
    if (has_slots && has_topdown_metric_config(encoding)) continue;
    std::uint64_t mask = encoding.counters == 0 ? general : general & encoding.counters;
    if (const auto fixed = std::ranges::find(fixed_counters, fixed_counter_for(encoding));
        fixed != fixed_counters.end())
      mask |= std::uint64_t{1} << (first_fixed_bit + (fixed - fixed_counters.begin()));
    masks.insert(masks.end(), static_cast<std::size_t>(encoding.occupies), mask);
  }
  // As in Linux, the most restricted events choose first.
  std::ranges::sort(masks, {}, [](std::uint64_t mask) { return std::popcount(mask); });
  std::uint64_t taken = 0;
  for (const std::uint64_t mask : masks) {
    if ((mask & ~taken) == 0) return false;
    taken |= std::bit_floor(mask & ~taken);
  }
  return true;
}

DescribedPmu describe_pmu(const Pmu& pmu, Machine& machine) {
  DescribedPmu described;
  for (const auto& [name, entry] : members_at(machine.model().file(), "pmus")) {
    if (std::ranges::count(machine.pmus_named(name), &pmu) == 0) continue;
    if (const double counters = number_at(entry, "counters"); counters >= 1)
      described.general_counters = static_cast<int>(std::min<double>(counters, first_fixed_bit));
    for (const Json& fixed : value_at(entry, "fixed"))
      described.fixed_counters.push_back(string_at(fixed));
  }
  if (pmu.name.starts_with("armv")) described.fixed_counters = {"cycles"};
  return described;
}

}  // namespace pm
