#include "report/prometheus/text.h"

#include "base/escape.h"
#include "base/text.h"

namespace pm {
namespace {

// Of the character that starts the text; zero if that is no printable UTF-8.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const auto character = text.substr(0, lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4);
  return printable(character) == character ? character.size() : 0;
}

void append_for_prometheus(std::string& to, std::string_view text, bool in_quotes) {
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (text[0] == '\n') {
      to += "\\n";
    } else if (length == 0) {
      to += fmt::format("\\\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else {
      if (text[0] == '\\' || (text[0] == '"' && in_quotes)) to += '\\';
      to += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
}

std::string sample_number(Number value) {
  if (const auto whole = as_unsigned(value)) return std::to_string(*whole);
  return fmt::format("{}", static_cast<double>(value));
}

}  // namespace

void add_label(std::string& labels, std::string_view name, std::string_view text) {
  if (!labels.empty()) labels += ',';
  labels.append(name).append("=\"");
  append_for_prometheus(labels, text, true);
  labels += '"';
}

void Exposition::Family::add(std::string labels, Number value) {
  if (const int use = ++uses_[labels]; use > 1) add_label(labels, "copy", std::to_string(use));
  text_ += name_;
  if (!labels.empty()) text_.append("{").append(labels).append("}");
  text_.append(" ").append(sample_number(value)).append("\n");
}

Exposition::Family& Exposition::family(const std::string& name, std::string_view help) {
  const auto [entry, added] = families_.try_emplace(name);
  Family& found = entry->second;
  if (!added) return found;
  found.name_ = name;
  found.text_ = fmt::format("# HELP {} ", name);
  append_for_prometheus(found.text_, help, false);
  found.text_ +=
      fmt::format("\n# TYPE {} {}\n", name, name.ends_with("_total") ? "counter" : "gauge");
  return found;
}

void Exposition::for_each_text(const std::function<void(std::string_view)>& take) const {
  for (const auto& entry : families_) take(entry.second.text_);
}

}  // namespace pm
