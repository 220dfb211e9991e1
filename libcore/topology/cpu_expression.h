// Turns a CPU expression, such as "0-3,8" or "S0:0-3@S1:0-3", into CPU numbers.
#pragma once

#include "topology/topology.h"

namespace pm {

// As in pm/topology.h, for the machine under `root`.
CpuList select_cpus(std::string_view expression, const Sysroot& root, CpuUse use);

}  // namespace pm
