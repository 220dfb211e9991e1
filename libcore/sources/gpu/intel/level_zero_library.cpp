#include "sources/gpu/intel/level_zero_library.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/text.h"

namespace pm {
namespace {

constexpr const char* level_zero_remedy =
    "install Level Zero's loader, Intel's compute runtime, and its metrics-discovery and "
    "metrics-library packages";

struct LevelZeroUnit {
  std::string_view theirs;
  const char* ours;
  double scale;
  // A value that holds over a report, and does not grow with its length.
  bool is_level;
};

constexpr std::array level_zero_units{
    LevelZeroUnit{"ns", "s", 1e-9, false},         LevelZeroUnit{"us", "s", 1e-6, false},
    LevelZeroUnit{"ms", "s", 1e-3, false},         LevelZeroUnit{"bytes", "B", 1, false},
    LevelZeroUnit{"percent", "share", 0.01, true}, LevelZeroUnit{"%", "share", 0.01, true},
    LevelZeroUnit{"mhz", "Hz", 1e6, true},         LevelZeroUnit{"hz", "Hz", 1, true},
    LevelZeroUnit{"gbps", "B/s", 1e9, true},       LevelZeroUnit{"gb/s", "B/s", 1e9, true},
    LevelZeroUnit{"bytes/s", "B/s", 1, true}};

GpuMetric level_zero_metric(const std::string& group, const ze::MetricProperties& about) {
  using enum ze::MetricKind;
  constexpr std::array type_names{
      "duration", "event", "event with range", "throughput", "timestamp", "flag", "ratio", "raw"};
  const auto type = static_cast<std::size_t>(about.type);
  GpuMetric metric{.group = group,
                   .name = level_zero_text(about.name),
                   .description = level_zero_text(about.description),
                   .backend = GpuBackendId::level_zero,
                   .vendor_type = type < type_names.size() ? type_names.at(type) : "other"};
  const std::string unit = lowercase(level_zero_text(about.unit));
  bool is_level = about.type == ratio || about.type == flag || unit.ends_with("/s");
  if (const auto* known = std::ranges::find(level_zero_units, unit, &LevelZeroUnit::theirs);
      known != level_zero_units.end()) {
    metric.unit = known->ours;
    metric.scale = known->scale;
    is_level = is_level || known->is_level;
  }
  if (about.type == flag) metric.unit = "share";
  if (is_level) metric.over_time = metric.over_devices = Aggregate::mean;
  if (metric.unit == "B/s") metric.over_devices = Aggregate::sum;
  if (about.type == timestamp || about.type >= raw) {
    metric.over_time = Aggregate::last;
    metric.over_devices = Aggregate::max;
  }
  return metric;
}

}  // namespace

LevelZero::LevelZero() : library_{"libze_loader.so.1", level_zero_remedy} {
  // Drivers offer metrics only if this is set as they start. The command must not inherit it.
  constexpr const char* variable = "ZET_ENABLE_METRICS";
  const bool ours = std::getenv(variable) == nullptr;
  if (ours) ::setenv(variable, "1", 0);
  ze::Status status = attempt("zeInit", ze::init_gpu_only);
  // Newer loaders start their drivers only now.
  std::uint32_t drivers = 0;
  if (status == ze::success)
    status = attempt("zeDriverGet", &drivers, static_cast<void**>(nullptr));
  if (ours) ::unsetenv(variable);
  if (status == ze::uninitialized)
    throw Error{"Level Zero's loader found no Intel GPU driver with metrics", level_zero_remedy};
  check(status, "zeInit");
}

void LevelZero::check(ze::Status status, const char* function, const char* remedy) {
  switch (status) {
    case ze::success:
      return;
    case ze::device_lost:
      throw Error{"the GPU is lost: it was reset or has disappeared", "see dmesg"};
    case ze::insufficient_permissions:
      throw Error{"the kernel refuses this user permission to read the GPU's metrics",
                  level_zero_paranoid_remedy};
    case ze::not_available:
      throw Error{"the GPU's metrics are in use", "end the other profiler"};
    case ze::dropped_data:
      throw Error{"Level Zero dropped some of the GPU's reports",
                  "keep pm running while it measures"};
    default:
      throw Error{fmt::format("{} failed with Level Zero error {:#x}", function, status), remedy};
  }
}

std::string level_zero_text(const ze::Text& text) {
  return {text.data(), ::strnlen(text.data(), text.size())};
}

std::vector<LevelZeroGroup> level_zero_groups(const LevelZero& library, void* device) {
  std::vector<LevelZeroGroup> groups;
  for (void* handle : library.handles("zetMetricGroupGet", device)) {
    ze::GroupProperties about;
    library.call("zetMetricGroupGetProperties", handle, &about);
    const bool streams = (about.sampling & ze::time_based) != 0;
    LevelZeroGroup found{
        {level_zero_text(about.name), level_zero_text(about.description)}, handle, about.domain};
    // A group comes once for streams and once for queries.
    const auto earlier = std::ranges::find_if(
        groups, [&](const LevelZeroGroup& each) { return each.group.name == found.group.name; });
    if (earlier != groups.end() && !streams) continue;
    for (void* metric : library.handles("zetMetricGet", handle)) {
      ze::MetricProperties properties;
      library.call("zetMetricGetProperties", metric, &properties);
      GpuMetric& added =
          found.group.metrics.emplace_back(level_zero_metric(found.group.name, properties));
      if (!streams)
        added.problem = {"its group can only be queried from inside a program",
                         "choose another group"};
    }
    (earlier == groups.end() ? groups.emplace_back() : *earlier) = std::move(found);
  }
  return groups;
}

}  // namespace pm
