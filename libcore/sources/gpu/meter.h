// Measures GPU events on each of their devices, and adds the devices up.
#pragma once

#include "sources/gpu/gpus.h"
#include "sources/source.h"

namespace pm {

// An Event's detail.
struct GpuEvent {
  GpuMetric metric;
  // Empty for all.
  std::optional<std::size_t> device;
};

// As Source::open.
std::unique_ptr<Meter> open_gpu_events(Gpus& gpus, Events& events,
                                       const std::vector<std::size_t>& own, const Target& target);

}  // namespace pm
