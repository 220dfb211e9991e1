#include "base/json.h"

#include <algorithm>

#include "base/escape.h"
#include "base/immortal.h"
#include "base/text.h"

namespace pm {

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& value_at(const Json& object, std::string_view key) {
  static const Json& missing = immortal(Json{});
  for (const auto& [name, value] : members_at(object)) {
    if (equal_ignoring_case(name, key)) return value;
  }
  return missing;
}

const std::string& string_at(const Json& value) {
  static const std::string& empty = immortal(std::string{});
  return value.is_string() ? value.get_ref<const std::string&>() : empty;
}

double number_at(const Json& object, std::string_view key) {
  const Json& value = value_at(object, key);
  return value.is_number() ? value.get<double>() : 0;
}

const Json::object_t& members_at(const Json& value) {
  static const Json::object_t& none = immortal(Json::object_t{});
  return value.is_object() ? value.get_ref<const Json::object_t&>() : none;
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string{text};
  return Json::parse(json_text(text)).get<std::string>();
}

}  // namespace pm
