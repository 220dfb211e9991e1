// The hardware counters of the NVIDIA devices that NVML found.
#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "sources/gpu/nvidia/cupti_catalogue.h"
#include "sources/gpu/nvidia/cupti_sampling.h"

namespace pm {
namespace {

class CuptiBackend final : public GpuBackend {
 public:
  std::string load(GpuDevices& devices) override {
    // Initialising the profiler without a driver is not safe.
    if (std::ranges::all_of(devices, [](const GpuDevice& each) { return each.nvml == nullptr; })) {
      find_cupti(false);
      throw Error{"CUPTI is installed, but there is no NVIDIA GPU to sample",
                  "pm-gpu-metrics --chip H100 lists a chip's counters without one"};
    }
    cupti_ = std::make_unique<Cupti>();
    const SharedLibrary cuda{"libcuda.so.1", "install NVIDIA's driver"};
    if (const int status = cuda.function<int(unsigned)>("cuInit")(0); status != 0)
      throw Error{fmt::format("cuInit failed with CUDA error {}", status),
                  "see nvidia-smi and dmesg"};
    cupti_->call(cupti::ProfilerInitialize{});
    for (GpuDevice& device : devices) {
      int ordinal = 0;
      if (device.nvml == nullptr || device.mig_id ||
          cuda.function<int(int*, const char*)>("cuDeviceGetByPCIBusId")(
              &ordinal, device.pci_address.c_str()) != 0)
        continue;
      const auto number = static_cast<std::size_t>(ordinal);
      device.chip = cupti_->call(cupti::DeviceGetChipName{.device = number}).chip;
      ordinals_[device.nvml] = number;
      if (!catalogues_.contains(device.chip)) {
        GpuGroups listed = cupti_groups(CuptiHost{*cupti_, device.chip, cupti::Profiler::sampling});
        catalogues_[device.chip] = std::move(listed);
      }
    }
    if (ordinals_.empty()) throw Error{"CUDA sees none of the NVIDIA GPUs", "see nvidia-smi"};
    return fmt::format("API {}", cupti_->version());
  }

  GpuGroups groups() override {
    GpuGroups all;
    for (const auto& entry : catalogues_) merge_gpu_groups(all, entry.second);
    return all;
  }

  void open(const GpuDevice& device, const GpuTallies& tallies, const Target& /*target*/,
            GpuProbes& probes) override {
    const auto ordinal = ordinals_.find(device.nvml);
    if (ordinal == ordinals_.end() || device.mig_id) return;
    std::set<std::string> known;
    for (const GpuGroup& group : catalogues_[device.chip]) {
      for (const GpuMetric& metric : group.metrics) known.insert(metric.name);
    }
    GpuTallies own;
    std::ranges::copy_if(tallies, std::back_inserter(own), [&](const GpuTally* tally) {
      return tally->metric().backend == GpuBackendId::cupti &&
             known.contains(split_cupti_suffix(tally->metric().name).first);
    });
    try {
      if (!own.empty()) open_cupti_sampling(*cupti_, ordinal->second, device.chip, own, probes);
    } catch (const Error& error) {
      for (GpuTally* tally : own) tally->refuse(error);
    }
  }

 private:
  std::unique_ptr<Cupti> cupti_;
  // By NVML's handle.
  std::map<void*, std::size_t> ordinals_;
  std::map<std::string, GpuGroups> catalogues_;
};

}  // namespace

std::unique_ptr<GpuBackend> make_cupti_backend() { return std::make_unique<CuptiBackend>(); }

}  // namespace pm
