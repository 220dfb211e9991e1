// The energy counter in amdgpu's binary file gpu_metrics.
#pragma once

#include <string_view>

namespace pm {

// Takes the file's bytes, and the GPU's id as in "1002:740c". Throws GpuLacks if the GPU has no
// counter to rely on, and another Error if the bytes are damaged.
long double amd_joules(std::string_view table, std::string_view pci_id);

}  // namespace pm
