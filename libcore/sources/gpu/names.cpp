#include "sources/gpu/names.h"

#include "base/suggest.h"
#include "base/text.h"
#include "sources/event_list.h"
#include "sources/gpu/nvidia/cupti_catalogue.h"

namespace pm {
namespace {

[[noreturn]] void refuse_gpu_metric(const GpuGroups& groups, const std::string& name) {
  throw UsageError{fmt::format("unknown GPU metric '{}'", name),
                   did_you_mean(name, gpu_metric_names(groups, name),
                                "pm-gpu-metrics -a lists the groups, and -g GROUP their metrics")};
}

GpuMetric look_up_cupti_metric(Gpus& gpus, const std::string& name) {
  if (const auto& problem = gpus.state(GpuBackendId::cupti).problem)
    return {.name = name, .problem = problem};
  const auto [base, suffix] = split_cupti_suffix(name);
  const GpuMetric* metric = find_gpu_metric(gpus.groups(GpuBackendId::cupti), base);
  if (metric == nullptr) refuse_gpu_metric(gpus.groups(GpuBackendId::cupti), base);
  return with_cupti_suffix(*metric, suffix);
}

}  // namespace

GpuName parse_gpu_name(std::string_view text) {
  std::string_view rest = trim(text);
  if (lowercase(rest).starts_with("gpu::")) rest.remove_prefix(5);
  // PAPI writes three colons.
  if (rest.starts_with(':')) rest.remove_prefix(1);
  const auto parts = split_unquoted(rest, ':');
  if (parts.empty() || parts[0].empty())
    throw UsageError{fmt::format("'{}' names no GPU metric", text), "pm-gpu-metrics -a lists them"};
  GpuName name{without_quotes(parts[0])};
  if (parts.size() == 1) return name;
  const auto device = parse_unsigned(replaced(lowercase(parts[1]), "device=", ""));
  if (!device || parts.size() > 2) {
    throw UsageError{fmt::format("'{}' does not end in a device's number", text),
                     fmt::format("write {0} for all devices, or {0}:1 for the second", parts[0])};
  }
  name.device = device;
  return name;
}

GpuGroups all_gpu_groups(Gpus& gpus) {
  GpuGroups all = common_gpu_groups();
  for (const GpuBackendId backend : {GpuBackendId::cupti, GpuBackendId::level_zero})
    merge_gpu_groups(all, gpus.groups(backend));
  return all;
}

GpuMetric look_up_gpu_metric(Gpus& gpus, const std::string& name) {
  const GpuGroups& common = common_gpu_groups();
  // Only CUPTI's names have two underscores, as in dram__bytes_read.
  if (contains(name, "__")) return look_up_cupti_metric(gpus, name);
  if (const GpuMetric* metric = find_gpu_metric(common, name)) return *metric;
  const auto dot = name.find('.');
  const bool has_group = dot != std::string::npos;
  if (has_group && find_gpu_group(common, name.substr(0, dot)) != nullptr)
    refuse_gpu_metric(common, name);
  if (const GpuMetric* metric = find_gpu_metric(gpus.groups(GpuBackendId::level_zero), name))
    return *metric;

  const GpuGroups all = all_gpu_groups(gpus);
  if (const GpuMetric* metric = find_gpu_metric(all, name)) return with_cupti_suffix(*metric, "");
  const auto& problem = gpus.state(GpuBackendId::level_zero).problem;
  if (!problem || !has_group || !nearest_names(name, gpu_metric_names(all, name)).empty())
    refuse_gpu_metric(all, name);
  return {.name = name,
          .problem = Problem{"only Level Zero could have that metric, and " + problem->cause,
                             problem->remedy}};
}

std::vector<GpuMetric> match_gpu_metrics(Gpus& gpus, const std::string& pattern) {
  std::vector<GpuMetric> found;
  const auto search = [&](const GpuGroups& groups) {
    for (const GpuGroup& group : groups) {
      for (const GpuMetric& metric : group.metrics) {
        if (matches_glob(pattern, metric.full_name()) || matches_glob(pattern, metric.name))
          found.push_back(with_cupti_suffix(metric, ""));
      }
    }
  };
  search(common_gpu_groups());
  if (found.empty()) search(all_gpu_groups(gpus));
  return found;
}

}  // namespace pm
