// Finds GPU metrics by the names that users type, loading only the back end that a name needs.
#pragma once

#include "sources/gpu/gpus.h"

namespace pm {

// gpu::power:1 is the metric "power" on device 1.
struct GpuName {
  std::string metric;
  std::optional<std::size_t> device;
};

// Drops a leading gpu::. Throws UsageError.
GpuName parse_gpu_name(std::string_view text);

// Throws UsageError, with suggestions. If the name may belong to a back end that does not work
// here, the metric has that back end's problem and no description.
GpuMetric look_up_gpu_metric(Gpus& gpus, const std::string& name);

// Common groups first.
GpuGroups all_gpu_groups(Gpus& gpus);

// A pattern has shell wildcards. It finds a vendor's metrics only if it finds no common ones.
std::vector<GpuMetric> match_gpu_metrics(Gpus& gpus, const std::string& pattern);

}  // namespace pm
