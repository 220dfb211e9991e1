// Turns a CPU expression, such as "0-3,8" or "S0:0-3@S1:0-3", into CPU numbers.
#pragma once

#include <string_view>

#include "os/cpu_list.h"
#include "os/sysroot.h"
#include "topology/topology.h"

namespace pm {

enum class CpuUse {
  // Every CPU must be allowed. One named twice is kept twice, and so gets two threads.
  run,
  // A CPU given by number need only be online. One named twice is kept once, and so counted once.
  observe,
};

// In the expression's order, and never empty. Throws UsageError.
CpuList select_cpus(std::string_view expression, const Topology& topology, CpuUse use);
// Loads the topology only if the expression holds more than CPU numbers.
CpuList select_cpus(std::string_view expression, const Sysroot& root, CpuUse use);

}  // namespace pm
