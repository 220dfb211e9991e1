#include "report/data/json.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace pm {
namespace {

struct JsonAppender {
  std::string& line;

  void operator()(Absent /*absent*/) const {}
  void operator()(std::nullptr_t) const { line += "null"; }
  void operator()(double number) const {
    const std::string text = std::isfinite(number) ? fmt::format("{}", number) : "null";
    line.append(text).append(text.find_first_of(".el") == std::string::npos ? ".0" : "");
  }
  void operator()(const std::string& text) const {
    const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (std::ranges::all_of(text, plain)) {
      line.append(1, '"').append(text).append(1, '"');
    } else {
      line += json_text(text);
    }
  }
  template <typename Item>
  void operator()(const std::vector<Item>& items) const {
    line += '[';
    for (const Item& item : items) {
      if (&item != items.data()) line += ',';
      (*this)(item);
    }
    line += ']';
  }
  template <typename Plain>
  void operator()(Plain value) const {
    line += fmt::format("{}", value);
  }
};

}  // namespace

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

std::string json_line(const Fields& fields) {
  std::string line;
  line.reserve(256);
  for (const Field& field : fields) {
    if (std::holds_alternative<Absent>(field.value)) continue;
    line.append(line.empty() ? "{\"" : ",\"").append(field.name).append("\":");
    std::visit(JsonAppender{line}, field.value);
  }
  return line += line.empty() ? "{}" : "}";
}

}  // namespace pm
