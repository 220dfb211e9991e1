// Converts the units of PCP's metrics to base units.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pm {

// A raw value is (value + offset) * scale of the unit.
struct PcpUnit {
  std::string name;
  double scale = 1;
  double offset = 0;
};

// Takes the bits of a pmUnits. Nothing if they name a unit that is newer than this code.
std::optional<PcpUnit> decode_pcp_units(std::uint32_t bits);

}  // namespace pm
