// Rewrites a formula of LIKWID's in our syntax.
#pragma once

#include <string_view>

#include "metrics/formula/formula.h"

namespace pm {

// Drops the options after counter names, and spells out the functions that we lack. Throws
// UsageError.
Formula parse_likwid_formula(std::string_view text);

}  // namespace pm
