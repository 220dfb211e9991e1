#include "base/escape.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace pm {
namespace {

bool safe_in_shell(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || byte >= 0x80 || contains("_-+=.,:/@%", {&c, 1});
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string{text};
  const std::string valid = valid_utf8(text);
  std::string result;
  for (std::size_t i = 0; i < valid.size(); ++i) {
    const auto byte = static_cast<unsigned char>(valid[i]);
    // U+0080 to U+009F are controls too.
    if (byte == 0xc2 && static_cast<unsigned char>(valid[i + 1]) < 0xa0) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(valid[++i]));
    } else if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += valid[i];
    }
  }
  return result;
}

std::string shell_words(const std::vector<std::string>& argv) {
  std::vector<std::string> typed;
  for (const auto& word : argv) {
    const bool plain = !word.empty() && std::ranges::all_of(word, safe_in_shell);
    typed.push_back(plain ? word : "'" + replaced(word, "'", "'\\''") + "'");
  }
  return join(typed, " ");
}

std::string csv_text(std::string_view text) {
  std::string field = valid_utf8(text);
  if (!field.empty() && contains("=+-@\t\r", field.substr(0, 1))) field.insert(0, 1, '\'');
  const auto needs_quotes = [](char c) { return c == ',' || c == '"' || c == '\r' || c == '\n'; };
  if (std::ranges::none_of(field, needs_quotes)) return field;
  return "\"" + replaced(field, "\"", "\"\"") + "\"";
}

}  // namespace pm
