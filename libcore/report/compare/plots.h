// The plots of a comparison's HTML page: each value over a parameter, with its intervals.
#pragma once

#include "analysis/compare/comparison.h"

namespace pm {

// A card for each. Without a numeric parameter, the variants stand side by side.
std::vector<std::string> comparison_plots(const Comparison& comparison);

}  // namespace pm
