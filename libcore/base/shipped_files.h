// The files of groups/, which are compiled into the library.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_tree.h"

namespace pm {

// By its path under groups/, such as "cpus/zen4.json". A null node if there is none.
const JsonNode& shipped_file(std::string_view path);

// The names, without ".json", of the files right under a folder: "" or "cpus/".
std::vector<std::string> shipped_names(std::string_view folder);

}  // namespace pm
