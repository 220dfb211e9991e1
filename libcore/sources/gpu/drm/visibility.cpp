// Which cards a ROCm or Level Zero program would see, by the rules of those runtimes.
#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "os/environment.h"
#include "sources/gpu/drm/cards.h"

namespace pm {
namespace {

// What ROCm numbers: a GPU, or one partition of it.
struct RocmAgent {
  // Null if /sys/class/drm does not have it.
  const GpuDevice* card;
  std::string uuid;
};
using RocmAgents = std::vector<RocmAgent>;

std::string variable_as_set(const char* name) {
  return fmt::format("{}='{}'", name, environment_text(name));
}

std::string rocm_uuid(std::optional<std::uint64_t> id) {
  return id.value_or(0) == 0 ? "" : fmt::format("gpu-{:016x}", *id);
}

// A partition's number takes the place of the PCI function.
const GpuDevice* card_of_kfd_node(const GpuDevices& cards, const std::string& properties) {
  const std::uint64_t location = keyed_number(properties, "location_id").value_or(0);
  for (const std::uint64_t function : {location & 7, std::uint64_t{0}}) {
    const std::string address =
        fmt::format("{:04x}:{:02x}:{:02x}.{}", keyed_number(properties, "domain").value_or(0),
                    location >> 8 & 0xff, location >> 3 & 0x1f, function);
    const auto card = std::ranges::find(cards, address, &GpuDevice::pci_address);
    if (card != cards.end()) return &*card;
  }
  return nullptr;
}

// In the order of the kernel's compute driver, KFD. Like ROCm, this skips a GPU that the cgroup
// forbids or that a container lacks, and then sets `confined`.
RocmAgents rocm_agents(const Sysroot& root, const GpuDevices& cards, bool& confined) {
  RocmAgents agents;
  const std::string nodes = "/sys/class/kfd/kfd/topology/nodes";
  for (std::size_t node = 0, count = root.list(nodes).size(); node < count; ++node) {
    const auto properties = root.read(fmt::format("{}/{}/properties", nodes, node));
    if (!properties && errno == EPERM) confined = true;
    if (keyed_number(properties, "simd_count").value_or(0) == 0) continue;
    const auto minor = keyed_number(properties, "drm_render_minor");
    if (minor && root.exists("/dev/dri") &&
        !root.exists(fmt::format("/dev/dri/renderD{}", *minor))) {
      confined = true;
      continue;
    }
    agents.push_back(
        {card_of_kfd_node(cards, *properties), rocm_uuid(keyed_number(properties, "unique_id"))});
  }
  if (!agents.empty() || confined) return agents;
  for (const GpuDevice& card : cards) {
    const std::string id = root.read(card.drm_card + "/device/unique_id").value_or("");
    agents.push_back({&card, rocm_uuid(parse_unsigned(id, 16))});
  }
  return agents;
}

std::optional<std::uint64_t> rocm_agent_index(const RocmAgents& agents, const std::string& entry) {
  if (!entry.starts_with("gpu-")) return parse_decimal_or_hex(entry);
  const auto matches = [&](const RocmAgent& agent) { return agent.uuid.starts_with(entry); };
  if (entry.size() == 4 || std::ranges::count_if(agents, matches) != 1) return std::nullopt;
  return std::ranges::find_if(agents, matches) - agents.begin();
}

// A list ends at its first invalid entry. A repeated one ends ROCr's list, but not HIP's.
RocmAgents listed_rocm_agents(const RocmAgents& agents, const char* variable, bool repeat_ends) {
  const std::string list = lowercase(environment_text(variable));
  std::vector<std::uint64_t> seen;
  RocmAgents chosen;
  for (const std::string_view entry : split(list, ',')) {
    const auto index = rocm_agent_index(agents, std::string{trim(entry)});
    if (!index || *index >= agents.size()) break;
    if (std::ranges::count(seen, *index) > 0) {
      if (repeat_ends) break;
      continue;
    }
    seen.push_back(*index);
    chosen.push_back(agents[*index]);
  }
  return chosen;
}

// The variable with which HIP, or else OpenCL, chooses among what ROCr has left. Null if none does.
const char* rocm_second_variable(bool has_nvidia) {
  if (std::getenv("HIP_VISIBLE_DEVICES") != nullptr) return "HIP_VISIBLE_DEVICES";
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    // Slurm gives every vendor's variable the same list, which names the job's GPUs only once.
    const std::string list = environment_text(name);
    if (!has_nvidia && !list.empty() && list != environment_text("ROCR_VISIBLE_DEVICES"))
      return name;
  }
  return nullptr;
}

// An integrated GPU's second GT is its media unit, and no tile.
std::size_t intel_tile_count(const Sysroot& root, const GpuDevice& card) {
  std::size_t tiles = 1;
  while (!is_integrated_intel_card(card) &&
         (root.exists(fmt::format("{}/device/tile{}", card.drm_card, tiles)) ||
          root.exists(fmt::format("{}/gt/gt{}", card.drm_card, tiles))))
    ++tiles;
  return tiles;
}

}  // namespace

