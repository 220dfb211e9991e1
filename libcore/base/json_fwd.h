// The name of the JSON tree, for headers: its definition in base/json.h is slow to compile.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace pm {

using Json = nlohmann::ordered_json;

}  // namespace pm
