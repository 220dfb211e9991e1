// The JSON tree that all of pm uses, and the text that it is written as.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "base/json_fwd.h"

namespace pm {

// Bytes that are not UTF-8 become U+FFFD. A negative indent gives one line.
std::string json_text(const Json& value, int indent = -1);

}  // namespace pm
