// A tool's command line as plain data, read from its CLI11 definitions, and the texts made from it.
#pragma once

#include <string>
#include <vector>

namespace pm {

struct FlagDescription {
  // With their dashes; empty for a positional argument.
  std::vector<std::string> names;
  // Empty if it takes no value; "a|b" for a choice.
  std::string value_name;
  std::string help;
  // For a positional argument: whether several may be given.
  bool repeats = false;
};

struct Interface {
  std::string name;
  std::string help;
  std::vector<FlagDescription> flags;
  std::vector<Interface> subcommands;
  bool wraps_command = false;
};

enum class Shell { bash, zsh, fish };

// The names of events, groups and CPUs are completed by running the tool with --names.
std::string completion_script(const Interface& tool, Shell shell);

// The subcommands and flags, for --help.
std::string help_listing(const Interface& tool);

}  // namespace pm
