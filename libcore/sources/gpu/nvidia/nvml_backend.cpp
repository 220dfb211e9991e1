// NVIDIA's devices and their sensors, through NVML.
#include <limits>
#include <map>

#include "sources/gpu/gauges.h"
#include "sources/gpu/nvidia/nvml_library.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

// NVML's marker for "no value" has all bits set.
template <typename Number>
long double nvml_number(Number number, Number most = std::numeric_limits<Number>::max() - 1) {
  if (number > most) throw Error{"NVML marks it as having no value"};
  return number;
}

class NvmlSensors {
 public:
  NvmlSensors(const Nvml& nvml, const GpuDevice& device)
      : nvml_{&nvml}, device_{device.mig_id ? device.mig_handles.at(0) : device.nvml} {}

  [[nodiscard]] std::optional<GpuGauge> gauge(const std::string& name) const {
    if (name.starts_with("throttle.")) return throttle(name.substr(9));
    if (name.starts_with("ecc.")) return ecc(name);
    const std::map<std::string, GpuGauge> gauges{
        {"device.utilization", utilization(&nvml::Utilization::gpu)},
        {"device.memory_utilization", utilization(&nvml::Utilization::memory)},
        {"device.memory_used", {[*this] { return nvml_number(memory().used); }}},
        {"device.memory_total", {[*this] { return nvml_number(memory().total); }}},
        {"device.clock", plain("nvmlDeviceGetClockInfo", 1e6L, nvml::clock_sm)},
        {"device.memory_clock", plain("nvmlDeviceGetClockInfo", 1e6L, nvml::clock_memory)},
        {"device.power", {[*this] { return milliwatts() / 1000; }, 100ms}},
        {"device.power_limit", plain("nvmlDeviceGetEnforcedPowerLimit", 1e-3L)},
        {"device.energy",
         {[*this] { return millijoules() / 1000; }, 200ms, GpuGauge::Kind::counter}},
        {"device.temperature", plain("nvmlDeviceGetTemperature", 1, nvml::temperature_gpu)},
        {"pcie.generation", plain("nvmlDeviceGetCurrPcieLinkGeneration", 1)},
        {"pcie.lanes", plain("nvmlDeviceGetCurrPcieLinkWidth", 1)}};
    const auto found = gauges.find(name);
    return found == gauges.end() ? std::nullopt : std::optional{found->second};
  }

  // Each call watches the link for 20 ms.
  [[nodiscard]] std::optional<GpuGauge> blocking_gauge(const std::string& name) const {
    if (name != "pcie.transmit_rate" && name != "pcie.receive_rate") return std::nullopt;
    const int counter =
        name == "pcie.transmit_rate" ? nvml::transmitted_bytes : nvml::received_bytes;
    return GpuGauge{plain("nvmlDeviceGetPcieThroughput", 1024, counter).read, 100ms};
  }

 private:
  template <typename... Arguments>
  [[nodiscard]] GpuGauge plain(const char* function, long double scale,
                               Arguments... arguments) const {
    return {[=, *this] {
      return nvml_number(nvml_->get<unsigned>(function, device_, arguments...)) * scale;
    }};
  }

  // The driver averages over a sixth of a second, and on some models over more.
  [[nodiscard]] GpuGauge utilization(unsigned nvml::Utilization::*part) const {
    return {[*this, part] {
              const auto rates =
                  nvml_->get<nvml::Utilization>("nvmlDeviceGetUtilizationRates", device_);
              return nvml_number(rates.*part, 100U) / 100;
            },
            167ms};
  }

  [[nodiscard]] nvml::Memory memory() const {
    nvml::MemoryV2 newer{};
    if (nvml_->attempt("nvmlDeviceGetMemoryInfo_v2", device_, &newer) == nvml::success)
      return {newer.total, newer.free, newer.used};
    return nvml_->get<nvml::Memory>("nvmlDeviceGetMemoryInfo", device_);
  }

  // On newer models the older call gives the mean of the last second.
  [[nodiscard]] long double milliwatts() const {
    nvml::FieldValue field{.field = nvml::field_power_instant};
    if (nvml_->attempt("nvmlDeviceGetFieldValues", device_, 1, &field) == nvml::success &&
        field.status == nvml::success && field.type == nvml::value_unsigned)
      return nvml_number(field.value);
    return nvml_number(nvml_->get<unsigned>("nvmlDeviceGetPowerUsage", device_));
  }

  [[nodiscard]] long double millijoules() const {
    return nvml_number(nvml_->get<std::uint64_t>("nvmlDeviceGetTotalEnergyConsumption", device_));
  }

