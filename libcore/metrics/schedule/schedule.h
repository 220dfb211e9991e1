// Decides which events are counted over the same time.
#pragma once

#include "metrics/selection.h"
#include "sources/machine.h"

namespace pm {

// Puts each metric's hardware events into one kernel group where they fit, in as few groups as
// possible. With `exact`, each group gets its own pass, and no event is multiplexed. An event or
// a quantity that several groups need is counted in each; its copies are NAME#2, NAME#3 and so on.
Selection schedule(Selection asked, Machine& machine, bool exact);

}  // namespace pm
