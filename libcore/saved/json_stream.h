// Reads a sequence of JSON objects of any size, of which one list can be too long to hold.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace pm {

// What is held at once: an object without its long list, or one item of that list.
inline constexpr std::size_t json_item_limit_bytes = std::size_t{32} << 20;
inline constexpr std::size_t json_item_limit_values = 1'000'000;
inline constexpr std::uint64_t json_stream_limit_bytes = std::uint64_t{8} << 30;

struct ParsedJson;

// Gives the next bytes, and none at the end.
using ByteSource = std::function<std::string_view()>;

struct JsonStreamHandlers {
  // The name of a list in the first object. Its items go to `item`, and the list stays empty.
  std::string_view long_list;
  std::function<void(ParsedJson&, std::string_view key)> item;
  // If the input ends within an object, it is not `complete`, and has only its whole members.
  std::function<void(ParsedJson&, bool complete)> object;
};

// Allows a byte order mark and comments. Throws JsonFault.
void read_json_stream(const ByteSource& source, const JsonStreamHandlers& handlers);

}  // namespace pm
