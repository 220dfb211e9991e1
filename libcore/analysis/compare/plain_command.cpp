#include "analysis/compare/plain_command.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "metrics/formula/formula.h"
#include "process/process.h"

namespace pm {
namespace {

// The shell's built-in commands. A program of the same name would not do the same.
constexpr std::array<std::string_view, 26> shell_only_words{
    "alias", "bg",      "cd",     "command", "eval",    "exec",     "exit", "export", "fc",
    "fg",    "getopts", "hash",   "jobs",    "read",    "readonly", "set",  "shift",  "times",
    "trap",  "type",    "ulimit", "umask",   "unalias", "unset",    "wait", "."};

// False for a keyword, an assignment or an unknown name: a shell must then run the command.
bool is_program_name(const std::string& word) {
  if (word.empty() || contains(word, "=") || std::ranges::count(shell_only_words, word) > 0)
    return false;
  return contains(word, "/") || find_executable(word);
}

// PATH would decide where the program is found, so it is left to a shell.
bool starts_with_assignment(std::string_view text) {
  const std::string_view name = text.substr(0, text.find('='));
  return name != text && is_identifier(name) && !contains(name, ".") && name != "PATH";
}

}  // namespace

std::optional<PlainCommand> as_plain_command(std::string_view command) {
  command = trim(command);
  PlainCommand found;
  std::string* word = nullptr;
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    const std::string_view special = quote == 0     ? "|&;<>()$`\\*?[]#~{}!\n"
                                     : quote == '"' ? "$`\\"
                                                    : "";
    if (contains(special, {&letter, 1})) return std::nullopt;
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      word = nullptr;
      continue;
    }
    if (word == nullptr) {
      const bool is_variable = found.words.empty() && starts_with_assignment(command.substr(at));
      word = &(is_variable ? found.variables : found.words).emplace_back();
    }
    if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    } else {
      *word += letter;
    }
  }
  if (quote != 0 || found.words.empty() || !is_program_name(found.words[0])) return std::nullopt;
  return found;
}

PlainCommand through_shell(const std::string& command) { return {{}, {"/bin/sh", "-c", command}}; }

}  // namespace pm
