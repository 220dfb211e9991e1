// pm-bench compare: whether commands really differ, and how a command scales.
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <random>

#include "analysis/compare/command_trials.h"
#include "base/escape.h"
#include "common/log_checks.h"
#include "pm-bench/subcommand.h"
#include "report/compare/report.h"
#include "report/compare/words.h"
#include "report/text/run_progress.h"

namespace pm {
namespace {

struct CompareFlags {
  ComparisonPlan plan;
  Request request;
  std::optional<std::string> runs, warmup;
  std::vector<std::string> parameters, conditions;
  bool shows_output = false;
};

void print_failures(const std::vector<RunFailure>& failures) {
  constexpr std::size_t most_printed = 5;
  for (const RunFailure& failure :
       std::span{failures}.first(std::min(failures.size(), most_printed))) {
    report_failure("pm-bench", Error{failure.problem.cause, failure.problem.remedy});
    if (failure.error_output.empty()) continue;
    for (const std::string_view line : split(failure.error_output, '\n'))
      std::fputs(("  | " + printable(replaced(line, "\t", "    ")) + "\n").c_str(), stderr);
  }
  if (failures.size() > most_printed)
    print_error("pm-bench", fmt::format("{} more failed", failures.size() - most_printed), "");
}

int run_compare(CompareFlags& given, const CommandLine& line) {
  ComparisonPlan& plan = given.plan;
  if (given.runs) plan.runs = parse_run_count("-r", *given.runs, 1);
  if (given.warmup) plan.warmup = parse_run_count("--warmup", *given.warmup, 0);
  for (const std::string& text : given.parameters) plan.parameters.push_back(parse_parameter(text));
  plan.seed = std::random_device{}();
  Conditions conditions{given.conditions};
  Output output{line.output_path(), STDOUT_FILENO};
  const bool is_on_stdout = line.output_path().value_or("-") == "-";
  const bool shows_table = is_on_stdout && line.format() == Format::table;
  std::optional<Streams> shown;
  if (given.shows_output) shown = is_on_stdout && !shows_table ? output_aside : Streams{};

  const Comparison comparison =
      compare_commands(plan, given.request, conditions, shown, run_progress_bar());
  const RoundsOutcome& outcome = comparison.outcome;
  if (comparison.is_worth_a_report()) write_comparison(comparison, line.format(), output);
  print_failures(outcome.failures);
  if (!outcome.failures.empty()) return 1;
  if (!comparison.is_worth_a_report())
    throw Error{"a signal ended the comparison before its first round"};
  const std::vector<Check> checks = checks_of(comparison);
  if (!shows_table) log_checks("pm-bench", checks);
  return outcome.interrupted ? 1 : exit_code_of(checks);
}

}  // namespace

Subcommand define_compare(Flags tool) {
  const auto given = std::make_shared<CompareFlags>();
  ComparisonPlan& plan = given->plan;
  Request& request = given->request;
  Flags flags =
      tool.subcommand("compare", "Whether commands differ from the first, and by how much");
  flags.positionals("COMMAND", "Two or more commands in quotes, or one with --param",
                    plan.commands);
  flags.option("-e,--event", "EVENTS", "Events to compare, between commas", request.event_lists);
  flags.option("-g,--group", "GROUP", "A group of metrics, by name or file", request.groups);
  flags.option("--metric", "NAME=FORMULA", "A metric of your own", request.metrics);
  flags.option("--fail-if", "CONDITION", "Exit with 123 if this holds over the whole interval",
               given->conditions);
  flags.option("--param", "NAME=VALUES", "Run with each value in place of {NAME}: 1,2,4 or 1..8",
               given->parameters);
  flags.option("--name", "LABEL", "A name for each command, in their order", plan.labels);
  flags.option("--setup", "CMD", "Run this once before the runs, untimed", plan.setup);
  flags.option("--prepare", "CMD", "Run this before each run, untimed", plan.prepare);
  flags.option("--cleanup", "CMD", "Run this once after the runs, untimed", plan.cleanup);
  flags.flag("--show-output", "Show what the commands and hooks write", given->shows_output);
  flags.option("-r,--repeat", "RUNS", "Runs of each command; by default the noise decides",
               given->runs);
  flags.option("--warmup", "N", "First run each this often without counting", given->warmup);
  flags.option("--pin", "CPUS", "Run the commands on these CPUs", plan.pin);
  flags.flag("--exact", "Run as often as it takes to multiplex nothing", request.exact);
  return {flags, [given](const CommandLine& line) { return run_compare(*given, line); }};
}

}  // namespace pm
