// The device memory of the measured processes, from NVML's lists of processes.
#include <map>

#include "sources/gpu/nvidia/nvml_library.h"
#include "sources/gpu/process_tree.h"

namespace pm {
namespace {

class NvmlProcessProbe final : public GpuProbe {
 public:
  NvmlProcessProbe(const Nvml& nvml, const GpuDevice& device, GpuTally* tally, const Target& target)
      : GpuProbe{{tally}},
        nvml_{nvml},
        handles_{device.mig_id ? device.mig_handles : std::vector{device.nvml}},
        processes_{target} {
    memory_by_process();
  }

  [[nodiscard]] Duration period() const override { return std::chrono::milliseconds{50}; }
  void start() override { seen_ = false; }

  void sample(Moment /*moment*/) override {
    const auto memory = memory_by_process();
    long double bytes = 0;
    for (const pid_t pid : processes_.members()) {
      const auto found = memory.find(pid);
      if (found == memory.end()) continue;
      if (found->second == UINT64_MAX) throw Error{"NVML marks it as having no value"};
      bytes += found->second;
      seen_ = true;
    }
    if (seen_) tallies()[0]->add(bytes, {});
  }

 private:
  // A process can be in several lists, with the same memory. A client of MPS is only in the last.
  std::map<pid_t, std::uint64_t> memory_by_process() {
    std::map<pid_t, std::uint64_t> memory;
    for (void* handle : handles_) {
      add_list("nvmlDeviceGetComputeRunningProcesses_v3", handle, true, memory);
      add_list("nvmlDeviceGetGraphicsRunningProcesses_v3", handle, false, memory);
      add_list("nvmlDeviceGetMPSComputeRunningProcesses_v3", handle, false, memory);
    }
    return memory;
  }

  void add_list(const char* function, void* handle, bool required,
                std::map<pid_t, std::uint64_t>& memory) {
    auto count = static_cast<unsigned>(list_.size());
    nvml::Status status = nvml_.attempt(function, handle, &count, list_.data());
    if (status == nvml::insufficient_size) {
      list_.resize(count += 64);
      status = nvml_.attempt(function, handle, &count, list_.data());
    }
    if (!required && (status == nvml::not_supported || status == nvml::function_not_found)) return;
    nvml_.check(status, function);
    for (std::size_t i = 0; i < count && i < list_.size(); ++i) {
      // UINT64_MAX marks a missing value, so another list's number wins.
      auto& bytes = memory.try_emplace(static_cast<pid_t>(list_[i].pid), UINT64_MAX).first->second;
      if (bytes == UINT64_MAX) bytes = list_[i].memory;
    }
  }

  const Nvml& nvml_;
  std::vector<void*> handles_;
  ProcessTree processes_;
  std::vector<nvml::Process> list_{64};
  bool seen_ = false;
};

}  // namespace

void open_nvml_processes(const Nvml& nvml, const GpuDevice& device, const GpuTallies& tallies,
                         const Target& target, GpuProbes& probes) {
  for (GpuTally* tally : tallies) {
    if (tally->metric().full_name() != "command.memory") continue;
    try {
      probes.push_back(std::make_unique<NvmlProcessProbe>(nvml, device, tally, target));
      tally->serve();
      tally->explain_no_values({"NVML listed none of the measured processes on the device",
                                "in a container, it may know them only with --pid=host"});
    } catch (const Error& error) {
      tally->refuse(error);
    }
  }
}

}  // namespace pm
