// A region's path: the names from the outermost region inwards, as in outer/inner.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pm {

// A / or \ in the name gets a \ before it. `outer` is empty for an outermost region.
std::string region_path(std::string_view outer, std::string_view name);
std::vector<std::string> region_names(std::string_view path);

}  // namespace pm
