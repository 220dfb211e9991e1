// Reads a sequence of JSON objects of any size, of which one list can be too long to hold.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pm/error.h"

namespace pm {

// What is held at once: an object without its long list, or one item of that list.
inline constexpr std::size_t json_item_limit_bytes = std::size_t{32} << 20;
inline constexpr std::size_t json_item_limit_values = 1'000'000;
inline constexpr std::uint64_t json_stream_limit_bytes = std::uint64_t{8} << 30;

// Something is wrong at a line of a file, whose name the catcher knows.
class JsonFault : public Error {
 public:
  JsonFault(std::size_t line, const std::string& why, std::string remedy = {})
      : Error{why, std::move(remedy)}, line_{line} {}

  [[nodiscard]] std::size_t line() const { return line_; }

 private:
  std::size_t line_;
};

// NOLINTNEXTLINE(misc-no-recursion): bounded by json_depth_limit.
struct JsonValue {
  enum class Type { null, boolean, number, string, array, object };

  Type type = Type::null;
  // Its key in its object. An item of a list has the list's.
  std::string key;
  std::string text;
  // Exact for any 64-bit integer.
  long double number = 0;
  std::vector<JsonValue> children;
  std::size_t line = 0;

  // In any letter case, or else nothing.
  [[nodiscard]] const JsonValue* find(std::string_view member) const;
  // A missing member is null.
  const JsonValue& operator[](std::string_view member) const;
  explicit operator bool() const { return type != Type::null; }

  // These give nothing for null, and throw JsonFault for another type.
  [[nodiscard]] const std::string& as_text() const;
  [[nodiscard]] bool as_flag() const;
  [[nodiscard]] std::optional<long double> as_number() const;
  [[nodiscard]] std::optional<long double> as_number(long double least, long double most) const;
  [[nodiscard]] std::optional<int> as_whole(int least = 0) const;
  [[nodiscard]] const std::vector<JsonValue>& as_list() const;
  [[nodiscard]] std::vector<std::string> as_texts() const;
  // The index of one of the words.
  [[nodiscard]] std::optional<std::size_t> as_word(std::span<const char* const> words) const;

  [[noreturn]] void must_be(std::string_view what) const;
};

// Gives the next bytes, and none at the end.
using ByteSource = std::function<std::string_view()>;

struct JsonStreamHandlers {
  // The member of the first object whose items go to `item`, which leaves it empty.
  std::string_view long_list;
  std::function<void(const JsonValue&)> item;
  // If the input ends within the object, it has the members that are whole, and is not `complete`.
  std::function<void(JsonValue&, bool complete)> object;
};

// Allows a byte order mark and comments. Throws JsonFault.
void read_json_stream(const ByteSource& source, const JsonStreamHandlers& handlers);

}  // namespace pm
