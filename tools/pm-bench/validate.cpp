#include "pm-bench/subcommand.h"

namespace pm {

Subcommand define_validate(Flags tool) {
  return {tool.subcommand("validate", "TODO"), [](const CommandLine& /*line*/) { return 1; }};
}

}  // namespace pm
