#include "sources/gpu/metric.h"

#include <algorithm>

#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

std::string loose_gpu_name(std::string_view name) {
  std::string text = replaced(lowercase(name), "utilisation", "utilization");
  std::erase_if(text, [](char each) { return each == '_' || each == '-'; });
  return text;
}

template <typename Predicate>
const GpuMetric* only_gpu_metric(const GpuGroups& groups, std::string_view typed, Predicate is) {
  const GpuMetric* found = nullptr;
  for (const GpuGroup& group : groups) {
    for (const GpuMetric& metric : group.metrics) {
      if (!is(metric)) continue;
      if (found != nullptr) {
        throw UsageError{
            fmt::format("several groups have a GPU metric '{}'", typed),
            fmt::format("name the group, as in {} or {}", found->full_name(), metric.full_name())};
      }
      found = &metric;
    }
  }
  return found;
}

}  // namespace

std::uint64_t GpuMetric::code() const {
  // FNV-1a, cut to 48 bits: short to type, and still unlikely to collide in a large catalogue.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char each : full_name())
    hash = (hash ^ static_cast<unsigned char>(each)) * 0x100000001b3;
  return (hash ^ hash >> 48) & 0xffffffffffff;
}

std::string GpuMetric::code_text() const { return fmt::format("0x{:012x}", code()); }

std::string GpuMetric::type() const {
  if (!vendor_type.empty()) return vendor_type;
  if (over_time == Aggregate::sum) return "total";
  if (over_time == Aggregate::max) return "peak";
  return over_time == Aggregate::mean ? "mean" : "level";
}

const GpuGroup* find_gpu_group(const GpuGroups& groups, std::string_view name) {
  const GpuGroup* found = nullptr;
  for (const GpuGroup& group : groups) {
    if (group.name == name) return &group;
    if (found == nullptr && loose_gpu_name(group.name) == loose_gpu_name(name)) found = &group;
  }
  return found;
}

const GpuMetric* find_gpu_metric(const GpuGroups& groups, std::string_view name) {
  if (const auto code = parse_decimal_or_hex(lowercase(name)))
    return only_gpu_metric(groups, name, [&](const GpuMetric& m) { return m.code() == *code; });
  const GpuMetric* exact = only_gpu_metric(
      groups, name, [&](const GpuMetric& m) { return m.name == name || m.full_name() == name; });
  if (exact != nullptr) return exact;
  const std::string wanted = loose_gpu_name(name);
  return only_gpu_metric(groups, name, [&](const GpuMetric& m) {
    return loose_gpu_name(m.name) == wanted || loose_gpu_name(m.full_name()) == wanted;
  });
}

void merge_gpu_groups(GpuGroups& all, const GpuGroups& more) {
  for (const GpuGroup& group : more) {
    const auto known = std::ranges::find(all, group.name, &GpuGroup::name);
    if (known == all.end()) {
      all.push_back(group);
      continue;
    }
    for (const GpuMetric& metric : group.metrics) {
      if (std::ranges::count(known->metrics, metric.name, &GpuMetric::name) == 0)
        known->metrics.push_back(metric);
    }
  }
}

std::vector<std::string> gpu_metric_names(const GpuGroups& groups, std::string_view typed) {
  const bool with_group = contains(typed.substr(0, typed.find("__")), ".");
  std::vector<std::string> names;
  for (const GpuGroup& group : groups) {
    for (const GpuMetric& metric : group.metrics)
      names.push_back(with_group ? metric.full_name() : metric.name);
  }
  return names;
}

}  // namespace pm
