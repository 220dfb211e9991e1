// The JSON tree that all of pm uses: lookups in it, and the text that it is written as.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/json_fwd.h"

namespace pm {

inline constexpr std::size_t json_depth_limit = 32;

// Bytes that are not UTF-8 become U+FFFD. A negative indent gives one line.
std::string json_text(const Json& value, int indent = -1);

// These lookups never throw. They follow keys in any letter case, as in value_at(file, "pmus",
// "cpu"). What is missing or of another type is null, empty or zero.
const Json& value_at(const Json& object, std::string_view key);
const Json& value_at(const Json& object, std::string_view key, std::string_view next,
                     const auto&... more) {
  return value_at(value_at(object, key), next, more...);
}

bool has_value_at(const Json& object, const auto&... keys) {
  return !value_at(object, keys...).is_null();
}

const std::string& string_at(const Json& value);
const std::string& string_at(const Json& object, const auto&... keys) {
  return string_at(value_at(object, keys...));
}

double number_at(const Json& object, std::string_view key);

// Pairs of a key and a value, in the order of the file.
const Json::object_t& members_at(const Json& value);
const Json::object_t& members_at(const Json& object, const auto&... keys) {
  return members_at(value_at(object, keys...));
}

}  // namespace pm
