// AMD's and Intel's devices, and any other DRM driver's, through the kernel's files.
#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"
#include "os/files.h"
#include "sources/gpu/drm/amd_energy.h"
#include "sources/gpu/drm/cards.h"
#include "sources/gpu/drm/clients.h"
#include "sources/gpu/intel/kernel_gauges.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

// Intel's drivers widen a register of 32 bits only when it is read. At 1 kW it wraps in 262 s.
constexpr Duration drm_counter_gap = 4min;

// What a file holds, which says how the driver marks a missing value.
enum class DrmValue {
  plain,
  percent,
  temperature,
  energy,
  amd_table,
  idle_time,
  power_limit,
  link_width,
  link_speed
};

struct DrmFile {
  std::string_view metric;
  // A path under the card's folder, or a bare name in its hwmon folder or, for a link, in that of
  // the slot's link. Of a metric's rows, the first whose file exists is used.
  std::string_view file;
  long double scale;
  DrmValue value = DrmValue::plain;
  Duration window{};
  GpuGauge::Kind kind = GpuGauge::Kind::level;
};

constexpr std::array drm_files{
    DrmFile{"device.utilization", "device/gpu_busy_percent", 0.01L, DrmValue::percent, 50ms},
    DrmFile{"device.awake", "power/rc6_residency_ms", 1e-3L, DrmValue::idle_time, 50ms,
            GpuGauge::Kind::rate},
    DrmFile{"device.awake", "device/tile0/gt0/gtidle/idle_residency_ms", 1e-3L, DrmValue::idle_time,
            50ms, GpuGauge::Kind::rate},
    DrmFile{"device.memory_utilization", "device/mem_busy_percent", 0.01L, DrmValue::percent, 50ms},
    DrmFile{"device.memory_used", "device/mem_info_vram_used", 1},
    DrmFile{"device.memory_total", "device/mem_info_vram_total", 1},
    DrmFile{"device.clock", "freq1_input", 1},
    DrmFile{"device.clock", "./gt_act_freq_mhz", 1e6L},
    DrmFile{"device.clock", "device/tile0/gt0/freq0/act_freq", 1e6L},
    DrmFile{"device.memory_clock", "freq2_input", 1},
    DrmFile{"device.power", "power1_average", 1e-6L, DrmValue::plain, 50ms},
    DrmFile{"device.power", "power1_input", 1e-6L, DrmValue::plain, 50ms},
    DrmFile{"device.power", "energy1_input", 1e-6L, DrmValue::energy, 10ms, GpuGauge::Kind::rate},
    DrmFile{"device.power", "energy2_input", 1e-6L, DrmValue::energy, 10ms, GpuGauge::Kind::rate},
    DrmFile{"device.power_limit", "power1_cap", 1e-6L, DrmValue::power_limit},
    DrmFile{"device.power_limit", "power1_max", 1e-6L, DrmValue::power_limit},
    DrmFile{"device.energy", "energy1_input", 1e-6L, DrmValue::energy, 10ms,
            GpuGauge::Kind::counter},
    DrmFile{"device.energy", "energy2_input", 1e-6L, DrmValue::energy, 10ms,
            GpuGauge::Kind::counter},
    DrmFile{"device.energy", "device/gpu_metrics", 1, DrmValue::amd_table, 10ms,
            GpuGauge::Kind::counter},
    DrmFile{"device.temperature", "temp1_input", 1e-3L, DrmValue::temperature},
    DrmFile{"device.temperature", "temp2_input", 1e-3L, DrmValue::temperature},
    DrmFile{"pcie.lanes", "current_link_width", 1, DrmValue::link_width},
    DrmFile{"pcie.generation", "current_link_speed", 1, DrmValue::link_speed}};

std::string read_drm_file(const Sysroot& root, const std::string& path) {
  if (auto text = read_file(root.path(path))) return std::move(*text);
  const int error = errno;
  if (error == ENOENT || error == ENODEV)
    throw Error{fmt::format("the GPU has disappeared: {} is gone", path), "see dmesg"};
  const std::string cause = fmt::format("cannot read {}: {}", path, error_text(error));
  if (error == EOPNOTSUPP || error == EINVAL) throw GpuLacks{cause};
  if (error == EACCES) throw Error{cause, "run with sudo"};
  // Newer kernels do not wake an AMD GPU for a reading.
  if (error == EPERM || error == EBUSY)
    throw GpuAsleep{"the GPU is asleep or being reset: " + cause, "measure while it has work"};
  throw Error{cause, "see dmesg"};
}

