// JSON documents, and the text that they are written as.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "report/data/fields.h"

namespace pm {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD. A negative indent gives one line.
std::string json_text(const Json& value, int indent = -1);

Json json_object(const Fields& fields);

// The text of that object on one line, several times as fast.
std::string json_line(const Fields& fields);

}  // namespace pm