GpuDevices visible_amd_cards(const Sysroot& root, const GpuDevices& cards, bool has_nvidia,
                             std::string& hidden_by) {
  bool confined = false;
  RocmAgents agents = rocm_agents(root, cards, confined);
  const char* first = "ROCR_VISIBLE_DEVICES";
  if (std::getenv(first) == nullptr) first = nullptr;
  const char* second = rocm_second_variable(has_nvidia);
  if (!confined && first == nullptr && second == nullptr) return cards;
  hidden_by = "the cgroup or container";
  for (const char* variable : {first, second}) {
    if (variable == nullptr || agents.empty()) continue;
    agents = listed_rocm_agents(agents, variable, variable == first);
    hidden_by = variable_as_set(variable);
  }
  GpuDevices visible;
  for (const RocmAgent& agent : agents) {
    if (agent.card != nullptr &&
        std::ranges::count(visible, agent.card->drm_card, &GpuDevice::drm_card) == 0)
      visible.push_back(*agent.card);
  }
  return visible;
}

// Unlike the other vendors' lists, the mask reorders nothing, and an invalid entry is skipped.
GpuDevices visible_intel_cards(const Sysroot& root, GpuDevices cards, std::string& hidden_by) {
  const std::string mask = environment_text("ZE_AFFINITY_MASK");
  if (mask.empty() || mask == "default") return cards;
  hidden_by = variable_as_set("ZE_AFFINITY_MASK");
  const bool by_address = parse_unsigned(environment_text("ZE_ENABLE_PCI_ID_DEVICE_ORDER")) > 0U;
  std::ranges::sort(cards, {}, [&](const GpuDevice& card) {
    return std::pair{!by_address && is_integrated_intel_card(card), card.pci_address};
  });
  // The mask numbers either tiles, as it does by default on GPUs that have several, or CARD.TILE.
  const std::string hierarchy = environment_text("ZE_FLAT_DEVICE_HIERARCHY");
  const bool flat = hierarchy == "FLAT" || hierarchy == "COMBINED" ||
                    (hierarchy != "COMPOSITE" && intel_tile_count(root, cards[0]) > 1);
  const auto names = [&](const std::string& name) {
    return std::ranges::count(split(mask, ','), name, trim) > 0;
  };
  GpuDevices visible;
  std::size_t flat_index = 0;
  for (std::size_t index = 0; index < cards.size(); ++index) {
    bool named = !flat && names(std::to_string(index));
    for (std::size_t tile = 0, tiles = intel_tile_count(root, cards[index]); tile < tiles; ++tile)
      named |= names(flat ? std::to_string(flat_index++) : fmt::format("{}.{}", index, tile));
    if (named) visible.push_back(cards[index]);
  }
  return visible;
}

}  // namespace pm
