// The syntax of an -e list: commas, braces and quotes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pm {

inline constexpr std::size_t event_limit = 4096;
inline constexpr std::size_t event_name_limit = 1024;

struct ListedName {
  // With the modifiers of its braces appended.
  std::string name;
  // Which pair of braces holds it, counting from 0.
  std::optional<int> braces;

  bool operator==(const ListedName&) const = default;
};

// Throws UsageError.
std::vector<ListedName> parse_event_list(std::string_view list);

bool is_breakpoint(std::string_view name);
// The slash that opens a name's terms, which the one in mem:ADDRESS/LENGTH does not; or npos.
std::size_t find_terms(std::string_view name);

// Splits at separators outside quotes, and trims the parts.
std::vector<std::string_view> split_unquoted(std::string_view text, char separator);
std::string without_quotes(std::string_view text);

}  // namespace pm
