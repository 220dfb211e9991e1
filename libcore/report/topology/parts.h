// Cuts a machine into the few parts that the default view lists, folding those that are alike.
#pragma once

#include <set>
#include <vector>

#include "topology/cpu_domains.h"

namespace pm {

// Cores of one kind with their memory, or memory alone.
struct MachinePart {
  Threads threads;
  // The numbers in the names S0, M0 and C0.
  std::set<int> socket_domains;
  std::set<int> memory_domains;
  std::set<int> cache_domains;
  // A node that several parts share is listed by the first, so that the parts' memory adds up.
  std::vector<const MemoryNode*> nodes;
};

// A part for each socket, node and core kind, folded no more than it takes to get `wanted` parts.
// An irregular machine can have more. The result points into `topology`.
std::vector<MachinePart> machine_parts(const Topology& topology, std::size_t wanted);

}  // namespace pm
