// What i915 and xe report outside their sensors' files. None of it needs Level Zero. Most users
// lack the permission, which counts as GpuLacks so that the totals of other vendors' GPUs keep a
// value.
#pragma once

#include "sources/gpu/gauges.h"

namespace pm {

// From the render node: all of the device's memory, or what is `used` of it.
GpuGauge intel_memory_gauge(const Sysroot& root, const GpuDevice& card, bool used);

// The share of the time in which the busiest engine worked, from the driver's PMU.
GpuGauge intel_utilization_gauge(const Sysroot& root, const GpuDevice& card);

}  // namespace pm
