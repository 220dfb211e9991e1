// The files of groups/, which are compiled into the library.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pm {

// By its path under groups/, such as "cpus/zen4.json". Under "lean/", CPU files lack their events'
// descriptions.
std::optional<std::string_view> shipped_file(std::string_view path);

// The names, without ".json", of the files right under a folder: "" or "cpus/".
std::vector<std::string> shipped_names(std::string_view folder);

}  // namespace pm
