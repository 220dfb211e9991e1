#include <utility>

#include "base/text.h"
#include "common/interface.h"
#include "report/text/layout.h"

namespace pm {
namespace {

constexpr std::size_t help_term_columns = 26;
constexpr std::size_t help_text_columns = 70;

std::string help_entry(const std::string& term, const std::string& help) {
  std::string text;
  std::string left = term;
  if (left.size() > help_term_columns) text = "  " + std::exchange(left, "") + "\n";
  for (const auto& line : wrap(help, help_text_columns)) {
    text += fmt::format("  {:{}}  {}\n", std::exchange(left, ""), help_term_columns, line);
  }
  return text;
}

std::string flag_entries(const Interface& command, const std::string& indent) {
  std::string text;
  for (const auto& flag : command.flags) {
    const std::string term = join(flag.names, ", ") + " " + flag.value_name;
    text += help_entry(indent + std::string{trim(term)}, flag.help);
  }
  return text;
}

}  // namespace

std::string help_listing(const Interface& tool) {
  std::string text;
  for (const auto& subcommand : tool.subcommands) {
    text += help_entry(subcommand.name, subcommand.help) + flag_entries(subcommand, "  ");
  }
  if (!text.empty()) text = "Commands:\n" + text + "\n";
  return text + "Options:\n" + flag_entries(tool, "");
}

}  // namespace pm
