// Divides a machine's threads into the domains that CPU expressions name: S0, M1, C2…
#pragma once

#include <string>
#include <vector>

#include "topology/topology.h"

namespace pm {

using Threads = std::vector<HardwareThread>;

enum class DomainType { machine, socket, die, cache, memory, performance, efficiency };

// The domains of a type, in the order of their numbers. Each is in compact order: by socket, then
// core, then CPU. Threads outside the cpuset are included, so that numbers do not depend on it.
std::vector<Threads> domains_of(const Topology& topology, DomainType type);

// "S1" or "N", say.
std::string domain_name(DomainType type, std::size_t number);
bool is_numbered(DomainType type);

// The threads of each core, given threads in compact order.
std::vector<Threads> split_into_cores(const Threads& threads);
std::size_t count_cores(const Threads& threads);
Threads only_allowed(Threads threads);
// Keeps the order.
CpuList cpus_of(const Threads& threads);

// Every CPU on a socket that holds one of `cpus`, which are ascending.
CpuList cpus_on_same_sockets(const CpuList& cpus, const Topology& topology);

}  // namespace pm