  [[nodiscard]] GpuGauge ecc(const std::string& name) const {
    const int type =
        name.starts_with("ecc.corrected") ? nvml::errors_corrected : nvml::errors_uncorrected;
    const bool lifetime = name.ends_with("_lifetime");
    return {.read =
                [=, *this] {
                  const char* function = "nvmlDeviceGetTotalEccErrors";
                  std::uint64_t count = 0;
                  const nvml::Status status = nvml_->attempt(
                      function, device_, type,
                      lifetime ? nvml::over_lifetime : nvml::since_driver_load, &count);
                  if (status == nvml::not_supported)
                    throw GpuLacks{"the device has no ECC, or it is switched off",
                                   "nvidia-smi -q -d ECC shows which"};
                  nvml_->check(status, function);
                  return nvml_number(count);
                },
            .kind = lifetime ? GpuGauge::Kind::level : GpuGauge::Kind::counter,
            .may_stand_still = true};
  }

  [[nodiscard]] GpuGauge throttle(const std::string& reason) const {
    const std::map<std::string, std::uint64_t> masks{
        {"power_cap", nvml::reason_power_cap},
        {"thermal", nvml::reason_software_thermal | nvml::reason_hardware_thermal},
        {"hardware_slowdown", nvml::reason_hardware_slowdown},
        {"power_brake", nvml::reason_power_brake},
        {"sync_boost", nvml::reason_sync_boost},
        {"clock_setting", nvml::reason_application_clocks | nvml::reason_display_clock}};
    return {[*this, mask = masks.at(reason)]() -> long double {
      std::uint64_t reasons = 0;
      if (nvml_->attempt("nvmlDeviceGetCurrentClocksEventReasons", device_, &reasons) !=
          nvml::success)
        nvml_->call("nvmlDeviceGetCurrentClocksThrottleReasons", device_, &reasons);
      nvml_number(reasons);
      return (reasons & mask) == 0 ? 0 : 1;
    }};
  }

  const Nvml* nvml_;
  void* device_;
};

// Under MIG each metric belongs either to the instances or to their GPU, so that no total has it
// twice. This refuses the tallies of the other kind, and gives the rest.
GpuTallies tallies_under_mig(const GpuDevice& device, const GpuTallies& tallies) {
  if (!device.mig_id && !device.has_mig_instances) return tallies;
  GpuTallies own;
  for (GpuTally* tally : tallies) {
    const std::string name = tally->metric().full_name();
    const bool of_instance = name == "device.memory_used" || name == "device.memory_total" ||
                             name == "command.memory" ||
                             (name.starts_with("gpm.") && !name.starts_with("gpm.nvlink"));
    if (name == "device.utilization") {
      tally->refuse(GpuLacks{"NVML does not support it under MIG",
                             "use gpu::gpm.graphics_activity, on Hopper and newer"});
    } else if (of_instance == device.mig_id.has_value()) {
      own.push_back(tally);
    } else {
      tally->refuse(GpuLacks{of_instance ? "the GPU's MIG instances each have their own"
                                         : "only the whole GPU has it, and no MIG instance"});
    }
  }
  return own;
}

class NvmlBackend final : public GpuBackend {
 public:
  std::string load(GpuDevices& devices) override {
    nvml_ = std::make_unique<Nvml>();
    GpuDevices instances;
    for (GpuDevice& device : visible_nvidia_devices(*nvml_)) {
      const GpuDevices own = visible_mig_instances(*nvml_, device);
      instances.insert(instances.end(), own.begin(), own.end());
      device.has_mig_instances = !own.empty();
      devices.push_back(std::move(device));
    }
    devices.insert(devices.end(), instances.begin(), instances.end());
    std::array<char, nvml::text_size + 1> version{};
    nvml_->attempt("nvmlSystemGetDriverVersion", version.data(), nvml::text_size);
    return version.data();
  }

  void open(const GpuDevice& device, const GpuTallies& wanted, const Target& target,
            GpuProbes& probes) override {
    if (device.driver != "nvidia") return;
    const GpuTallies tallies = tallies_under_mig(device, wanted);
    if (device.nvml == nullptr) {
      for (GpuTally* tally : tallies)
        tally->refuse(
            Error{"NVML cannot reach the GPU, which may be lost", "see dmesg for Xid errors"});
      return;
    }
    const NvmlSensors sensors{*nvml_, device};
    open_nvml_gpm(*nvml_, device, tallies, probes);
    open_gpu_gauges(
        tallies, [&](const auto& name) { return sensors.gauge(name); }, probes);
    open_gpu_gauges(
        tallies, [&](const auto& name) { return sensors.blocking_gauge(name); }, probes, true);
    open_nvml_processes(*nvml_, device, tallies, target, probes);
  }

 private:
  std::unique_ptr<Nvml> nvml_;
};

}  // namespace

std::unique_ptr<GpuBackend> make_nvml_backend() { return std::make_unique<NvmlBackend>(); }

}  // namespace pm
