// The instances into which MIG divides an NVIDIA GPU.
#include <algorithm>
#include <map>

#include "base/text.h"
#include "os/environment.h"
#include "sources/gpu/nvidia/nvml_library.h"

namespace pm {
namespace {

// NVML's name ends in a profile, such as 3g.40gb, or 1c.3g.40gb for a part of its compute units.
std::string mig_profile(const std::string& name) {
  const auto start = name.find("MIG ");
  if (start == std::string::npos) return "";
  const auto part = name.find("c.", start);
  return " " + name.substr(part == std::string::npos ? start + 4 : part + 2);
}

}  // namespace

// NVML has a handle for each compute instance. Those of one GPU instance share its memory and its
// counters, so they make one device.
GpuDevices visible_mig_instances(const Nvml& nvml, const GpuDevice& gpu) {
  unsigned mode = 0;
  unsigned pending = 0;
  unsigned count = 0;
  if (gpu.nvml == nullptr ||
      nvml.attempt("nvmlDeviceGetMigMode", gpu.nvml, &mode, &pending) != nvml::success ||
      mode != nvml::mig_enabled)
    return {};
  nvml.attempt("nvmlDeviceGetMaxMigDeviceCount", gpu.nvml, &count);
  const std::string list = lowercase(environment_text("CUDA_VISIBLE_DEVICES"));
  const std::string gpu_uuid = nvml.text("nvmlDeviceGetUUID", gpu.nvml);
  std::map<unsigned, GpuDevice> all;
  std::vector<unsigned> named;
  for (unsigned index = 0; index < count; ++index) {
    void* handle = nullptr;
    unsigned id = 0;
    if (nvml.attempt("nvmlDeviceGetMigDeviceHandleByIndex", gpu.nvml, index, &handle) !=
            nvml::success ||
        nvml.attempt("nvmlDeviceGetGpuInstanceId", handle, &id) != nvml::success)
      continue;
    GpuDevice& instance = all.try_emplace(id, gpu).first->second;
    instance.name = fmt::format("{} MIG{} (instance {})", gpu.name,
                                mig_profile(nvml.text("nvmlDeviceGetName", handle)), id);
    instance.mig_id = id;
    instance.mig_handles.push_back(handle);
    const std::string uuid = lowercase(nvml.text("nvmlDeviceGetUUID", handle));
    if ((!uuid.empty() && contains(list, uuid)) ||
        contains(list, lowercase(fmt::format("MIG-{}/{}/", gpu_uuid, id))))
      named.push_back(id);
  }
  GpuDevices visible;
  for (const auto& [id, instance] : all) {
    if (named.empty() || std::ranges::count(named, id) > 0) visible.push_back(instance);
  }
  return visible;
}

}  // namespace pm
