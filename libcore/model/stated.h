// A program can state its work, in application counters that are named after these quantities.
#pragma once

#include <array>

namespace pm {

inline constexpr std::array stated_quantities{"flops.dp", "flops.sp", "flops", "memory.bytes"};
// The group of the rates that come from them.
inline constexpr const char* stated_group = "STATED";

}  // namespace pm
