// The GPUs in /sys/class/drm that a program in this environment would use.
#pragma once

#include "sources/gpu/backend.h"

namespace pm {

// `has_nvidia` says that CUDA_VISIBLE_DEVICES is meant for NVIDIA's devices. Throws an Error if
// there are none.
GpuDevices visible_drm_cards(const Sysroot& root, bool has_nvidia);

// These two take one vendor's cards. They put what hid any of them into `hidden_by`.
GpuDevices visible_amd_cards(const Sysroot& root, const GpuDevices& cards, bool has_nvidia,
                             std::string& hidden_by);
GpuDevices visible_intel_cards(const Sysroot& root, GpuDevices cards, std::string& hidden_by);

inline bool is_intel_card(const GpuDevice& card) {
  return card.driver == "i915" || card.driver == "xe";
}

inline bool is_integrated_intel_card(const GpuDevice& card) {
  return card.pci_address == "0000:00:02.0";
}

// As in "1002:744c", for a device's folder. Empty if it is not on PCI.
std::string pci_id_at(const Sysroot& root, const std::string& folder);

// The folder of the PCI device whose link goes to the card's slot.
std::string slot_link_folder(const Sysroot& root, const GpuDevice& card);

}  // namespace pm
