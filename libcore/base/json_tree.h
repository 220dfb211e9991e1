// A JSON document that remembers where each value stood, so that errors can name the line.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pm {

inline constexpr std::size_t json_depth_limit = 32;

// A view into a JsonDocument, or into a shipped file.
struct JsonNode {
  enum class Type { null, boolean, number, string, array, object };

  Type type = Type::null;
  // Its key, if its parent is an object.
  std::string_view key;
  std::string_view text;
  double number = 0;
  std::span<const JsonNode> children;
  int line = 0;

  // By key, in any letter case. A missing member is null, with no children.
  const JsonNode& operator[](std::string_view member) const;
  explicit operator bool() const { return type != Type::null; }
  [[nodiscard]] std::string string() const { return std::string{text}; }
};

class JsonDocument {
 public:
  // Allows a byte order mark and comments. Throws UsageError, starting with "FILE:LINE: ".
  JsonDocument(std::string_view text, const std::string& file);
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;

  [[nodiscard]] const JsonNode& top() const { return top_; }

 private:
  class Builder;

  std::deque<std::string> texts_;
  std::deque<std::vector<JsonNode>> lists_;
  JsonNode top_;
};

}  // namespace pm
