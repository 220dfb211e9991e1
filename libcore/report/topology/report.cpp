#include "report/topology/report.h"

#include <algorithm>

#include "base/escape.h"
#include "base/text.h"
#include "report/topology/words.h"
#include "topology/cpu_domains.h"

namespace pm {
namespace {

std::string topology_csv(const Topology& topology, const CpuList& cpus) {
  std::string text = csv_row({"cpu", "core", "socket", "node", "kind", "allowed"});
  for (const int cpu : cpus) {
    const auto& thread = topology.thread(cpu);
    text +=
        csv_row({std::to_string(cpu), std::to_string(thread.core), std::to_string(thread.socket),
                 thread.node == no_node ? "" : std::to_string(thread.node),
                 core_kind_name(thread.kind), thread.allowed ? "true" : "false"});
  }
  return text;
}

// No ranges, so that a script can split it at the commas.
std::string cpu_numbers_line(const CpuList& cpus) {
  std::vector<std::string> numbers(cpus.size());
  std::ranges::transform(cpus, numbers.begin(), [](int cpu) { return std::to_string(cpu); });
  return join(numbers, ",") + "\n";
}

}  // namespace

std::string topology_report(const Topology& topology, const CpuList& selected, Format format,
                            bool colour) {
  if (format == Format::json) return topology_json(topology, selected);
  if (format == Format::svg) return topology_svg(topology, selected);
  if (format == Format::csv) {
    return topology_csv(topology, selected.empty() ? cpus_of(topology.threads) : selected);
  }
  return selected.empty() ? topology_table(topology, colour) : cpu_numbers_line(selected);
}

}  // namespace pm
