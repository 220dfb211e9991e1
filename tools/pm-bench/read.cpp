#include "pm-bench/subcommand.h"

namespace pm {

Subcommand define_read(Flags tool) {
  return {tool.subcommand("read", "TODO"), [](const CommandLine& /*line*/) { return 1; }};
}

}  // namespace pm
