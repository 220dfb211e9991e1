// NVIDIA's hardware metrics. A name is a base, such as dram__bytes_read, and a suffix, such as
// .sum.
#pragma once

#include "sources/gpu/metric.h"
#include "sources/gpu/nvidia/cupti_library.h"

namespace pm {

// CUPTI's name for a chip or a product, as users write it. Throws UsageError.
std::string find_nvidia_chip(const Cupti& cupti, const std::string& typed);

// The base metrics, in a group for each hardware unit.
GpuGroups cupti_groups(const CuptiHost& host);

std::pair<std::string, std::string> split_cupti_suffix(const std::string& name);

// The metric as it is measured; an empty suffix is the usual one. Another back end's metric comes
// back unchanged. Throws UsageError for a suffix that its type of metric never has.
GpuMetric with_cupti_suffix(GpuMetric metric, const std::string& suffix);

struct CuptiDetails {
  std::vector<std::string> suffixes;
  // The name with its suffix, which the passes are for.
  std::string measured;
  // Empty if that profiler does not have the metric.
  std::optional<std::size_t> passes;
  std::optional<std::size_t> sampling_passes;
};

// Throws UsageError for a suffix that the metric does not have.
CuptiDetails cupti_details(const Cupti& cupti, const std::string& chip, const GpuMetric& base,
                           const std::string& suffix);

}  // namespace pm
