// pm-bench: measures the cost and the truth of counters, the machine's limits, and commands.
#include <algorithm>
#include <array>

#include "base/text.h"
#include "common/name_completion.h"
#include "common/pcp_flag.h"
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
  pm-bench compare --fail-if 'elapsed > 1.1 * baseline(elapsed)' ./old ./new   a gate for CI
  pm-bench compare --param t=1..8 'OMP_NUM_THREADS={t} ./app'   how a program scales
)";

// Removes READS and EVENT from the arguments. They stand where a subcommand would, and only a
// number starts them, so that a misspelt subcommand is still refused as such.
std::vector<std::string> take_reads_and_event(std::vector<std::string>& arguments) {
  auto first = arguments.begin();
  while (first != arguments.end() &&
         (*first == "--csv" || *first == "--json" || first->starts_with("--pcp-host"))) {
    first += *first == "--pcp-host" && first + 1 != arguments.end() ? 2 : 1;
  }
  if (first == arguments.end() || leading_number(trim(*first)).length == 0) return {};
  const auto last = std::find_if(first + 1, arguments.end(),
                                 [](const std::string& word) { return word.starts_with('-'); });
  std::vector<std::string> words{first, last};
  arguments.erase(first, last);
  return words;
}

int bench_main(std::vector<std::string> arguments) {
  CommandLine line{{.name = "pm-bench",
                    .summary = "Measures the cost and the truth of counters, the limits of the "
                               "machine, and the difference between commands.",
                    .usage = "[READS EVENT] | COMMAND [OPTIONS]",
                    .examples = bench_examples,
                    .extra_formats = {Format::html, Format::markdown}}};
  const Flags flags = line.flags();
  const std::array subcommands{define_read(flags), define_validate(flags), define_roofline(flags),
                               define_compare(flags)};
  define_pcp_host(flags);
  NameCompletion completion{flags};
  const std::vector<std::string> mean_read = take_reads_and_event(arguments);
  if (!line.parse(std::move(arguments)) || completion.answer()) return 0;
  if (!subcommands.back().flags.chosen()) line.withdraw_extra_formats("pm-bench compare");
  for (const Subcommand& subcommand : subcommands) {
    if (subcommand.flags.chosen() && mean_read.empty()) return subcommand.run(line);
  }
  return run_mean_read(line, mean_read);
}

}  // namespace
}  // namespace pm

int main(int argc, char** argv) { return pm::run_tool("pm-bench", pm::bench_main, argc, argv); }
