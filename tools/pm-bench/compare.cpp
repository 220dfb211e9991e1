#include "pm-bench/subcommand.h"

namespace pm {

Subcommand define_compare(Flags tool) {
  return {tool.subcommand("compare", "TODO"), [](const CommandLine& /*line*/) { return 1; }};
}

}  // namespace pm
