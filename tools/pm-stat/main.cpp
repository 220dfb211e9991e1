// pm-stat: counts what a command, a process, a cgroup or CPUs did.
#include <climits>

#include "analysis/gates/gate.h"
#include "analysis/gates/result_checks.h"
#include "analysis/merge/input.h"
#include "analysis/repeats/repeats.h"
#include "base/text.h"
#include "common/command_line.h"
#include "common/log_checks.h"
#include "common/name_completion.h"
#include "common/pcp_flag.h"
#include "common/pid_flag.h"
#include "common/rank_output.h"
#include "common/run_tool.h"
#include "model/job.h"
#include "os/files.h"
#include "pm-stat/peer_flags.h"
#include "process/child.h"
#include "report/stat_writers.h"
#include "report/text/run_progress.h"
#include "stat/measurement.h"

namespace pm {
namespace {

constexpr const char* stat_examples =
    R"(  pm-stat sort big.txt                       the default events
  pm-stat -e cycles:u,page-faults ./app      chosen events; pm-list events lists them
  pm-stat -g FLOPS_DP ./app                  a group of metrics; pm-list groups lists them
  pm-stat -g MEM_DP --roofline roof.json ./app   each region's place on the roofline
  pm-stat --json -o run.json -- make -j8     save the result
  pm-stat --pin 0-3 --per thread ./app       each OpenMP thread, on its own CPU
  pm-stat -g WAIT ./app                      whether it runs, waits for a CPU, or is blocked
  pm-stat --per process make -j8             the processes that take the time
  pm-stat -p 4211 --tree -I 500ms            watch a running service until Ctrl-C
  pm-stat -a --per socket --duration 10s     the whole machine
  pm-stat -r 10 --warmup 2 ./app             means, spreads and 95 % intervals
  pm-stat --from run.json --csv              show or convert a saved result
  mpirun -n 512 pm-stat -g MEM --json -o 'run.%r.json' ./app   a file for each rank
  pm-stat --from run.*.json                  merge the ranks: totals, imbalance, the slowest
  pm-stat -I 50ms --format html -o run.html ./app   a page with charts
  pm-stat -a -I 15s --format prometheus -o node.prom   for node_exporter
  pm-stat --baseline run.json --fail-if 'instructions > 1.02 * baseline(instructions)' ./app
)";

// Flags whose text is read once all have been parsed.
struct StatTexts {
  std::optional<std::string> interval, delay, duration, runs, warmup, baseline, roofline;
  std::vector<std::string> pids, conditions, saved_files;
  // With its placeholders expanded.
  std::optional<std::string> output;
};

void define_stat_flags(Flags flags, Request& request, StatTexts& texts) {
  flags.option("-e,--event", "EVENTS", "Events to count, between commas", request.event_lists);
  flags.option("-g,--group", "GROUP", "A group of metrics, by name or file", request.groups);
  flags.option("--metric", "NAME=FORMULA", "A metric of your own", request.metrics);
  flags.flag("--strict", "Fail if anything asked for is unavailable", request.strict);
  flags.flag("--exact", "Run the command as often as it takes to multiplex nothing", request.exact);
  flags.flag("-a,--all-cpus", "Measure all CPUs", request.all_cpus);
  flags.option("-C,--cpus", "CPUS", "Measure these CPUs, such as 0-3 or S1", request.cpus);
  flags.option("-p,--pid", "PID", "Measure running processes, between commas", texts.pids);
  flags.flag("--tree", "With -p, also the descendants that they already have", request.tree);
  flags.option("-G,--cgroup", "CGROUP", "Measure a cgroup", request.cgroup);
  std::vector<Dimension> splits;
  std::vector<std::string> names;
  for (const DimensionInfo& info : dimensions) {
    if (!info.offered_by_per()) continue;
    splits.push_back(info.dimension);
    names.emplace_back(info.name);
  }
  flags.choice("--per", names, "Also give the values of each part",
               [&request, splits](std::size_t index) {
                 const Dimension split = splits.at(index);
                 if (request.split != Dimension::none && request.split != split)
                   throw UsageError{"--per is given twice", "choose one split"};
                 request.split = split;
               });
  flags.option("-I,--interval", "TIME", "Report a timeline; a bare number is milliseconds",
               texts.interval);
  flags.option("-D,--delay", "TIME", "Start counting this late; a bare number is milliseconds",
               texts.delay);
  flags.option("--duration", "TIME",
               "Stop after this long, ending any command; a bare number is seconds",
               texts.duration);
  flags.option("--pin", "CPUS", "Run the command on these CPUs, with OpenMP threads in their order",
               request.pin);
  flags.option("-r,--repeat", "RUNS", "Measure this often, and report means and spreads",
               texts.runs);
  flags.option("--warmup", "N", "First run this often without reporting", texts.warmup);
  flags.option("--baseline", "FILE", "Show the change of each value since this saved result",
               texts.baseline);
  flags.option("--fail-if", "CONDITION", "Exit with 123 if this holds, such as 'ipc < 1.5'",
               texts.conditions);
  flags.option("--from", "FILE",
               "Show a saved result, or merge those of ranks; - is standard input",
               [](const std::string& /*listed*/) {});
  flags.option(
      "--roofline", "FILE",
      "Place the program and its regions under the ceilings of this pm-bench roofline --json",
      texts.roofline);
}

// As in "--from run.json sleep 1", where the words after the file are no more files.
bool looks_like_command(const std::string& word) {
  return word != "-" && !contains(lowercase(word), "json") &&
         (!path_exists(word) || ::access(word.c_str(), X_OK) == 0);
}

std::optional<SavedInput> saved_as_asked(const Request& request, const StatTexts& texts) {
  const auto& files = texts.saved_files;
  const Dimension per =
      dimension_info(request.split).origin == Origin::merge ? request.split : Dimension::none;
  if (files.empty() && per == Dimension::none) return std::nullopt;
  if (files.empty()) {
    throw UsageError{fmt::format("--per {} is for merging saved results", name_of(per)),
                     "save each rank with --json -o 'run.%r.json', and give those to --from"};
  }
  if (request != Request{.split = per, .strict = request.strict} || texts.runs || texts.warmup ||
      (files.size() > 1 && looks_like_command(files[1]))) {
    throw UsageError{"--from shows saved results, and measures nothing",
                     "give it no command, and only --format, -o, --per rank, --per host, --strict, "
                     "--baseline, --fail-if and --roofline"};
  }
  if (std::ranges::count(files, "-") > 0 && texts.baseline == "-")
    throw UsageError{"--from and --baseline both read standard input", "give a file for one"};
  for (const std::string& file : files) refuse_to_overwrite(texts.output, file, "--from");
  return SavedInput{files, per, request.strict, !texts.conditions.empty()};
}

void replay_saved(const SavedInput& saved, const Request& request, const StatTexts& texts,
                  Sink& sink) {
  saved.replay(sink);
  // Without -o, the report itself is on standard error.
  for (const Note& fault : texts.output ? saved.faults() : Notes{})
    print_error("pm-stat", fault.text, "");
  if (request.strict && !saved.faults().empty())
    throw Error{"--strict: the files are not exactly one for each rank"};
}

std::optional<SavedCeilings> ceilings_as_asked(const StatTexts& texts, const CommandLine& line) {
  if (!texts.roofline) return std::nullopt;
  if (line.format() == Format::csv || line.format() == Format::prometheus ||
      line.format() == Format::markdown) {
    throw UsageError{
        fmt::format("the format {} has no place for --roofline", name_of(line.format())),
        "use the table, JSON or --format html"};
  }
  if (texts.roofline == "-" &&
      (texts.baseline == "-" || std::ranges::count(texts.saved_files, "-") > 0))
    throw UsageError{"--roofline and another flag both read standard input", "give a file for one"};
  refuse_to_overwrite(texts.output, *texts.roofline, "--roofline");
  return read_saved_ceilings(*texts.roofline);
}

// Gives the command's exit code.
int measure_as_asked(Request& request, const StatTexts& texts, Conditions& conditions, Sink& sink) {
  Machine machine{Sysroot::from_environment()};
  conditions.extend(request, machine);
  const Repeats repeats{texts.runs ? parse_run_count("-r", *texts.runs, 1) : 1,
                        texts.warmup ? parse_run_count("--warmup", *texts.warmup, 0) : 0};
  const bool once = !texts.runs && repeats.warmup == 0;
  if (!once) check_repeatable(request);
  start_rank_output({request.launch, texts.output}, request, machine);
  if (once) return measure(request, machine, sink);
  return measure_repeatedly(request, repeats, machine, sink, run_progress_bar());
}

int report(Request& request, const StatTexts& texts, const CommandLine& line) {
  Conditions conditions{texts.conditions};
  const auto ceilings = ceilings_as_asked(texts, line);
  const std::optional<SavedInput> saved = saved_as_asked(request, texts);
  if (const Job* job = saved ? saved->whole().outcome.job.get() : nullptr;
      ceilings && job != nullptr && job->rank_coverage.hosts > 1) {
    throw UsageError{"--roofline has the ceilings of one host, and these ranks ran on several",
                     "leave it out"};
  }
  std::optional<SavedInput> saved_baseline;
  if (saved) require_names_in(conditions, saved->whole().header);
  if (texts.baseline) {
    for (const std::string& file : with_patterns_expanded({*texts.baseline}))
      refuse_to_overwrite(texts.output, file, "--baseline");
    saved_baseline = SavedInput::as_baseline(*texts.baseline, needs_runs_of_baseline(conditions));
  }
  const WholeResult* baseline = saved_baseline ? &saved_baseline->whole() : nullptr;
  if (baseline != nullptr || !saved || saved->whole().outcome.baseline.empty())
    require_baseline(conditions, baseline);

  // A monitor must not grow with the threads that it has seen.
  request.forgets_ended_threads = line.format() == Format::prometheus && request.interval;

  Output output{texts.output, STDERR_FILENO};
  if (request.has_other_ranks()) output.keep_lines_whole();
  const auto writer = make_stat_writer(line.format(), output, ceilings ? &*ceilings : nullptr);
  Gate gate{*writer, conditions, baseline, texts.baseline.value_or("")};
  if (saved) replay_saved(*saved, request, texts, gate);
  // A run that failed must not pass a gate, though merely showing it succeeds.
  const int saved_code = saved && !gate.checks().empty() ? saved->whole().outcome.exit_code : 0;
  const int exit_code =
      gate.exit_code(saved ? saved_code : measure_as_asked(request, texts, conditions, gate));
  if (texts.output) log_checks("pm-stat", gate.checks());
  return exit_code;
}

int stat_main(std::vector<std::string> arguments) {
  using namespace std::chrono_literals;
  CommandLine line{{.name = "pm-stat",
                    .summary = "Counts what a command, a process, a cgroup or CPUs did.",
                    .usage = "[OPTIONS] [--] COMMAND...\n       pm-stat [OPTIONS] --from FILE...",
                    .examples = stat_examples,
                    .extra_formats = extra_stat_formats(),
                    .wraps_command = true,
                    .list_option = "--from",
                    .peer_flags = peer_flags}};
  Request request;
  StatTexts texts;
  define_stat_flags(line.flags(), request, texts);
  define_pcp_host(line.flags());
  NameCompletion completion{line.flags()};
  if (!line.parse(std::move(arguments)) || completion.answer()) return 0;

  request.command = line.command();
  texts.saved_files = with_patterns_expanded(line.listed());
  request.pids = parse_pids(texts.pids);
  if (texts.interval) request.interval = parse_duration("-I", *texts.interval, 1ms);
  if (texts.delay) request.delay = parse_duration("-D", *texts.delay, 1ms);
  if (texts.duration) request.duration = parse_duration("--duration", *texts.duration, 1s);

  const OutputName output = rank_output("pm-stat", line, texts.saved_files.empty());
  texts.output = output.path;
  if (texts.saved_files.empty()) {
    request.launch = output.launch;
    request.needs_every_value = request.strict || !texts.conditions.empty();
  }

  try {
    return report(request, texts, line);
  } catch (const LaunchError& error) {
    report_failure("pm-stat", error);
    return error.exit_code();
  }
}

}  // namespace
}  // namespace pm

int main(int argc, char** argv) {
  return pm::run_tool("pm-stat", pm::stat_main, argc, argv, {.failure = 125, .misuse = 125});
}
