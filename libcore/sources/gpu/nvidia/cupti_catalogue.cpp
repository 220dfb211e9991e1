#include "sources/gpu/nvidia/cupti_catalogue.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/suggest.h"
#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

// By cupti::MetricType.
constexpr std::array<std::string_view, 3> cupti_type_names{"counter", "ratio", "throughput"};

cupti::MetricType cupti_type_of(const GpuMetric& metric) {
  return static_cast<cupti::MetricType>(std::ranges::find(cupti_type_names, metric.vendor_type) -
                                        cupti_type_names.begin());
}

std::string cupti_unit_description(const std::string& unit) {
  constexpr std::array<std::pair<std::string_view, const char*>, 20> known{
      {{"ctc", "Chip-to-chip link"},
       {"dram", "Device memory"},
       {"dramc", "Memory controllers"},
       {"fbpa", "Frame buffer partitions"},
       {"fe", "Front end, which takes the driver's commands"},
       {"gcc", "Constant and instruction cache of a GPC"},
       {"gpc", "General processing clusters"},
       {"gpu", "The whole GPU"},
       {"gr", "Graphics and compute engine"},
       {"idc", "Indexed constant caches"},
       {"l1tex", "L1 data and texture caches"},
       {"lrc", "L2 request coalescer"},
       {"lts", "L2 cache slices"},
       {"nvlrx", "NVLink receivers"},
       {"nvltx", "NVLink transmitters"},
       {"pcie", "The link to the host"},
       {"sm", "Streaming multiprocessors"},
       {"smsp", "Sub-partitions of the SMs, each with a warp scheduler"},
       {"sys", "System interface"},
       {"tpc", "Texture processing clusters"}}};
  for (const auto& [name, text] : known) {
    if (name == unit) return text;
  }
  return "Hardware counters of the unit " + unit;
}

std::string cupti_text(const char* text) { return text == nullptr ? "" : text; }

// CUPTI runs the factors of a unit together, as in gpc_cyclewarp.
std::string with_factors_apart(std::string unit) {
  for (const std::string_view factor : {"_cycle", "_request", "byte", "cga", "cta"}) {
    const std::size_t start = unit.find(factor);
    const std::size_t end = start + factor.size();
    if (start != std::string::npos && end < unit.size() && unit[end] != '/' && unit[end] != '_')
      return unit.insert(end, "*");
  }
  return unit;
}

std::string usual_cupti_suffix(const GpuMetric& metric) {
  if (cupti_type_of(metric) == cupti::MetricType::counter) return ".sum";
  return cupti_type_of(metric) == cupti::MetricType::ratio ? ".ratio"
                                                           : ".avg.pct_of_peak_sustained_elapsed";
}

// Before release 13, CUPTI answers a question about a metric only if its name has a suffix.
GpuMetric cupti_base_metric(const CuptiHost& host, const char* name, std::size_t type) {
  GpuMetric metric{.name = name,
                   .backend = GpuBackendId::cupti,
                   .vendor_type = std::string{cupti_type_names.at(type)}};
  const std::string asked = name + usual_cupti_suffix(metric);
  const auto about = host.cupti().call(
      cupti::HostGetMetricProperties{.host = host.handle(), .name = asked.c_str()});
  metric.group = cupti_text(about.hardware_unit);
  metric.description = cupti_text(about.description);
  metric.unit = with_factors_apart(cupti_text(about.unit));
  if (metric.group.empty()) metric.group = "other";
  if (metric.unit == "byte") metric.unit = "B";
  if (metric.unit == "percent") metric.unit = "share";
  if (metric.unit == "nanosecond") metric.unit = "s";
  return metric;
}

// Those that CUPTI gives each type of metric.
std::vector<std::string> possible_cupti_suffixes(cupti::MetricType type) {
  if (type == cupti::MetricType::ratio) return {".ratio", ".pct", ".max_rate"};
  std::vector<std::string> all;
  for (const std::string rollup : {".sum", ".avg", ".min", ".max"}) {
    for (const std::string_view rest :
         {"", ".per_second", ".per_cycle_active", ".per_cycle_elapsed", ".peak_sustained",
          ".peak_sustained_active", ".peak_sustained_active.per_second", ".peak_sustained_elapsed",
          ".peak_sustained_elapsed.per_second", ".pct_of_peak_sustained_active",
          ".pct_of_peak_sustained_elapsed"}) {
      if (type == cupti::MetricType::counter || rest.starts_with(".pct"))
        all.push_back(rollup + std::string{rest});
    }
  }
  return all;
}

