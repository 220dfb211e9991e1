// Finds the names nearest to a misspelt one.
#pragma once

#include "pm/suggest.h"

namespace pm {

// At most three candidates, nearest first; none if nothing is near.
std::vector<std::string> nearest_names(std::string_view typed,
                                       const std::vector<std::string>& candidates);

}  // namespace pm
