// Which NVIDIA devices a CUDA program would see, and in which order.
#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "os/environment.h"
#include "sources/gpu/nvidia/nvml_library.h"

namespace pm {
namespace {

struct NvidiaDevice {
  GpuDevice device;
  std::string uuid;
};
using NvidiaDevices = std::vector<NvidiaDevice>;

// A device that is lost keeps its place, without a handle. CUDA does not count a forbidden one.
NvidiaDevices all_nvidia_devices(const Nvml& nvml) {
  NvidiaDevices all;
  const auto count = nvml.get<unsigned>("nvmlDeviceGetCount_v2");
  nvml::Status failure = nvml::success;
  for (unsigned index = 0; index < count; ++index) {
    void* handle = nullptr;
    const nvml::Status status = nvml.attempt("nvmlDeviceGetHandleByIndex_v2", index, &handle);
    if (status != nvml::success) {
      failure = status;
      if (status != nvml::no_permission) all.push_back({{"unreachable NVIDIA GPU", "nvidia"}});
      continue;
    }
    GpuDevice device{nvml.text("nvmlDeviceGetName", handle), "nvidia", "", handle};
    nvml::PciInfo pci{};
    if (nvml.attempt("nvmlDeviceGetPciInfo_v3", handle, &pci) == nvml::success)
      device.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
    all.push_back({device, nvml.text("nvmlDeviceGetUUID", handle)});
  }
  if (all.empty()) nvml.check(failure, "nvmlDeviceGetHandleByIndex_v2");
  return all;
}

// CUDA puts the fastest model first, by a rule that only it knows. It applies the variable too.
std::optional<GpuDevices> in_cuda_order(const NvidiaDevices& all) {
  try {
    const SharedLibrary cuda{"libcuda.so.1", ""};
    if (cuda.function<int(unsigned)>("cuInit")(0) != 0) return std::nullopt;
    GpuDevices ordered(all.size());
    for (const NvidiaDevice& each : all) {
      int ordinal = -1;
      const int status = cuda.function<int(int*, const char*)>("cuDeviceGetByPCIBusId")(
          &ordinal, each.device.pci_address.c_str());
      if (status == 0 && static_cast<std::size_t>(ordinal) < ordered.size())
        ordered[ordinal] = each.device;
    }
    std::erase_if(ordered, [](const GpuDevice& each) { return each.nvml == nullptr; });
    return ordered;
  } catch (const Error&) {
    return std::nullopt;
  }
}

const NvidiaDevice* named_nvidia_device(const Nvml& nvml, const NvidiaDevices& all,
                                        std::string_view entry) {
  if (const auto index = parse_unsigned(entry)) return *index < all.size() ? &all[*index] : nullptr;
  std::string uuid{entry};
  if (entry.starts_with("MIG-GPU-")) {
    uuid = entry.substr(4, entry.find('/') - 4);
  } else if (entry.starts_with("MIG-")) {
    void* instance = nullptr;
    void* parent = nullptr;
    if (nvml.attempt("nvmlDeviceGetHandleByUUID", uuid.c_str(), &instance) != nvml::success ||
        nvml.attempt("nvmlDeviceGetDeviceHandleFromMigDeviceHandle", instance, &parent) !=
            nvml::success)
      return nullptr;
    uuid = nvml.text("nvmlDeviceGetUUID", parent);
  }
  const auto matches = [&](const NvidiaDevice& each) {
    return uuid.starts_with("GPU-") && lowercase(each.uuid).starts_with(lowercase(uuid));
  };
  return std::ranges::count_if(all, matches) == 1 ? &*std::ranges::find_if(all, matches) : nullptr;
}

// As in CUDA, the list ends at its first invalid entry, and a repeated index voids it.
GpuDevices listed_nvidia_devices(const Nvml& nvml, const NvidiaDevices& all,
                                 std::string_view list) {
  std::vector<const NvidiaDevice*> seen;
  GpuDevices chosen;
  for (const std::string_view entry : split(list, ',')) {
    const NvidiaDevice* found = named_nvidia_device(nvml, all, trim(entry));
    if (found == nullptr) break;
    if (std::ranges::count(seen, found) > 0) {
      if (trim(entry).starts_with("MIG-")) continue;
      return {};
    }
    seen.push_back(found);
    chosen.push_back(found->device);
  }
  return chosen;
}

}  // namespace

GpuDevices visible_nvidia_devices(const Nvml& nvml) {
  const NvidiaDevices all = all_nvidia_devices(nvml);
  if (all.empty()) throw Error{"NVIDIA's driver has no device", "see nvidia-smi and dmesg"};
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  const bool mixed = std::ranges::any_of(
      all, [&](const NvidiaDevice& each) { return each.device.name != all[0].device.name; });
  std::optional<GpuDevices> visible;
  if (mixed && environment_text("CUDA_DEVICE_ORDER") != "PCI_BUS_ID") visible = in_cuda_order(all);
  if (!visible && list != nullptr) visible = listed_nvidia_devices(nvml, all, list);
  if (!visible) {
    visible.emplace();
    for (const NvidiaDevice& each : all) visible->push_back(each.device);
  }
  if (visible->empty()) {
    throw Error{fmt::format("CUDA_VISIBLE_DEVICES='{}' hides every NVIDIA GPU",
                            environment_text("CUDA_VISIBLE_DEVICES")),
                "unset it, or name a device in it"};
  }
  return *visible;
}

}  // namespace pm
