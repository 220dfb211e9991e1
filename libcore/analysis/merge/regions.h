// Adds up the totals, also of regions, that a rank saved only per thread, CPU or socket.
#pragma once

#include "analysis/merge/names.h"

namespace pm {

// The result with their sums added. Nothing if it lacks none.
std::optional<WholeResult> with_region_totals(const WholeResult& result);

}  // namespace pm
