// Reads a performance group in LIKWID's format. What its counters count is settled later.
#pragma once

#include <string>
#include <string_view>

#include "metrics/groups/group.h"

namespace pm {

// The formulas name the group's counters, and LIKWID's variables. One that cannot be read is
// unavailable("why"). Throws UsageError, naming the file and the line, if it is no group.
Group parse_likwid_group(std::string_view text, const std::string& name, const std::string& file);

}  // namespace pm
