#include "pm-bench/subcommand.h"

namespace pm {

Subcommand define_roofline(Flags tool) {
  return {tool.subcommand("roofline", "TODO"), [](const CommandLine& /*line*/) { return 1; }};
}

}  // namespace pm
