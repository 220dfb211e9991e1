#include "sources/gpu/names.h"

#include <set>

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

// Nothing unless a device's chip has the metric, but PM sampling does not.
std::optional<Problem> why_not_sampled(Gpus& gpus, const std::string& base) {
  const Cupti cupti;
  std::set<std::string> tried{""};
  for (const GpuDevice& device : gpus.devices()) {
    if (!tried.insert(device.chip).second) continue;
    const GpuGroups all = cupti_groups(CuptiHost{cupti, device.chip, cupti::Profiler::range});
    const GpuMetric* metric = find_gpu_metric(all, base);
    if (metric == nullptr) continue;
    const bool comes_later =
        cupti.version() < cupti::version_with_dram_bytes &&
        (metric->name.starts_with("dram__bytes") || metric->name.starts_with("dram__sectors"));
    return Problem{fmt::format("this CUPTI cannot sample {} on {}", metric->name, device.chip),
                   comes_later ? "use CUDA 12.9 or newer, or gpu::dram__read_throughput and "
                                 "gpu::dram__write_throughput"
                               : "choose another metric, or use Nsight Compute"};
  }
  return std::nullopt;
}

GpuMetric look_up_cupti_metric(Gpus& gpus, const std::string& name) {
  if (const auto& problem = gpus.state(GpuBackendId::cupti).problem)
    return {.name = name, .problem = problem};
  const auto [base, suffix] = split_cupti_suffix(name);
  const GpuMetric* metric = find_gpu_metric(gpus.groups(GpuBackendId::cupti), base);
  if (metric != nullptr) return with_cupti_suffix(*metric, suffix);
  if (auto problem = why_not_sampled(gpus, base))
    return {.name = name, .problem = std::move(problem)};
  refuse_gpu_metric(gpus.groups(GpuBackendId::cupti), base);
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
