// A JSON document that remembers where each value stood, so that errors can name the line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pm {

inline constexpr std::size_t json_depth_limit = 32;

struct JsonNode {
  enum class Type { null, boolean, number, string, array, object };

  Type type = Type::null;
  // Its key, if its parent is an object.
  std::string key;
  std::string text;
  double number = 0;
  std::vector<JsonNode> children;
  int line = 0;

  // By key, in any letter case. A missing member is null, with no children.
  const JsonNode& operator[](std::string_view member) const;
  explicit operator bool() const { return type != Type::null; }
};

// Allows a byte order mark and comments. Throws UsageError, starting with "FILE:LINE: ".
JsonNode parse_json(std::string_view text, const std::string& file);

}  // namespace pm
