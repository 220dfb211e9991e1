// pm-bench compare: whether commands really differ.
#include <unistd.h>

#include <memory>
#include <random>

#include "analysis/compare/command_trials.h"
#include "pm-bench/subcommand.h"
#include "report/listings/comparison.h"
#include "report/text/run_progress.h"

namespace pm {
namespace {

struct CompareFlags {
  ComparisonPlan plan;
  Request request;
  std::optional<std::string> runs, warmup;
};

int run_compare(CompareFlags& given, const CommandLine& line) {
  ComparisonPlan& plan = given.plan;
  if (given.runs) plan.runs = parse_run_count("-r", *given.runs, 1);
  if (given.warmup) plan.warmup = parse_run_count("--warmup", *given.warmup, 0);
  plan.seed = std::random_device{}();
  Machine machine{Sysroot::from_environment()};
  Output output{line.output_path(), STDOUT_FILENO};
  const Comparison comparison = compare_commands(plan, given.request, machine, run_progress_bar());
  write_comparison(comparison, line.format(), output);
  return comparison.interrupted ? 1 : 0;
}

}  // namespace

Subcommand define_compare(Flags tool) {
  const auto given = std::make_shared<CompareFlags>();
  Request& request = given->request;
  Flags flags =
      tool.subcommand("compare", "Whether commands differ from the first, and by how much");
  flags.positionals("COMMAND", "Two or more commands, each in quotes", given->plan.commands);
  flags.option("-e,--event", "EVENTS", "Events to compare, between commas", request.event_lists);
  flags.option("-g,--group", "GROUP", "A group of metrics, by name or file", request.groups);
  flags.option("--metric", "NAME=FORMULA", "A metric of your own", request.metrics);
  flags.option("-r,--repeat", "RUNS", "Runs of each command; by default the noise decides",
               given->runs);
  flags.option("--warmup", "N", "First run each this often without counting", given->warmup);
  flags.option("--pin", "CPUS", "Run the commands on these CPUs", request.pin);
  flags.flag("--exact", "Run as often as it takes to multiplex nothing", request.exact);
  return {flags, [given](const CommandLine& line) { return run_compare(*given, line); }};
}

}  // namespace pm
