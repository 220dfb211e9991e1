// A user's corrections to a shipped CPU file: cpus/NAME.json in a folder of groups.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"

namespace pm {

// Those of PM_GROUPS_PATH, then the one in the user's configuration.
std::vector<std::string> user_group_folders();

// The first such file for this CPU. Empty if there is none.
std::string find_cpu_amendment(std::string_view cpu);

// `shipped`, with the amendment's events, quantities, constants and PMUs in place of those of the
// same names. It lives as long as the process. Throws UsageError.
const Json& amended_cpu_file(const Json& shipped);

}  // namespace pm
