// Takes typed values out of JSON, and says what was expected otherwise.
#include <climits>

#include "base/text.h"
#include "saved/json_stream.h"

namespace pm {

void JsonValue::must_be(std::string_view what) const {
  throw JsonFault{line, fmt::format("\"{:.80}\" must be {}", key, what)};
}

const JsonValue* JsonValue::find(std::string_view member) const {
  if (type != Type::object && type != Type::null) must_be("an object");
  for (const JsonValue& child : children) {
    if (child.key.size() != member.size() || ((child.key[0] ^ member[0]) & ~0x20) != 0) continue;
    if (child.key == member || equal_ignoring_case(child.key, member)) return &child;
  }
  return nullptr;
}

const JsonValue& JsonValue::operator[](std::string_view member) const {
  static const JsonValue missing;
  const JsonValue* found = find(member);
  return found == nullptr ? missing : *found;
}

const std::string& JsonValue::as_text() const {
  if (type != Type::string && type != Type::null) must_be("text");
  return text;
}

bool JsonValue::as_flag() const {
  if (type != Type::boolean && type != Type::null) must_be("true or false");
  return number != 0;
}

std::optional<long double> JsonValue::as_number() const {
  if (type == Type::null) return std::nullopt;
  if (type != Type::number) must_be("a number");
  return number;
}

std::optional<long double> JsonValue::as_number(long double least, long double most) const {
  if (as_number() && (number < least || number > most)) {
    must_be(
        fmt::format("from {:g} to {:g}", static_cast<double>(least), static_cast<double>(most)));
  }
  return as_number();
}

std::optional<int> JsonValue::as_whole(int least) const {
  if (type == Type::null) return std::nullopt;
  if (type != Type::number || number < least || number > INT_MAX ||
      static_cast<int>(number) != number)
    must_be(fmt::format("a whole number from {} to {}", least, INT_MAX));
  return static_cast<int>(number);
}

const std::vector<JsonValue>& JsonValue::as_list() const {
  if (type != Type::array && type != Type::null) must_be("a list");
  return children;
}

std::vector<std::string> JsonValue::as_texts() const {
  std::vector<std::string> texts;
  for (const JsonValue& item : as_list()) {
    if (item.type != Type::string) must_be("a list of texts");
    texts.push_back(item.text);
  }
  return texts;
}

std::optional<std::size_t> JsonValue::as_word(std::span<const char* const> words) const {
  if (type == Type::null) return std::nullopt;
  for (std::size_t i = 0; type == Type::string && i < words.size(); ++i) {
    if (equal_ignoring_case(text, words[i])) return i;
  }
  std::vector<std::string> choices{words.begin(), words.end()};
  std::erase(choices, "");
  must_be("one of " + join(choices, ", "));
}

}  // namespace pm
