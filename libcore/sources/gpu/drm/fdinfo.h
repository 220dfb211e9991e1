// Parses what the kernel says of one open DRM file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace pm {

struct DrmClient {
  // Descriptors that share a client have the same id.
  std::uint64_t id = 0;
  std::string driver;
  std::string pci_address;
  // By engine. The xe driver has no times, only busy cycles and a clock that always runs.
  std::map<std::string, std::uint64_t> busy_ns;
  std::map<std::string, std::uint64_t> busy_cycles;
  std::map<std::string, std::uint64_t> clock_cycles;
  // In the device's own memory; if it has none, in the host's.
  std::optional<std::uint64_t> memory_bytes;
};

// Nothing for another kind of file.
std::optional<DrmClient> parse_drm_fdinfo(std::string_view text);

// "graphics", "compute", "copy", "video", or empty.
std::string_view drm_engine_class(std::string_view engine);

}  // namespace pm
