#include "saved/json_value.h"

#include <climits>

#include "base/text.h"

namespace pm {

void JsonValue::must_be(std::string_view what) const {
  refuse(fmt::format("\"{:.80}\" must be {}", key_, what));
}

const Json::object_t::value_type* JsonValue::find(std::string_view member) const {
  if (json_->is_null()) return nullptr;
  if (!json_->is_object()) must_be("an object");
  for (const auto& entry : json_->get_ref<const Json::object_t&>()) {
    // A record is asked for some 30 members, so most keys must be ruled out cheaply.
    const std::string& key = entry.first;
    if (key.size() != member.size() || ((key[0] ^ member[0]) & ~0x20) != 0) continue;
    if (key == member || equal_ignoring_case(key, member)) return &entry;
  }
  return nullptr;
}

bool JsonValue::has(std::string_view member) const { return find(member) != nullptr; }

JsonValue JsonValue::operator[](std::string_view member) const {
  static const Json missing;
  const auto* found = find(member);
  return found == nullptr ? JsonValue{*this, missing, {}}
                          : JsonValue{*this, found->second, found->first};
}

const std::string& JsonValue::as_text() const {
  if (*this && !json_->is_string()) must_be("text");
  return string_at(*json_);
}

bool JsonValue::as_flag() const {
  if (*this && !json_->is_boolean()) must_be("true or false");
  return *this && json_->get<bool>();
}

std::optional<long double> JsonValue::as_number() const {
  if (!*this) return std::nullopt;
  if (!json_->is_number()) must_be("a number");
  return json_->get<long double>();
}

std::optional<double> JsonValue::as_number(double least, double most) const {
  const auto number = as_number();
  if (!number) return std::nullopt;
  if (*number < least || *number > most) must_be(fmt::format("from {:g} to {:g}", least, most));
  return static_cast<double>(*number);
}

std::optional<int> JsonValue::as_whole(int least) const {
  if (!*this) return std::nullopt;
  const double number = json_->is_number() ? json_->get<double>() : least - 1.0;
  if (number < least || number > INT_MAX || static_cast<int>(number) != number)
    must_be(fmt::format("a whole number from {} to {}", least, INT_MAX));
  return static_cast<int>(number);
}

std::vector<JsonValue> JsonValue::as_list() const {
  if (*this && !json_->is_array()) must_be("a list");
  std::vector<JsonValue> items;
  for (const Json& item : *json_) items.push_back({*this, item, key_});
  return items;
}

std::vector<JsonValue> JsonValue::as_members() const {
  if (!*this) return {};
  if (!json_->is_object()) must_be("an object");
  std::vector<JsonValue> members;
  for (const auto& [key, value] : json_->get_ref<const Json::object_t&>())
    members.push_back({*this, value, key});
  return members;
}

std::vector<std::string> JsonValue::as_texts() const {
  std::vector<std::string> texts;
  for (const JsonValue& item : as_list()) {
    if (!item->is_string()) must_be("a list of texts");
    texts.push_back(item.as_text());
  }
  return texts;
}

std::optional<std::size_t> JsonValue::as_word(std::span<const char* const> words) const {
  if (!*this) return std::nullopt;
  for (std::size_t i = 0; json_->is_string() && i < words.size(); ++i) {
    if (equal_ignoring_case(as_text(), words[i])) return i;
  }
  std::vector<std::string> choices{words.begin(), words.end()};
  std::erase(choices, "");
  must_be("one of " + join(choices, ", "));
}

}  // namespace pm
