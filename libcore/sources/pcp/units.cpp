#include "sources/pcp/units.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/text.h"

namespace pm {
namespace {

// The headers before PCP 7 call the last two fields padding, though libpcp passes them on.
struct PcpUnitFields {
  int space, time, count, space_scale, time_scale, count_scale, extra, extra_scale;
};

PcpUnitFields pcp_unit_fields(std::uint32_t bits) {
  const auto plain = [&](int low, int width) {
    return static_cast<int>(bits >> low & ((1U << width) - 1));
  };
  const auto with_sign = [&](int low, int width) {
    return plain(low, width) - (plain(low + width - 1, 1) << width);
  };
  return {with_sign(28, 4), with_sign(24, 4), with_sign(20, 4), plain(16, 4),
          plain(12, 4),     with_sign(8, 4),  with_sign(3, 5),  plain(0, 3)};
}

struct PcpExtraUnit {
  // pmUnits' extraUnit and extraScale.
  std::pair<int, int> code;
  const char* name;
  double scale;
  double offset = 0;
};

constexpr std::array<PcpExtraUnit, 13> pcp_extra_units{{{{1, 1}, "°C", 1},
                                                        {{1, 2}, "°C", 5.0 / 9, -32},
                                                        {{1, 3}, "°C", 1, -273.15},
                                                        {{2, 1}, "V", 1},
                                                        {{2, 2}, "V", 1e-3},
                                                        {{2, 3}, "V", 1e-6},
                                                        {{3, 1}, "A", 1},
                                                        {{3, 2}, "A", 1e-3},
                                                        {{3, 3}, "A", 1e-6},
                                                        {{4, 1}, "W", 1e3},
                                                        {{4, 2}, "W", 1},
                                                        {{4, 3}, "W", 1e-3},
                                                        {{4, 4}, "W", 1e-6}}};

}  // namespace

std::optional<PcpUnit> decode_pcp_units(std::uint32_t bits) {
  constexpr std::array seconds{1e-9, 1e-6, 1e-3, 1.0, 60.0, 3600.0};
  const PcpUnitFields fields = pcp_unit_fields(bits);
  PcpUnit unit;
  std::vector<std::string> above;
  std::string below;
  const auto add = [&](const std::string& name, int power, double size) {
    unit.scale *= std::pow(size, power);
    if (power == 0 || name.empty()) return;
    const auto text = std::abs(power) == 1 ? name : fmt::format("{}^{}", name, std::abs(power));
    if (power > 0) above.push_back(text);
    if (power < 0) below += "/" + text;
  };
  bool is_energy = false;
  if (fields.extra != 0) {
    const std::pair code{std::abs(fields.extra), fields.extra_scale};
    const auto* extra = std::ranges::find(pcp_extra_units, code, &PcpExtraUnit::code);
    if (extra == pcp_extra_units.end()) return std::nullopt;
    // A negative code divides by the unit.
    const int power = fields.extra < 0 ? -1 : 1;
    is_energy = extra->name == std::string_view{"W"} && fields.time == power;
    add(is_energy ? "J" : extra->name, power, extra->scale);
    // In a compound unit such as K/s, a temperature is a difference.
    if (power == 1 && fields.space == 0 && fields.time == 0 && fields.count == 0)
      unit.offset = extra->offset;
  }
  add("B", fields.space, std::pow(1024, fields.space_scale));
  if (fields.time != 0) {
    if (fields.time_scale >= std::ssize(seconds)) return std::nullopt;
    add(is_energy ? "" : "s", fields.time, seconds.at(fields.time_scale));
  }
  add("", fields.count, std::pow(10, fields.count_scale));
  unit.name = (above.empty() && !below.empty() ? "1" : join(above, "*")) + below;
  return unit;
}

}  // namespace pm
