// Loads a Topology from under any root of /sys and /proc. The type itself is in pm/topology.h.
#pragma once

#include "os/cpu_list.h"
#include "os/sysroot.h"
#include "pm/topology.h"

namespace pm {

// This machine, or the one that the first of these describes: a root that is not the real one,
// HWLOC_FSROOT, HWLOC_CPUID_PATH, HWLOC_SYNTHETIC, HWLOC_XMLFILE. Throws if that one is unusable.
// The environment is replaced during the call, so no other thread may use it meanwhile.
Topology load_topology(const Sysroot& root);

}  // namespace pm
