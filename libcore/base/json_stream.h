// Parses JSON into trees that know their lines: one whole text, or a sequence of objects of which
// some lists can be too long to hold.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "pm/error.h"

namespace pm {

// What is held at once: an object without its long lists, or one item of such a list.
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

// A tree, and the lines that nlohmann's tree does not keep.
struct ParsedJson {
  Json tree;
  // Of each value, in the order of the text. A member stands on the line of its key.
  std::vector<std::size_t> lines;

  // Searches the tree for one of its values, so it is for errors only.
  [[nodiscard]] std::size_t line_of(const Json& value) const;
};

// Gives the next bytes, and none at the end.
using ByteSource = std::function<std::string_view()>;

struct JsonStreamHandlers {
  // The names of lists in the first object. Their items go to `item`, and the lists stay empty.
  std::vector<std::string_view> long_lists;
  std::function<void(ParsedJson&, std::string_view key)> item;
  // If the input ends within an object, it is not `complete`, and has only its whole members.
  std::function<void(ParsedJson&, bool complete)> object;
};

// Both allow a byte order mark and comments, keep both members of a repeated key, and throw
// JsonFault.
ParsedJson parse_json(std::string_view text);
void read_json_stream(const ByteSource& source, const JsonStreamHandlers& handlers);

}  // namespace pm
