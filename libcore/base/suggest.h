// Finds the names nearest to a misspelt one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pm {

// At most three candidates, nearest first; none if nothing is near.
std::vector<std::string> nearest_names(std::string_view typed,
                                       const std::vector<std::string>& candidates);

// "did you mean a or b?", or `otherwise` if nothing is near.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates,
                         const std::string& otherwise);

}  // namespace pm
