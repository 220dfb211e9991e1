// Intel's devices and their metric groups, through Level Zero.
#include <algorithm>

#include "base/text.h"
#include "sources/gpu/intel/level_zero_library.h"

namespace pm {
namespace {

class LevelZeroBackend final : public GpuBackend {
 public:
  std::string load(GpuDevices& devices) override {
    library_ = std::make_unique<LevelZero>();
    for (void* driver : library_->handles("zeDriverGet")) {
      for (void* handle : library_->handles("zeDeviceGet", driver)) add(driver, handle, devices);
    }
    if (own_.empty())
      throw Error{"Level Zero has no GPU",
                  "check access to /dev/dri/renderD*, and ZE_AFFINITY_MASK"};
    if (std::ranges::all_of(own_,
                            [](const LevelZeroDevice& each) { return each.groups.empty(); })) {
      throw Error{
          "Level Zero's driver offers no metric groups" + why_no_groups_,
          fmt::format("install Intel's metrics-discovery and metrics-library packages, leave "
                      "ZET_ENABLE_METRICS unset, and {}",
                      level_zero_paranoid_remedy)};
    }
    return {};
  }

  GpuGroups groups() override {
    GpuGroups all;
    for (const LevelZeroDevice& device : own_) {
      for (const LevelZeroGroup& each : device.groups) merge_gpu_groups(all, {each.group});
    }
    return all;
  }

  void open(const GpuDevice& device, const GpuTallies& tallies, const Target& /*target*/,
            GpuProbes& probes) override {
    const auto found = std::ranges::find(own_, device.level_zero, &LevelZeroDevice::handle);
    if (found != own_.end()) open_level_zero_streams(*library_, *found, tallies, probes);
  }

 private:
  [[nodiscard]] std::string pci_address(void* handle) const {
    ze::PciProperties pci;
    try {
      library_->call("zeDevicePciGetPropertiesExt", handle, &pci);
    } catch (const Error&) {
      return {};
    }
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.device, pci.function);
  }

  void add(void* driver, void* handle, GpuDevices& devices) {
    ze::DeviceProperties about;
    library_->call("zeDeviceGetProperties", handle, &about);
    if (about.type != ze::device_type_gpu) return;
    const std::string address = pci_address(handle);
    // DRM may have found it already. A second tile has the same address, and is a device of its
    // own.
    const auto known = std::ranges::find_if(devices, [&](const GpuDevice& each) {
      return !address.empty() && each.pci_address == address && each.level_zero == nullptr;
    });
    GpuDevice& device = known != devices.end()
                            ? *known
                            : devices.emplace_back(GpuDevice{"", "Level Zero", address});
    device.name = level_zero_text(about.name);
    device.level_zero = handle;
    own_.push_back({driver, handle});
    try {
      own_.back().groups = level_zero_groups(*library_, handle);
    } catch (const Error& error) {
      why_no_groups_ = fmt::format(": {}", error.what());
    }
  }

  std::unique_ptr<LevelZero> library_;
  std::vector<LevelZeroDevice> own_;
  std::string why_no_groups_;
};

}  // namespace

std::unique_ptr<GpuBackend> make_level_zero_backend() {
  return std::make_unique<LevelZeroBackend>();
}

}  // namespace pm
