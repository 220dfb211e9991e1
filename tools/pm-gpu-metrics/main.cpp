// pm-gpu-metrics: lists, looks up and measures the metrics of GPUs.
#include "common/command_line.h"
#include "common/rank_output.h"
#include "common/run_tool.h"
#include "report/listings/gpu.h"
#include "report/stat_writers.h"
#include "stat/measurement.h"

namespace pm {
namespace {

constexpr const char* gpu_examples =
    R"(  pm-gpu-metrics                                  the back ends and devices here
  pm-gpu-metrics -a                               all groups
  pm-gpu-metrics -g gpm                           a group's metrics
  pm-gpu-metrics -m ComputeBasic.GpuTime          one metric, by name or code
  pm-gpu-metrics --chip H100 -g dram              an NVIDIA chip's counters, with no GPU
  pm-gpu-metrics -- ./app                         measure what the devices report
  pm-gpu-metrics -m dram__bytes_read.sum ./app    measure a hardware counter
  pm-gpu-metrics -g device:1 -I 500ms             watch the second device until Ctrl-C
)";

int gpu_main(std::vector<std::string> arguments) {
  using namespace std::chrono_literals;
  CommandLine line{
      {.name = "pm-gpu-metrics",
       .summary = "Lists, looks up and measures the metrics of NVIDIA, Intel and AMD GPUs.",
       .usage = "[-a | -g NAME | -m METRIC] [--chip CHIP] [OPTIONS] [-- COMMAND...]",
       .examples = gpu_examples,
       .extra_formats = extra_stat_formats(),
       .wraps_command = true}};
  GpuQuery query;
  Request request;
  std::optional<std::string> interval;
  std::optional<std::string> duration;
  Flags flags = line.flags();
  flags.flag("-a,--all", "List all groups", query.all);
  flags.option("-g,--group", "NAME", "List or measure a group's metrics", query.groups);
  flags.option("-m,--metric", "METRIC", "Show or measure a metric, by GROUP.METRIC or code",
               query.metrics);
  flags.option("--chip", "CHIP", "List this NVIDIA chip or product, such as GH100 or H100",
               query.chip);
  flags.option("-I,--interval", "TIME", "Report a timeline; a bare number is milliseconds",
               interval);
  flags.option("--duration", "TIME",
               "Stop after this long, ending any command; a bare number is seconds", duration);
  flags.flag("--strict", "Fail if anything asked for is unavailable", request.strict);
  if (!line.parse(std::move(arguments))) return 0;
  if (query.all && !(query.groups.empty() && query.metrics.empty()))
    throw UsageError{"-a is all groups, and -g and -m choose among them", "leave -a out"};

  request.command = line.command();
  if (interval) request.interval = parse_duration("-I", *interval, 1ms);
  if (duration) request.duration = parse_duration("--duration", *duration, 1s);
  const bool measures = !request.command.empty() || interval || duration;
  if (!measures && (request.strict || line.format() > Format::json))
    throw UsageError{"--strict, and the formats jsonl, html and prometheus, are for a measurement",
                     "give a command, -I or --duration"};

  Machine machine{Sysroot::from_environment()};
  const OutputName name = rank_output("pm-gpu-metrics", line);
  Output output{name.path, STDOUT_FILENO};
  if (!measures) {
    write_gpu_listing(list_gpus(query, machine.root()), line.format(), output);
    return 0;
  }
  request.launch = name.launch;
  if (request.has_other_ranks()) output.keep_lines_whole();
  request.all_cpus = request.command.empty();
  request.event_lists = {gpu_event_list(query, !request.command.empty(), machine.root())};
  start_rank_output(name, request, machine);
  return measure(request, machine, *make_stat_writer(line.format(), output)) == 0 ? 0 : 1;
}

}  // namespace
}  // namespace pm

int main(int argc, char** argv) { return pm::run_tool("pm-gpu-metrics", pm::gpu_main, argc, argv); }
