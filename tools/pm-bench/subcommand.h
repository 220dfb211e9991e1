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

}  // namespace pm
