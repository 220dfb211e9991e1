// What a GPU can measure: metrics in groups, and how to find one.
#pragma once

#include <cstdint>
#include <string_view>

#include "sources/event.h"

namespace pm {

// In the order in which they number the devices, so that NVIDIA's have the numbers of CUDA.
enum class GpuBackendId { nvml, cupti, drm, level_zero };

struct GpuMetric {
  std::string group;
  std::string name;
  std::string description;
  // A base unit, or empty for a count.
  std::string unit;
  Aggregate over_time = Aggregate::sum;
  Aggregate over_devices = Aggregate::sum;
  Scope scope = Scope::device;
  std::string caveat;
  // For a vendor's own metric: its back end, its type in the vendor's words, and base units per
  // vendor's unit.
  std::optional<GpuBackendId> backend;
  std::string vendor_type;
  double scale = 1;
  // Why it can be listed but not measured.
  std::optional<Problem> problem;

  [[nodiscard]] std::string full_name() const { return group + "." + name; }
  // A hash of the full name, so it is the same on every machine.
  [[nodiscard]] std::uint64_t code() const;
  [[nodiscard]] std::string code_text() const;
  [[nodiscard]] std::string type() const;
};

struct GpuGroup {
  std::string name;
  std::string description;
  std::vector<GpuMetric> metrics;
};
using GpuGroups = std::vector<GpuGroup>;

// The groups that mean the same for every vendor. Knowing them loads no library.
const GpuGroups& common_gpu_groups();

// Letter case, - and _ do not matter. These give null if nothing has that name.
const GpuGroup* find_gpu_group(const GpuGroups& groups, std::string_view name);
// Takes GROUP.METRIC, METRIC or a code. Throws UsageError if several groups have that METRIC.
const GpuMetric* find_gpu_metric(const GpuGroups& groups, std::string_view name);

// Adds the groups and metrics that `all` does not have yet.
void merge_gpu_groups(GpuGroups& all, const GpuGroups& more);

// Candidates for a suggestion, with their groups if `typed` has one.
std::vector<std::string> gpu_metric_names(const GpuGroups& groups, std::string_view typed);

}  // namespace pm
