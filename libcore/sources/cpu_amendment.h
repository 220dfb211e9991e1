// How one CPU file amends another: a shipped file the one that it extends, and a user's
// cpus/NAME.json, in a folder of groups, the shipped one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"

namespace pm {

// Those of PM_GROUPS_PATH, then the one in the user's configuration.
std::vector<std::string> user_group_folders();

// The user's first file for this CPU. Empty if there is none.
std::string find_cpu_amendment(std::string_view cpu);

// The shipped file of this name, with what it inherits and with the user's amendment. It lives as
// long as the process. Null if there is no such CPU. Throws UsageError.
const Json& complete_cpu_file(std::string_view cpu);

}  // namespace pm
