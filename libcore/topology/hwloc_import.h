// Turns hwloc's tree into a Topology.
#pragma once

#include <optional>
#include <string>

#include "topology/hwloc_library.h"
#include "topology/topology.h"

namespace pm {

// `files` is the /sys and /proc of the same machine, if they are at hand. Without them nothing but
// the tree is read. `origin` is kept in the result, and named in errors.
Topology import_topology(hwloc_topology_t tree, const std::optional<Sysroot>& files,
                         const std::string& origin);

}  // namespace pm
