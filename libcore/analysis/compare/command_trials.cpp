#include "analysis/compare/command_trials.h"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/text.h"
#include "process/child.h"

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
  if (contains(word, "/")) return true;
  const char* path = std::getenv("PATH");
  return std::ranges::any_of(
      split(path == nullptr ? "/bin:/usr/bin" : path, ':'), [&](auto folder) {
        return ::access(fmt::format("{}/{}", folder.empty() ? "." : folder, word).c_str(), X_OK) ==
               0;
      });
}

// While one lives, new processes have /dev/null for their standard streams.
class SilencedStreams {
 public:
  SilencedStreams() {
    const UniqueFd null{::open("/dev/null", O_RDWR | O_CLOEXEC)};
    for (int fd = 0; fd < 3; ++fd) {
      saved_.at(fd) = UniqueFd{::fcntl(fd, F_DUPFD_CLOEXEC, 3)};
      if (!null || !saved_.at(fd)) {
        throw Error{fmt::format("cannot give the commands /dev/null: {}", error_text(errno)),
                    "check the limit on open files (ulimit -n)"};
      }
    }
    for (int fd = 0; fd < 3; ++fd) ::dup2(null.get(), fd);
  }
  SilencedStreams(const SilencedStreams&) = delete;
  SilencedStreams& operator=(const SilencedStreams&) = delete;
  ~SilencedStreams() {
    for (int fd = 0; fd < 3; ++fd) ::dup2(saved_.at(fd).get(), fd);
  }

 private:
  std::array<UniqueFd, 3> saved_;
};

[[noreturn]] void fail_for_command(const std::string& command, int exit_code) {
  throw Error{
      fmt::format("the command '{}' exited with {}", command, exit_code),
      exit_code == 127
          ? "a shell gives that for a program that is not found: check its spelling and PATH"
          : "run it alone to see its output; if that status is normal, append '|| true'"};
}

void check_commands(const std::vector<std::string>& commands) {
  const char* remedy = "give each command in quotes, as in pm-bench compare './old in' './new in'";
  if (commands.size() < 2) throw UsageError{"compare needs two or more commands", remedy};
  for (const auto& command : commands) {
    if (trim(command).empty()) throw UsageError{"one of the commands is empty", remedy};
  }
}

}  // namespace

std::optional<std::vector<std::string>> plain_command_words(std::string_view command) {
  std::vector<std::string> found;
  bool in_word = false;
  char quote = 0;
  for (const char letter : trim(command)) {
    const std::string_view special = quote == 0     ? "|&;<>()$`\\*?[]#~{}!\n"
                                     : quote == '"' ? "$`\\"
                                                    : "";
    if (contains(special, {&letter, 1})) return std::nullopt;
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) found.emplace_back();
    if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    } else {
      found.back() += letter;
    }
  }
  if (quote != 0 || found.empty() || !is_program_name(found[0])) return std::nullopt;
  return found;
}

Comparison compare_commands(const ComparisonPlan& plan, Request request, Machine& machine,
                            const RunProgress& progress) {
  check_commands(plan.commands);
  std::vector<std::vector<std::string>> words;
  for (const auto& command : plan.commands) {
    if (auto plain = plain_command_words(command)) words.push_back(std::move(*plain));
  }
  // If only some commands ran under a shell, its start would show as a difference between them.
  const bool through_shell = words.size() < plan.commands.size();

  Runner runner{machine};
  const auto run = [&](std::size_t index) -> std::optional<Trial> {
    const std::string& command = plan.commands[index];
    if (Runner::stop_signal() != 0) return std::nullopt;
    request.command =
        through_shell ? std::vector<std::string>{"/bin/sh", "-c", command} : words[index];
    const Instant start = Clock::now();
    std::optional<WholeResult> result;
    try {
      const SilencedStreams silenced;
      runner.run(request, result);
    } catch (const LaunchError& error) {
      if (error.exit_code() > 128) return std::nullopt;
      throw Error{fmt::format("in the command '{}': {}", command, error.what()), error.remedy()};
    }
    if (result->outcome.interrupted) return std::nullopt;
    if (result->outcome.exit_code != 0) fail_for_command(command, result->outcome.exit_code);
    return Trial{std::move(*result), to_seconds(Clock::now() - start)};
  };
  try {
    Comparison comparison = compare_trials(plan, run, progress);
    if (through_shell) {
      comparison.notes.emplace_back(
          "A command needs a shell, so all ran under /bin/sh, whose start is part of each value.");
    }
    return comparison;
  } catch (const Error&) {
    progress("", 0, 0);
    throw;
  }
}

}  // namespace pm
