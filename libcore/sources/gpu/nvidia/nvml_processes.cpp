// The device memory of the measured processes, from NVML's lists of processes.
#include <map>

#include "sources/gpu/nvidia/nvml_library.h"
#include "sources/gpu/process_tree.h"

namespace pm {
namespace {

class NvmlProcessProbe final : public GpuProbe {
 public:
  NvmlProcessProbe(const Nvml& nvml, void* device, GpuTally* tally, const Target& target)
      : GpuProbe{{tally}}, nvml_{nvml}, device_{device}, processes_{target} {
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
  // A process that both computes and draws is in both lists, with the same memory.
  std::map<pid_t, std::uint64_t> memory_by_process() {
    std::map<pid_t, std::uint64_t> memory;
    for (const char* function :
         {"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetGraphicsRunningProcesses_v3"}) {
      auto count = static_cast<unsigned>(list_.size());
      nvml::Status status = nvml_.attempt(function, device_, &count, list_.data());
      if (status == nvml::insufficient_size) {
        list_.resize(count += 64);
        status = nvml_.attempt(function, device_, &count, list_.data());
      }
      nvml_.check(status, function);
      for (std::size_t i = 0; i < count && i < list_.size(); ++i)
        memory[static_cast<pid_t>(list_[i].pid)] = list_[i].memory;
    }
    return memory;
  }

  const Nvml& nvml_;
  void* device_;
  ProcessTree processes_;
  std::vector<nvml::Process> list_{64};
  bool seen_ = false;
};

}  // namespace

void open_nvml_processes(const Nvml& nvml, void* device, const GpuTallies& tallies,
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
