// pm-topology: shows a machine's layout, or the CPUs that an expression selects.
#include "common/command_line.h"
#include "common/run_tool.h"
#include "os/output/output.h"
#include "report/topology/report.h"
#include "topology/cpu_expression.h"

namespace pm {
namespace {

int topology_main(std::vector<std::string> arguments) {
  CommandLine command_line{{
      .name = "pm-topology",
      .summary = "Shows a machine's sockets, NUMA nodes, caches, cores and hardware threads",
      .usage = "[--input FILE] [--cpus CPUS] [OPTIONS]",
      .examples = "  pm-topology                          this machine, on one screen\n"
                  "  pm-topology --format svg -o me.svg   as a picture\n"
                  "  pm-topology --input node.xml --csv   another machine, a row per thread\n"
                  "  pm-topology --cpus S0:0-3            four cores of the first socket\n"
                  "  pm-topology --cpus M:scatter         all CPUs, from each NUMA node in turn\n",
      .extra_formats = {Format::svg},
  }};
  std::optional<std::string> input;
  std::optional<std::string> expression;
  Flags flags = command_line.flags();
  flags.option("--input", "FILE", "Read a machine from hwloc XML; - is standard input", input);
  flags.option("--cpus", "CPUS", "Print the CPUs that an expression selects, in order", expression);
  if (!command_line.parse(std::move(arguments))) return 0;

  Output output{command_line.output_path(), STDOUT_FILENO};
  const Topology topology =
      input ? load_topology_xml(*input) : load_topology(Sysroot::from_environment());
  const CpuList selected = expression ? select_cpus(*expression, topology, CpuUse::run) : CpuList{};
  output.write(topology_report(topology, selected, command_line.format(), output.wants_colour()));
  output.flush();
  return 0;
}

}  // namespace
}  // namespace pm

int main(int argc, char** argv) {
  return pm::run_tool("pm-topology", pm::topology_main, argc, argv);
}