long double read_drm_number(const Sysroot& root, const std::string& path, const DrmFile& row) {
  const std::string text{trim(read_drm_file(root, path))};
  if (row.value == DrmValue::link_speed) {
    constexpr std::array gigatransfers{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};
    const auto* found = std::ranges::find(gigatransfers, leading_number(text).value);
    if (found == gigatransfers.end())
      throw GpuLacks{"the device has no PCIe link of a known speed"};
    return found - gigatransfers.begin() + 1;
  }
  const std::int64_t number = parse_signed(text).value_or(INT64_MIN);
  if (row.value == DrmValue::link_width && (number == 0 || number > 32))
    throw GpuLacks{"the device has no PCIe link of a known width"};
  if (row.value == DrmValue::power_limit && number == 0)
    throw GpuLacks{"the device's power limit is switched off"};
  // Firmware marks "no value" by setting all bits, which the driver then scales.
  const bool marked = row.value == DrmValue::temperature ? number < -273000 || number >= 65535000
                      : row.value == DrmValue::percent   ? number < 0 || number > 100
                      : row.kind != GpuGauge::Kind::level
                          ? number < 0
                          : number < 0 || number == UINT32_MAX || number == 65535000000;
  if (marked) throw Error{fmt::format("{} holds no value", path)};
  return number * row.scale;
}

bool is_drm_link(const DrmFile& row) {
  return row.value == DrmValue::link_width || row.value == DrmValue::link_speed;
}

long double read_drm_sensor(const Sysroot& root, const std::string& card, const std::string& path,
                            const DrmFile& row) {
  if (row.value == DrmValue::amd_table)
    return amd_joules(read_drm_file(root, path), pci_id_at(root, card + "/device"));
  if ((row.value == DrmValue::percent || is_drm_link(row)) &&
      root.read(card + "/device/power/runtime_status") == "suspended") {
    // A suspended GPU runs no work. Leaving that time out would overstate its load.
    if (!is_drm_link(row)) return 0;
    throw GpuAsleep{"the GPU is asleep, so its link is down", "measure while it has work"};
  }
  return read_drm_number(root, path, row);
}

// Turns a counter of idle seconds into one of the other seconds, which its rounding never lowers.
GpuGauge awake_gauge(GpuGauge idle) {
  idle.read = [read = idle.read, awake = -1e18L]() mutable {
    const long double idle_seconds = read();
    const long double now = to_seconds(Clock::now().time_since_epoch());
    return awake = std::max(awake, now - idle_seconds);
  };
  idle.may_stand_still = true;
  return idle;
}

class DrmBackend final : public GpuBackend {
 public:
  explicit DrmBackend(Sysroot root) : root_{std::move(root)} {}

  std::string load(GpuDevices& devices) override {
    const bool has_nvidia = !devices.empty() || root_.exists("/proc/driver/nvidia");
    std::ranges::move(visible_drm_cards(root_, has_nvidia), std::back_inserter(devices));
    return {};
  }

  void open(const GpuDevice& device, const GpuTallies& tallies, const Target& target,
            GpuProbes& probes) override {
    if (device.drm_card.empty()) return;
    open_gpu_gauges(
        tallies, [&](const auto& metric) { return gauge(device, metric); }, probes);
    open_drm_clients(root_, device, tallies, target, probes);
  }

 private:
  [[nodiscard]] std::vector<std::string> paths_of(const GpuDevice& device,
                                                  const DrmFile& row) const {
    const std::string& card = device.drm_card;
    if (is_drm_link(row)) return {fmt::format("{}/{}", slot_link_folder(root_, device), row.file)};
    if (contains(row.file, "/")) return {fmt::format("{}/{}", card, row.file)};
    std::vector<std::string> paths;
    for (const std::string& hwmon : root_.list(card + "/device/hwmon"))
      paths.push_back(fmt::format("{}/device/hwmon/{}/{}", card, hwmon, row.file));
    return paths;
  }

  [[nodiscard]] std::optional<GpuGauge> gauge(const GpuDevice& device,
                                              const std::string& metric) const {
    if (is_intel_card(device)) {
      if (metric == "device.utilization") return intel_utilization_gauge(root_, device);
      if (metric == "device.memory_used" || metric == "device.memory_total")
        return intel_memory_gauge(root_, device, metric == "device.memory_used");
    }
    for (const DrmFile& row : drm_files) {
      if (row.metric != metric) continue;
      for (const std::string& path : paths_of(device, row)) {
        if (!root_.exists(path)) continue;
        const GpuGauge found{.read = [this, card = device.drm_card, path,
                                      &row] { return read_drm_sensor(root_, card, path, row); },
                             .window = row.window,
                             .kind = row.kind,
                             .longest_gap = drm_counter_gap};
        return row.value == DrmValue::idle_time ? awake_gauge(found) : found;
      }
    }
    return std::nullopt;
  }

  Sysroot root_;
};

}  // namespace

std::unique_ptr<GpuBackend> make_drm_backend(const Sysroot& root) {
  return std::make_unique<DrmBackend>(root);
}

}  // namespace pm
