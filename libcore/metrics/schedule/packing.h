// Packs sets of events into as few bins as the counters allow, keeping each set in one bin.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace pm {

// Ascending indices of events.
using EventIndices = std::vector<std::size_t>;
// Whether the events can all be counted at once.
using Fits = std::function<bool(const EventIndices&)>;

// The bin of each set. An event that is in several bins is counted in each. The search is
// exhaustive up to a budget that the shipped groups stay within, and greedy beyond it.
std::vector<std::size_t> pack(const std::vector<EventIndices>& sets, const Fits& fits);

}  // namespace pm
