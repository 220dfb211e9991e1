// The rates and intensities of the operations and bytes that a program states in its counters.
#pragma once

#include "metrics/selection.h"

namespace pm {

// Adds each metric of groups/rules/stated.json whose counters are totals among the events.
void add_stated_rates(Selection& counters);

}  // namespace pm
