// Regions that a rank saved only for each of its threads.
#pragma once

#include "measure/job_names.h"

namespace pm {

// The result with those regions' own values added. Nothing if it lacks none.
std::optional<WholeResult> with_region_totals(const WholeResult& result);

}  // namespace pm
