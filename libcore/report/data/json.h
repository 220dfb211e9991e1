// Fields as a JSON object, or as the text of one.
#pragma once

#include <string>

#include "base/json.h"
#include "report/data/fields.h"

namespace pm {

Json json_object(const Fields& fields);

// The text of that object on one line. Records avoid json_text(), which takes twice as long, and
// does not always give the shortest digits: it writes 6.158614327 as 6.1586143270000004.
std::string json_line(const Fields& fields);

}  // namespace pm
