// pm-stat: counts what a command, a process, a cgroup or CPUs did.
#include <climits>

#include "common/command_line.h"
#include "common/name_completion.h"
#include "common/pcp_flag.h"
#include "common/run_tool.h"
#include "measure/gate.h"
#include "measure/measurement.h"
#include "measure/repeats.h"
#include "os/child.h"
#include "os/files.h"
#include "os/text.h"
#include "report/run_progress.h"
#include "report/saved_result.h"
#include "report/stat_writers.h"

namespace pm {
namespace {

constexpr const char* stat_examples =
    R"(  pm-stat sort big.txt                       the default events
  pm-stat -e cycles:u,page-faults ./app      chosen events; pm-list events lists them
  pm-stat -g FLOPS_DP ./app                  a group of metrics; pm-list groups lists them
  pm-stat --json -o run.json -- make -j8     save the result
  pm-stat --pin 0-3 --per thread ./app       each OpenMP thread, on its own CPU
  pm-stat -p 4211 -I 500ms                   watch a running process until Ctrl-C
  pm-stat -a --per socket --duration 10s     the whole machine
  pm-stat -r 10 --warmup 2 ./app             means, spreads and 95 % intervals
  pm-stat --from run.json --csv              show or convert a saved result
  pm-stat -I 50ms --format html -o run.html ./app   a page with charts
  pm-stat -a -I 15s --format prometheus -o node.prom   for node_exporter
  pm-stat --baseline run.json --fail-if 'instructions > 1.02 * baseline(instructions)' ./app
)";

pid_t parse_pid(const std::string& text) {
  const auto pid = parse_unsigned(text);
  if (!pid || *pid == 0 || *pid > INT_MAX) {
    throw UsageError{fmt::format("-p cannot be '{}'", text),
                     "give one process id; pgrep NAME finds it"};
  }
  return static_cast<pid_t>(*pid);
}

// Flags whose text is read once all have been parsed.
struct StatTexts {
  std::optional<std::string> pid, interval, delay, duration, runs, warmup, baseline, roofline;
  std::vector<std::string> conditions, saved_files;
};

void define_stat_flags(Flags flags, Request& request, StatTexts& texts) {
  const auto add_to = [](std::vector<std::string>& list) {
    return [&list](const std::string& text) { list.push_back(text); };
  };
  flags.option("-e,--event", "EVENTS", "Events to count, between commas",
               add_to(request.event_lists));
  flags.option("-g,--group", "GROUP", "A group of metrics, by name or file",
               add_to(request.groups));
  flags.option("--metric", "NAME=FORMULA", "A metric of your own", add_to(request.metrics));
  flags.flag("--strict", "Fail if anything asked for is unavailable", request.strict);
  flags.flag("--exact", "Run the command as often as it takes to multiplex nothing", request.exact);
  flags.flag("-a,--all-cpus", "Measure all CPUs", request.all_cpus);
  flags.option("-C,--cpus", "CPUS", "Measure these CPUs, such as 0-3 or S1", request.cpus);
  flags.option("-p,--pid", "PID", "Measure a running process", texts.pid);
  flags.option("-G,--cgroup", "CGROUP", "Measure a cgroup", request.cgroup);
  flags.choice("--per",
               {split_names.begin() + 1, split_names.begin() + static_cast<int>(Split::worker)},
               "Also give the values of each part", [&request](std::size_t index) {
                 const auto split = static_cast<Split>(index + 1);
                 if (request.split != Split::none && request.split != split)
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
               add_to(texts.conditions));
  flags.option("--from", "FILE", "Show a saved JSON or JSON Lines result; - is standard input",
               add_to(texts.saved_files));
  flags.option("--roofline", "FILE", "With --format html, draw on this pm-bench roofline --json",
               texts.roofline);
}

void check_saved_request(const Request& request, const StatTexts& texts) {
  const bool more_files = !request.command.empty() && path_exists(request.command[0]) &&
                          ::access(request.command[0].c_str(), X_OK) != 0;
  if (texts.saved_files.size() > 1 || more_files)
    throw UsageError{"--from is given several files, and cannot merge them", "give one file"};
  if (request != Request{} || texts.runs || texts.warmup) {
    throw UsageError{
        "--from shows a saved result, and measures nothing",
        "give it no command, and only --format, -o, --baseline, --fail-if and --roofline"};
  }
  if (texts.saved_files[0] == "-" && texts.baseline == "-")
    throw UsageError{"--from and --baseline both read standard input", "give a file for one"};
}

std::optional<SavedCeilings> ceilings_as_asked(const StatTexts& texts, const CommandLine& line) {
  if (!texts.roofline) return std::nullopt;
  if (line.format() != Format::html)
    throw UsageError{"--roofline is drawn only in the HTML report", "add --format html -o FILE"};
  if (texts.roofline == "-" &&
      (texts.baseline == "-" || texts.saved_files == std::vector<std::string>{"-"}))
    throw UsageError{"--roofline and another flag both read standard input", "give a file for one"};
  refuse_to_overwrite(line.output_path(), *texts.roofline, "--roofline");
  return read_saved_ceilings(*texts.roofline);
}

// Gives the command's exit code.
int measure_as_asked(Request& request, const StatTexts& texts, Conditions& conditions, Sink& sink) {
  // Never freed: after a fork, that would copy each of its pages.
  static Machine& machine = *new Machine{Sysroot::from_environment()};
  conditions.extend(request, machine);
  const Repeats repeats{texts.runs ? parse_run_count("-r", *texts.runs, 1) : 1,
                        texts.warmup ? parse_run_count("--warmup", *texts.warmup, 0) : 0};
  if (!texts.runs && repeats.warmup == 0) return measure(request, machine, sink);
  return measure_repeatedly(request, repeats, machine, sink, run_progress_bar());
}

int report(Request& request, const StatTexts& texts, const CommandLine& line) {
  Conditions conditions{texts.conditions};
  auto ceilings = ceilings_as_asked(texts, line);
  std::optional<SavedResult> saved;
  std::optional<SavedResult> saved_baseline;
  if (!texts.saved_files.empty()) {
    check_saved_request(request, texts);
    refuse_to_overwrite(line.output_path(), texts.saved_files[0], "--from");
    saved = SavedResult::read(texts.saved_files[0]);
    conditions.require_names_in(saved->whole().header);
  }
  if (texts.baseline) {
    refuse_to_overwrite(line.output_path(), *texts.baseline, "--baseline");
    saved_baseline = SavedResult::read(*texts.baseline, SavedResult::Keep::totals);
  }
  const WholeResult* baseline = saved_baseline ? &saved_baseline->whole() : nullptr;
  if (baseline != nullptr || !saved || saved->whole().outcome.baseline.empty())
    conditions.require_baseline(baseline);

  // A monitor must not grow with the threads that it has seen.
  request.forgets_ended_threads = line.format() == Format::prometheus && request.interval;

  Output output{line.output_path(), STDERR_FILENO};
  const auto writer = make_stat_writer(line.format(), output, std::move(ceilings));
  Gate gate{*writer, conditions, baseline, texts.baseline.value_or("")};
  if (saved) saved->replay(gate);
  // A run that failed must not pass a gate, though merely showing it succeeds.
  const int saved_code = saved && !gate.checks().empty() ? saved->whole().outcome.exit_code : 0;
  const int exit_code =
      gate.exit_code(saved ? saved_code : measure_as_asked(request, texts, conditions, gate));
  // A CI log should say why the job failed, also when the report went elsewhere.
  for (const Check& check : gate.checks()) {
    if (line.output_path() && check.held.available() && check.held.number != 0)
      print_error("pm-stat", fmt::format("--fail-if '{}' holds", check.condition), check.detail);
  }
  return exit_code;
}

int stat_main(std::vector<std::string> arguments) {
  using namespace std::chrono_literals;
  CommandLine line{{.name = "pm-stat",
                    .summary = "Counts what a command, a process, a cgroup or CPUs did.",
                    .usage = "[OPTIONS] [--] COMMAND...\n       pm-stat [OPTIONS] --from FILE",
                    .examples = stat_examples,
                    .extra_formats = {Format::jsonl, Format::html, Format::prometheus},
                    .wraps_command = true}};
  Request request;
  StatTexts texts;
  define_stat_flags(line.flags(), request, texts);
  define_pcp_host(line.flags());
  NameCompletion completion{line.flags()};
  if (!line.parse(std::move(arguments)) || completion.answer()) return 0;

  request.command = line.command();
  if (texts.pid) request.pid = parse_pid(*texts.pid);
  if (texts.interval) request.interval = parse_duration("-I", *texts.interval, 1ms);
  if (texts.delay) request.delay = parse_duration("-D", *texts.delay, 1ms);
  if (texts.duration) request.duration = parse_duration("--duration", *texts.duration, 1s);

  try {
    return report(request, texts, line);
  } catch (const LaunchError& error) {
    print_error("pm-stat", error.what(), error.remedy());
    return error.exit_code();
  }
}

}  // namespace
}  // namespace pm

int main(int argc, char** argv) {
  return pm::run_tool("pm-stat", pm::stat_main, argc, argv, {.failure = 125, .misuse = 125});
}
