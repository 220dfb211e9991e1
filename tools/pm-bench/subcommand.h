// pm-bench's subcommands, each defined in a file of its own.
#pragma once

#include <functional>

#include "common/command_line.h"

namespace pm {

struct Subcommand {
  Flags flags;
  // Called after parsing, if the subcommand was chosen. Gives the exit status.
  std::function<int(const CommandLine&)> run;
};

Subcommand define_read(Flags tool);
Subcommand define_validate(Flags tool);
Subcommand define_roofline(Flags tool);
Subcommand define_compare(Flags tool);

// Without a subcommand: `words` are READS and EVENT, or none.
int run_mean_read(const CommandLine& line, const std::vector<std::string>& words);

}  // namespace pm
