#include "analysis/roofline/bounds.h"

#include <algorithm>

namespace pm {
namespace {

const SavedCeiling* measured_ceiling(const std::vector<SavedCeiling>& ceilings,
                                     const std::string& name) {
  const auto found = std::ranges::find(ceilings, name, &SavedCeiling::name);
  return found != ceilings.end() && found->value ? &*found : nullptr;
}

}  // namespace

std::vector<ThreadCeilings> ceilings_for(const SavedCeilings& saved, std::optional<int> threads) {
  std::vector<ThreadCeilings> all;
  for (const auto& [count, ceilings] : saved.by_threads) all.push_back({count, ceilings});
  if (!threads || all.empty()) return all;
  const auto more = std::ranges::lower_bound(all, *threads, {}, &ThreadCeilings::threads);
  if (more == all.end()) return {all.back()};
  if (more->threads == *threads || more == all.begin()) return {*more};

  const ThreadCeilings& fewer = *std::prev(more);
  ThreadCeilings between{*threads, more->ceilings, true};
  for (SavedCeiling& ceiling : between.ceilings) {
    const SavedCeiling* of_fewer = measured_ceiling(fewer.ceilings, ceiling.name);
    if (of_fewer == nullptr || !ceiling.value) continue;
    const double scaled = *of_fewer->value * *threads / fewer.threads;
    if (scaled >= *ceiling.value) continue;
    ceiling.value = scaled;
    ceiling.disturbed = of_fewer->disturbed;
  }
  return {between};
}

std::optional<RooflineBound> bound_of(const RooflinePoint& point,
                                      const std::vector<SavedCeiling>& ceilings) {
  const SavedCeiling* peak = measured_ceiling(ceilings, point.peak_name);
  const SavedCeiling* memory = measured_ceiling(ceilings, "memory");
  if (peak == nullptr || (point.intensity && memory == nullptr)) return std::nullopt;
  if (!point.intensity || *memory->value * point.intensity->number >= *peak->value)
    return RooflineBound{*peak, point.rate.number / *peak->value};
  if (point.intensity->number > 0)
    return RooflineBound{*memory, point.rate.number / point.intensity->number / *memory->value};
  // A kernel that only moves data has no rate, but has a share of the bandwidth.
  if (!point.bandwidth) return std::nullopt;
  return RooflineBound{*memory, point.bandwidth->number / *memory->value};
}

}  // namespace pm
