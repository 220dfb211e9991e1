// AMD's devices, and any other DRM driver's, through sysfs and hwmon.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"
#include "sources/gpu/drm/clients.h"
#include "sources/gpu/gauges.h"

namespace pm {
namespace {

using namespace std::chrono_literals;

// NVML serves the driver nvidia. The others only drive a screen.
constexpr std::string_view ignored_drm_drivers =
    "nvidia ast mgag200 bochs bochs-drm cirrus cirrus-qemu qxl simple-framebuffer efi-framebuffer "
    "vesa-framebuffer hyperv_drm hibmc-drm vkms vgem udl evdi vboxvideo";

// What a file holds, which says how the driver marks a missing value.
enum class DrmValue { plain, percent, temperature, energy, power_limit, link_width, link_speed };

struct DrmFile {
  std::string_view metric;
  // A path under the card's folder, or a bare name in its hwmon folder. Of a metric's rows, the
  // first whose file exists is used.
  std::string_view file;
  long double scale;
  DrmValue value = DrmValue::plain;
  Duration window{};
  GpuGauge::Kind kind = GpuGauge::Kind::level;
};

constexpr std::array drm_files{
    DrmFile{"device.utilization", "device/gpu_busy_percent", 0.01L, DrmValue::percent, 50ms},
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
    DrmFile{"device.temperature", "temp1_input", 1e-3L, DrmValue::temperature},
    DrmFile{"device.temperature", "temp2_input", 1e-3L, DrmValue::temperature},
    DrmFile{"pcie.lanes", "device/current_link_width", 1, DrmValue::link_width},
    DrmFile{"pcie.generation", "device/current_link_speed", 1, DrmValue::link_speed}};

std::string read_drm_file(const Sysroot& root, const std::string& path) {
  if (auto text = root.read(path)) return std::move(*text);
  const int error = errno;
  if (error == ENOENT || error == ENODEV)
    throw Error{fmt::format("the GPU has disappeared: {} is gone", path), "see dmesg"};
  const std::string cause = fmt::format("cannot read {}: {}", path, error_text(error));
  if (error == EOPNOTSUPP || error == EINVAL) throw GpuLacks{cause};
  if (error == EACCES) throw Error{cause, "run with sudo"};
  throw Error{cause,
              error == EPERM || error == EBUSY ? "the GPU may be asleep or being reset" : ""};
}

long double read_drm_number(const Sysroot& root, const std::string& path, const DrmFile& row) {
  const std::string text = read_drm_file(root, path);
  if (row.value == DrmValue::link_speed) {
    constexpr std::array gigatransfers{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};
    const auto* found = std::ranges::find(gigatransfers, leading_number(text).value);
    if (found == gigatransfers.end())
      throw GpuLacks{"the device has no PCIe link of a known speed"};
    return found - gigatransfers.begin() + 1;
  }
  const std::int64_t number = parse_signed(text).value_or(INT64_MIN);
  if (row.value == DrmValue::link_width && (number == 0 || number == 255))
    throw GpuLacks{"the device has no PCIe link of a known width"};
  if (row.value == DrmValue::power_limit && number == 0)
    throw GpuLacks{"the device's power limit is switched off"};
  // Firmware marks "no value" by setting all bits, which the driver then scales.
  const bool marked = row.value == DrmValue::temperature ? number < -273000 || number >= 65535000
                      : row.value == DrmValue::percent   ? number < 0 || number > 100
                      : row.value == DrmValue::energy
                          ? number < 0
                          : number < 0 || number == UINT32_MAX || number == 65535000000;
  if (marked) throw Error{fmt::format("{} holds no value", path)};
  return number * row.scale;
}

class DrmBackend final : public GpuBackend {
 public:
  explicit DrmBackend(Sysroot root) : root_{std::move(root)} {}

  std::string load(GpuDevices& devices) override {
    std::vector<std::uint64_t> cards;
    for (const std::string& entry : root_.list("/sys/class/drm")) {
      const auto number =
          entry.starts_with("card") ? parse_unsigned(entry.substr(4)) : std::nullopt;
      if (number) cards.push_back(*number);
    }
    std::ranges::sort(cards);
    const std::size_t before = devices.size();
    const auto ignored = words(ignored_drm_drivers);
    for (const std::uint64_t card : cards) {
      GpuDevice device = describe(fmt::format("/sys/class/drm/card{}", card));
      if (std::ranges::count(ignored, device.driver) == 0) devices.push_back(std::move(device));
    }
    if (devices.size() == before) {
      throw Error{"/sys/class/drm has no GPU of AMD, Intel or another DRM driver",
                  "load its kernel driver, such as amdgpu, i915 or xe"};
    }
    return {};
  }

  void open(const GpuDevice& device, const GpuTallies& tallies, const Target& target,
            GpuProbes& probes) override {
    if (device.drm_card.empty()) return;
    open_gpu_gauges(
        tallies, [&](const auto& metric) { return gauge(device.drm_card, metric); }, probes);
    open_drm_clients(root_, device, tallies, target, probes);
  }

 private:
  [[nodiscard]] std::string link_name(const std::string& link) const {
    std::array<char, 1024> text{};
    if (::readlink(root_.path(link).c_str(), text.data(), text.size() - 1) < 0) return {};
    return std::string{split(text.data(), '/').back()};
  }

  [[nodiscard]] GpuDevice describe(const std::string& card) const {
    const std::string uevent = replaced(root_.read(card + "/device/uevent").value_or(""), "=", ":");
    const auto field = [&](const char* key, const std::string& otherwise) {
      return std::string{find_field(uevent, key).value_or(otherwise)};
    };
    const std::string parent = link_name(card + "/device");
    GpuDevice device{
        .name = root_.read(card + "/device/product_name").value_or(""),
        .driver = field("DRIVER", link_name(card + "/device/driver")),
        .pci_address = field("PCI_SLOT_NAME", split(parent, ':').size() == 3 ? parent : ""),
        .drm_card = card};
    if (device.driver.empty()) device.driver = "unknown";
    if (device.name.empty()) device.name = trim(device.driver + " " + field("PCI_ID", ""));
    return device;
  }

  [[nodiscard]] std::optional<GpuGauge> gauge(const std::string& card,
                                              const std::string& metric) const {
    for (const DrmFile& row : drm_files) {
      if (row.metric != metric) continue;
      std::vector<std::string> paths{fmt::format("{}/{}", card, row.file)};
      if (!contains(row.file, "/")) {
        paths.clear();
        for (const std::string& hwmon : root_.list(card + "/device/hwmon"))
          paths.push_back(fmt::format("{}/device/hwmon/{}/{}", card, hwmon, row.file));
      }
      for (const std::string& path : paths) {
        if (!root_.exists(path)) continue;
        return GpuGauge{[this, path, &row] { return read_drm_number(root_, path, row); },
                        row.window, row.kind};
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
