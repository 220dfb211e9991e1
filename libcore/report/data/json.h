// Fields as a JSON object, or as the text of one.
#pragma once

#include <string>

#include "base/json.h"
#include "report/data/fields.h"

namespace pm {

Json json_object(const Fields& fields);

// The text of that object on one line. Records do not go through json_text(), which takes several
// times as long, and spells some numbers differently from CSV and from earlier releases.
std::string json_line(const Fields& fields);

}  // namespace pm
