#include "report/json.h"

#include <algorithm>

#include "report/escape.h"

namespace pm {

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json json_object(const Fields& fields) {
  Json object = Json::object();
  for (const Field& field : fields) {
    const auto add = [&]<typename Type>(const Type& value) {
      if constexpr (!std::is_same_v<Type, Absent>) object.emplace(std::string{field.name}, value);
    };
    std::visit(add, field.value);
  }
  return object;
}

std::string valid_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string{text};
  return Json::parse(json_text(text)).get<std::string>();
}

}  // namespace pm
