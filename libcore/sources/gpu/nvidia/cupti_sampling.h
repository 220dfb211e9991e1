// CUPTI's PM sampling, which reads a whole device's hardware counters while any program runs.
#pragma once

#include "sources/gpu/backend.h"
#include "sources/gpu/nvidia/cupti_library.h"

namespace pm {

// `device` is CUDA's number. Serves the tallies that fit into one pass, and refuses the others.
// Throws an Error if the device cannot be sampled.
void open_cupti_sampling(const Cupti& cupti, std::size_t device, const std::string& chip,
                         const GpuTallies& tallies, GpuProbes& probes);

}  // namespace pm
