// The measured processes' engine time and memory, from the DRM lines of /proc/PID/fdinfo.
#pragma once

#include "sources/gpu/backend.h"

namespace pm {

void open_drm_clients(const Sysroot& root, const GpuDevice& device, const GpuTallies& tallies,
                      const Target& target, GpuProbes& probes);

}  // namespace pm
