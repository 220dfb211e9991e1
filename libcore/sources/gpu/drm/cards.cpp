#include "sources/gpu/drm/cards.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "os/files.h"

namespace pm {
namespace {

// NVML serves the driver nvidia. The others only drive a screen.
constexpr std::string_view ignored_drm_drivers =
    "nvidia ast mgag200 bochs bochs-drm cirrus cirrus-qemu qxl simple-framebuffer efi-framebuffer "
    "vesa-framebuffer hyperv_drm hibmc-drm vkms vgem faux_driver udl evdi vboxvideo";

std::string sysfs_link_name(const Sysroot& root, const std::string& link) {
  std::array<char, 1024> text{};
  if (::readlink(root.path(link).c_str(), text.data(), text.size() - 1) < 0) return {};
  return std::string{split(text.data(), '/').back()};
}

// Unlike Sysroot::read(), this lets no failure of one card keep the others from being listed.
std::string card_text(const Sysroot& root, const std::string& path) {
  return std::string{trim(read_file(root.path(path)).value_or(""))};
}

std::string uevent_field(const Sysroot& root, const std::string& folder, const char* key,
                         const std::string& otherwise = "") {
  const std::string uevent = replaced(card_text(root, folder + "/uevent"), "=", ":");
  return std::string{find_field(uevent, key).value_or(otherwise)};
}

std::optional<GpuDevice> gpu_of_card(const Sysroot& root, const std::string& card) {
  const std::string folder = card + "/device";
  const std::string parent = sysfs_link_name(root, folder);
  GpuDevice device{
      .name = card_text(root, folder + "/product_name"),
      .driver = uevent_field(root, folder, "DRIVER", sysfs_link_name(root, folder + "/driver")),
      .pci_address =
          uevent_field(root, folder, "PCI_SLOT_NAME", split(parent, ':').size() == 3 ? parent : ""),
      .drm_card = card};
  if (device.driver.empty()) {
    // No hardware is behind such a card. An MI300 has seven, for partitions that it might get.
    if (uevent_field(root, folder, "MODALIAS").starts_with("platform:") ||
        parent.starts_with("amdgpu_xcp"))
      return std::nullopt;
    device.driver = "unknown";
  }
  if (std::ranges::count(words(ignored_drm_drivers), device.driver) > 0) return std::nullopt;
  if (device.name.empty())
    device.name = trim(device.driver + " " + uevent_field(root, folder, "PCI_ID"));
  return device;
}

GpuDevices all_drm_cards(const Sysroot& root) {
  std::vector<std::uint64_t> numbers;
  for (const std::string& entry : root.list("/sys/class/drm")) {
    const auto number = entry.starts_with("card") ? parse_unsigned(entry.substr(4)) : std::nullopt;
    if (number) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  GpuDevices cards;
  for (const std::uint64_t number : numbers) {
    if (auto card = gpu_of_card(root, fmt::format("/sys/class/drm/card{}", number)))
      cards.push_back(std::move(*card));
  }
  return cards;
}

// On some cards the switch has the vendor id of AMD's chipsets, which have more than one port.
bool is_lone_amd_switch(const Sysroot& root, const std::string& folder) {
  const auto is_port = [&](const std::string& name) {
    return split(name, ':').size() == 3 && !pci_id_at(root, folder + "/" + name).empty();
  };
  return pci_id_at(root, folder).starts_with("1022:") &&
         std::ranges::count_if(root.list(folder), is_port) == 1;
}

// Puts what `choose` keeps of one vendor's cards, in its order, where that vendor's cards were.
void choose_cards(GpuDevices& cards, bool (*is_vendors)(const GpuDevice&), const auto& choose) {
  GpuDevices own;
  std::ranges::copy_if(cards, std::back_inserter(own), is_vendors);
  if (own.empty()) return;
  const GpuDevices chosen = choose(own);
  GpuDevices all;
  auto next = chosen.begin();
  for (const GpuDevice& card : cards) {
    if (!is_vendors(card)) {
      all.push_back(card);
    } else if (next != chosen.end()) {
      all.push_back(*next++);
    }
  }
  cards = std::move(all);
}

}  // namespace

GpuDevices visible_drm_cards(const Sysroot& root, bool has_nvidia) {
  GpuDevices cards = all_drm_cards(root);
  if (cards.empty()) {
    throw Error{"/sys/class/drm has no GPU of AMD, Intel or another DRM driver",
                "load its kernel driver, such as amdgpu, i915 or xe"};
  }
  std::string hidden_by;
  choose_cards(
      cards, [](const GpuDevice& card) { return card.driver == "amdgpu"; },
      [&](const GpuDevices& own) { return visible_amd_cards(root, own, has_nvidia, hidden_by); });
  choose_cards(cards, is_intel_card,
               [&](const GpuDevices& own) { return visible_intel_cards(root, own, hidden_by); });
  if (cards.empty())
    throw Error{hidden_by + " hides every GPU", "change it, or ask the scheduler for a GPU"};
  return cards;
}

std::string pci_id_at(const Sysroot& root, const std::string& folder) {
  const auto number = [&](const char* file) {
    return replaced(card_text(root, folder + file), "0x", "");
  };
  const std::string vendor = number("/vendor");
  return lowercase(
      uevent_field(root, folder, "PCI_ID", vendor.empty() ? "" : vendor + ":" + number("/device")));
}

// Most cards have a switch of two ports in front of the GPU. The link behind it is made up: Intel's
// always shows generation 1 and one lane, and AMD's the most that the card can do.
std::string slot_link_folder(const Sysroot& root, const GpuDevice& card) {
  std::string folder = card.drm_card + "/device";
  if (card.driver == "amdgpu" && is_lone_amd_switch(root, folder + "/../.."))
    return folder + "/../..";
  if (card.driver != "amdgpu" && !is_intel_card(card)) return folder;
  const char* vendor = is_intel_card(card) ? "8086:" : "1002:";
  for (int port = 0; port < 2 && pci_id_at(root, folder + "/..").starts_with(vendor); ++port)
    folder += "/..";
  return folder;
}

}  // namespace pm
