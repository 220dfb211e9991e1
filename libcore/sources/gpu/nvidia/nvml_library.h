// Calls NVML, and turns its return codes into errors.
#pragma once

#include "os/shared_library.h"
#include "sources/gpu/backend.h"
#include "sources/gpu/nvidia/nvml_api.h"

namespace pm {

class Nvml {
 public:
  Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  // The arguments' types must be exactly the function's.
  template <typename... Arguments>
  nvml::Status attempt(const char* name, Arguments... arguments) const {
    nvml::Status (*function)(Arguments...) = nullptr;
    try {
      function = library_.function<nvml::Status(Arguments...)>(name);
    } catch (const Error&) {
      return nvml::function_not_found;
    }
    return function(arguments...);
  }

  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    check(attempt(name, arguments...), name);
  }

  // For a function whose last argument takes the result.
  template <typename Result, typename... Arguments>
  Result get(const char* name, Arguments... arguments) const {
    Result result{};
    call(name, arguments..., &result);
    return result;
  }

  // For a function that gives a device's name or the like. Empty on failure.
  std::string text(const char* function, void* device) const;

  // Throws GpuLacks, or another Error, unless it is success.
  void check(nvml::Status status, const char* function) const;

 private:
  SharedLibrary library_;
};

// In the order and with the restrictions of CUDA_VISIBLE_DEVICES. Throws if there are none.
GpuDevices visible_nvidia_devices(const Nvml& nvml);
// Those that the variable names, or else all that this user can reach.
GpuDevices visible_mig_instances(const Nvml& nvml, const GpuDevice& gpu);

void open_nvml_gpm(const Nvml& nvml, const GpuDevice& device, const GpuTallies& tallies,
                   GpuProbes& probes);
void open_nvml_processes(const Nvml& nvml, const GpuDevice& device, const GpuTallies& tallies,
                         const Target& target, GpuProbes& probes);

}  // namespace pm