void require_cupti_suffix(const GpuMetric& metric, const std::string& suffix,
                          const std::vector<std::string>& suffixes) {
  if (std::ranges::count(suffixes, suffix) > 0) return;
  throw UsageError{
      fmt::format("{} has no suffix '{}'", metric.name, suffix),
      did_you_mean(suffix, suffixes, "leave it out for " + usual_cupti_suffix(metric))};
}

std::optional<std::size_t> cupti_passes(const Cupti& cupti, const std::string& chip,
                                        cupti::Profiler profiler, const std::string& name) {
  try {
    return CuptiHost{cupti, chip, profiler}.configure({name.c_str()}).passes;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

GpuGroups cupti_groups(const CuptiHost& host) {
  std::map<std::string, std::vector<GpuMetric>> by_unit;
  for (std::size_t type = 0; type < cupti_type_names.size(); ++type) {
    const auto list = host.cupti().call(cupti::HostGetBaseMetrics{
        .host = host.handle(), .type = static_cast<cupti::MetricType>(type)});
    // A later call may reuse the list's memory.
    for (const std::string& name : std::vector<std::string>{list.names, list.names + list.count}) {
      GpuMetric metric = cupti_base_metric(host, name.c_str(), type);
      by_unit[metric.group].push_back(std::move(metric));
    }
  }
  GpuGroups groups;
  for (auto& [unit, metrics] : by_unit)
    groups.push_back({unit, cupti_unit_description(unit), std::move(metrics)});
  return groups;
}

std::pair<std::string, std::string> split_cupti_suffix(const std::string& name) {
  const auto dot = name.find('.', name.find("__"));
  if (dot == std::string::npos) return {name, ""};
  return {name.substr(0, dot), lowercase(name.substr(dot))};
}

GpuMetric with_cupti_suffix(GpuMetric metric, const std::string& suffix) {
  if (metric.backend != GpuBackendId::cupti) return metric;
  const std::string chosen = suffix.empty() ? usual_cupti_suffix(metric) : suffix;
  require_cupti_suffix(metric, chosen, possible_cupti_suffixes(cupti_type_of(metric)));
  metric.name += chosen;
  if (metric.unit == "s") metric.scale = 1e-9;
  if (metric.unit != "B" && metric.unit != "s") metric.unit.clear();

  const bool is_share = contains(chosen, ".pct");
  if (is_share) {
    metric.unit = "share";
    metric.scale = 0.01;
  } else if (chosen.ends_with(".per_second")) {
    metric.unit = (metric.unit.empty() ? "1" : metric.unit) + "/s";
  }
  if (contains(chosen, ".per_") || is_share || chosen.ends_with(".peak_sustained"))
    metric.over_time = Aggregate::mean;
  if (is_share || chosen.starts_with(".avg")) metric.over_devices = Aggregate::mean;

  // Neither a sum nor a mean of the samples' values gives these for a longer time.
  if (cupti_type_of(metric) == cupti::MetricType::ratio || chosen.ends_with("cycle_active") ||
      chosen.ends_with("pct_of_peak_sustained_active")) {
    metric.problem = {"a ratio cannot be added up over the GPU's samples",
                      "measure its two counters, and divide them with pm-stat --metric"};
  } else if (chosen.starts_with(".m") || contains(metric.name, "__time_start") ||
             contains(metric.name, "__time_end")) {
    metric.problem = {"an extreme or a timestamp cannot be added up over the GPU's samples",
                      "use a counter's .sum or .avg"};
  }
  return metric;
}

CuptiDetails cupti_details(const Cupti& cupti, const std::string& chip, const GpuMetric& base,
                           const std::string& suffix) {
  CuptiDetails details;
  const std::string asked = base.name + usual_cupti_suffix(base);
  for (const auto profiler : {cupti::Profiler::range, cupti::Profiler::sampling}) {
    const CuptiHost host{cupti, chip, profiler};
    cupti::HostGetSubMetrics list{
        .host = host.handle(), .type = cupti_type_of(base), .name = asked.c_str()};
    if (cupti.attempt(list) != cupti::success) continue;
    details.suffixes.assign(list.suffixes, list.suffixes + list.count);
    break;
  }
  const std::string chosen = suffix.empty() ? usual_cupti_suffix(base) : suffix;
  if (!suffix.empty()) require_cupti_suffix(base, suffix, details.suffixes);
  details.measured = base.name + chosen;
  details.passes = cupti_passes(cupti, chip, cupti::Profiler::range, details.measured);
  details.sampling_passes = cupti_passes(cupti, chip, cupti::Profiler::sampling, details.measured);
  return details;
}

}  // namespace pm
