#include "base/json.h"

#include <algorithm>

#include "base/escape.h"

namespace pm {

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string{text};
  return Json::parse(json_text(text)).get<std::string>();
}

}  // namespace pm
