// Commands that are written as for a shell, but need none.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pm {

struct PlainCommand {
  // The NAME=VALUE words before the program.
  std::vector<std::string> variables;
  std::vector<std::string> words;
};

// Nothing if a shell would do more than split it, remove its quotes, set variables and run it.
std::optional<PlainCommand> as_plain_command(std::string_view command);
PlainCommand through_shell(const std::string& command);

}  // namespace pm
