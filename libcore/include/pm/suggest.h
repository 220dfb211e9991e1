// The remedy for a misspelt name, so that a binding's errors can read as pm's own.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace pm {

// "did you mean a or b?", or `otherwise` if no candidate is near.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates,
                         const std::string& otherwise);

}  // namespace pm
#pragma GCC visibility pop
