// Judges whether a kernel lands in its top-down class.
#pragma once

#include "bench/validate/validate.h"

namespace pm {

// What one attempt gives. The check's `events` are its class, and then that class's parent.
CheckResult judge_top_down(const KnownAnswer& check, const WorkloadCount& shorter,
                           const WorkloadCount& longer);

}  // namespace pm
