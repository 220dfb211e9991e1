// pm-bench read, and pm-bench READS EVENT: what reading events costs.
#include <memory>

#include "base/text.h"
#include "pm-bench/subcommand.h"
#include "pm/error.h"
#include "report/listings/read_cost.h"

namespace pm {
namespace {

std::uint64_t parse_how_many(const char* what, const std::string& text, std::uint64_t limit) {
  const auto count = parse_unsigned(text);
  if (count && *count > 0 && *count <= limit) return *count;
  throw UsageError{fmt::format("{} cannot be '{}'", what, text),
                   fmt::format("give a whole number from 1 to {}", limit)};
}

}  // namespace

Subcommand define_read(Flags tool) {
  struct Given {
    std::vector<std::string> names;
    std::optional<std::string> samples;
  };
  const auto given = std::make_shared<Given>();
  Flags flags = tool.subcommand(
      "read", "What it costs to open, start, read and stop events, and to enter a region");
  flags.option("-e,--event", "EVENTS", "Events, between commas; the default is page-faults",
               given->names);
  flags.option("-g,--group", "GROUP", "A group of metrics, by name or file", given->names);
  flags.option("--samples", "N", "How many reads to time; the default is 100000", given->samples);
  return {flags, [given](const CommandLine& line) {
            const std::uint64_t samples =
                parse_how_many("--samples", given->samples.value_or("100000"), cost_sample_limit);
            Output output{line.output_path(), STDOUT_FILENO};
            const std::string names =
                given->names.empty() ? "page-faults" : join(given->names, ",");
            write_read_costs(measure_read_costs(names, samples), line.format(), output);
            return 0;
          }};
}

int run_mean_read(const CommandLine& line, const std::vector<std::string>& words) {
  Output output{line.output_path(), STDOUT_FILENO};
  if (words.empty()) {
    output.write(mean_read_heading);
    output.flush();
    return 0;
  }
  const std::uint64_t reads = parse_how_many("READS", words[0], read_count_limit);
  if (words.size() != 2)
    throw UsageError{"READS takes one EVENT after it", "as in: pm-bench 1000 page-faults"};
  write_mean_read_cost(mean_read_cost(words[1], reads), line.format(), output);
  return 0;
}

}  // namespace pm
