// Regions and totals that a rank saved only for each of its threads, CPUs or sockets.
#pragma once

#include "analysis/merge/names.h"

namespace pm {

// The result with their sums added. Nothing if it lacks none.
std::optional<WholeResult> with_region_totals(const WholeResult& result);

}  // namespace pm
