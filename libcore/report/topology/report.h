// Writes a machine's layout in each output format.
#pragma once

#include <string>

#include "report/format.h"
#include "topology/topology.h"

namespace pm {

// `selected` is what a CPU expression chose, or empty. The table and CSV then hold only those CPUs,
// JSON adds them, and the picture marks them.
std::string topology_report(const Topology& topology, const CpuList& selected, Format format,
                            bool colour);

// About 80 columns by 24 lines, whatever the machine's size.
std::string topology_table(const Topology& topology, bool colour);
std::string topology_svg(const Topology& topology, const CpuList& selected);

}  // namespace pm
