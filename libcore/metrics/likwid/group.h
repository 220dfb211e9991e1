// Turns a group of LIKWID's into one of ours, for one machine.
#pragma once

#include "metrics/binder.h"
#include "metrics/groups/group.h"

namespace pm {

// Adds the events that the formulas use to the binder, and gives formulas that name those. What
// cannot be resolved makes its metrics unavailable.
Group translate_likwid_group(const Group& group, Binder& binder);

}  // namespace pm
