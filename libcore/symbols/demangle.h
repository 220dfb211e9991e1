// A function's name as its source has it, from the name that the linker sees.
#pragma once

#include <string>
#include <string_view>

namespace pm {

// For C++, Rust, D and Fortran modules. It has no parameters, version, or suffix of an optimiser's
// copy, so "_ZN4Grid5sweepEv.isra.0" gives "Grid::sweep".
std::string readable_name(std::string_view symbol);

}  // namespace pm
