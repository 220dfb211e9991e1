// pm-bench: measures the cost and the truth of counters, the machine's limits, and commands.
#include <array>

#include "common/name_completion.h"
#include "common/run_tool.h"
#include "pm-bench/subcommand.h"

namespace pm {
namespace {

constexpr const char* bench_examples =
    R"(  pm-bench 10000 page-faults                 the mean cost of a read, as CSV
  pm-bench read -e cycles,instructions       what opening, reading and regions cost
  pm-bench validate                          whether this CPU's counters tell the truth
  pm-bench roofline --json -o roof.json      peak FLOP/s and bandwidths
  pm-bench compare './old in' './new in'     whether two commands really differ
)";

int bench_main(std::vector<std::string> arguments) {
  CommandLine line{{.name = "pm-bench",
                    .summary = "Measures the cost and the truth of counters, the limits of the "
                               "machine, and the difference between commands.",
                    .usage = "[READS EVENT] | COMMAND [OPTIONS]",
                    .examples = bench_examples}};
  const Flags flags = line.flags();
  const std::array subcommands{define_read(flags), define_validate(flags), define_roofline(flags),
                               define_compare(flags)};
  NameCompletion completion{flags};
  if (!line.parse(std::move(arguments)) || completion.answer()) return 0;
  for (const Subcommand& subcommand : subcommands) {
    if (subcommand.flags.chosen()) return subcommand.run(line);
  }
  return 0;
}

}  // namespace
}  // namespace pm

int main(int argc, char** argv) { return pm::run_tool("pm-bench", pm::bench_main, argc, argv); }
