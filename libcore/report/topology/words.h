// The words in which the formats describe a machine's parts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "topology/topology.h"

namespace pm {

// "32 KiB" or "1.25 MiB"; "?" if unknown.
std::string capacity_text(std::optional<std::uint64_t> bytes);

// "AMD EPYC 9454 (zen4)"
std::string machine_title(const Topology& topology);
// "2 sockets, 2 NUMA nodes, 96 cores, 192 threads, 768 GiB"
std::string machine_counts(const Topology& topology);

// A set of numbers, for people: "0-3,8", and "0,2,...,62" for even steps. It takes at most
// `max_lines` lines of `width`, and then says how many numbers it left out.
std::vector<std::string> number_set_lines(CpuList numbers, std::size_t width,
                                          std::size_t max_lines);

}  // namespace pm
