// Reconciles a command's totals with their parts, where perf_event gives one and process accounting
// the other.
#pragma once

#include "counting/tally_table.h"

namespace pm {

// perf_event stops counting a thread before its exit is complete, and accounting does not. So the
// total of context switches becomes waits plus preemptions, where the report has those. Any other
// sum that is visibly off gets a note with the cause.
void reconcile_totals(const Events& events, const Target& target, bool left_processes,
                      TallyTable& totals, Notes& notes);

}  // namespace pm
