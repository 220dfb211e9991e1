// Tells a hybrid CPU's performance cores from its efficiency cores.
#pragma once

#include <optional>
#include <vector>

#include "topology/hwloc_library.h"
#include "topology/topology.h"

namespace pm {

// The kind of each of `pus`. `files` is the machine's /sys, if that is at hand.
std::vector<CoreKind> core_kinds(hwloc_topology_t tree, const std::vector<hwloc_obj_t>& pus,
                                 const std::optional<Sysroot>& files);

}  // namespace pm
