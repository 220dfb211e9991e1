// Inlined frames and source lines, from DWARF.
#pragma once

#include "symbols/module.h"

struct Dwarf;

namespace pm {

struct DebugFrames {
  // Empty where the debug information does not cover the address.
  SourceFrames frames;
  // Fortran's symbols, such as MAIN__ and solve_, are not what its source says.
  bool is_fortran = false;
};

// The addresses ascend. Each compilation unit that has some of them is read once.
std::vector<DebugFrames> read_debug_frames(Dwarf* dwarf, std::span<const std::uint64_t> addresses);

}  // namespace pm
