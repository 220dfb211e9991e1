// Turns open counters into observations.
#pragma once

#include "perf_event/pmu.h"
#include "sources/source.h"

namespace pm {

// Plans and opens the events; as Source::open.
std::unique_ptr<Meter> open_counters(Events& events, const std::vector<std::size_t>& own,
                                     const Target& target, PmuCatalog& pmus);

}  // namespace pm
