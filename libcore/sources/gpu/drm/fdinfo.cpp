#include "sources/gpu/drm/fdinfo.h"

#include <array>

#include "base/text.h"

namespace pm {
namespace {

using DrmNumbers = std::map<std::string, std::uint64_t>;

std::optional<std::uint64_t> drm_quantity(std::string_view text) {
  const auto parts = words(text);
  const auto number = parts.empty() ? std::nullopt : parse_unsigned(parts[0]);
  if (!number || parts.size() == 1 || parts[1] == "ns") return number;
  const int shift = parts[1] == "KiB" ? 10 : parts[1] == "MiB" ? 20 : parts[1] == "GiB" ? 30 : 0;
  if (shift == 0 || *number > UINT64_MAX >> shift) return std::nullopt;
  return *number << shift;
}

std::optional<std::uint64_t> drm_memory_bytes(const DrmNumbers& regions) {
  std::optional<std::uint64_t> local;
  std::optional<std::uint64_t> host;
  for (const auto& [region, bytes] : regions) {
    auto& sum = region.starts_with("vram") || region.starts_with("local") ? local : host;
    sum = sum.value_or(0) + bytes;
  }
  return local ? local : host;
}

}  // namespace

std::optional<DrmClient> parse_drm_fdinfo(std::string_view text) {
  const auto id = parse_unsigned(find_field(text, "drm-client-id").value_or(""));
  if (!id) return std::nullopt;
  DrmClient client{*id, std::string{find_field(text, "drm-driver").value_or("")},
                   lowercase(find_field(text, "drm-pdev").value_or(""))};
  DrmNumbers resident;
  DrmNumbers older;
  DrmNumbers allocated;
  // The first prefix that matches decides.
  const std::array<std::pair<std::string_view, DrmNumbers*>, 7> prefixes{
      {{"drm-engine-capacity-", nullptr},
       {"drm-engine-", &client.busy_ns},
       {"drm-cycles-", &client.busy_cycles},
       {"drm-total-cycles-", &client.clock_cycles},
       {"drm-resident-", &resident},
       {"drm-memory-", &older},
       {"drm-total-", &allocated}}};
  for (const std::string_view line : split(text, '\n')) {
    const auto colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    for (const auto& [prefix, numbers] : prefixes) {
      if (!line.starts_with(prefix)) continue;
      const auto number = drm_quantity(line.substr(colon + 1));
      if (numbers != nullptr && number)
        (*numbers)[std::string{line.substr(prefix.size(), colon - prefix.size())}] = *number;
      break;
    }
  }
  resident.merge(older);
  resident.merge(allocated);
  client.memory_bytes = drm_memory_bytes(resident);
  return client;
}

std::string_view drm_engine_class(std::string_view engine) {
  constexpr std::array classes{"graphics gfx render rcs gpu fragment vertex bin panthor",
                               "compute ccs csd", "copy dma sdma bcs tfu",
                               "video dec enc jpeg vpe vcs vecs"};
  for (const char* row : classes) {
    const auto prefixes = words(row);
    for (const std::string_view prefix : prefixes) {
      if (engine.starts_with(prefix)) return prefixes[0];
    }
  }
  return {};
}

}  // namespace pm
