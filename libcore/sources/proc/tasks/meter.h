// Turns the accounts of a target's threads and processes into observations.
#pragma once

#include "sources/proc/accounting_meter.h"

namespace pm {

// `others` is null, or has the rest of the source's events.
std::unique_ptr<Meter> make_task_meter(const std::vector<AccountEntry>& entries,
                                       const Target& target, std::unique_ptr<Meter> others);

}  // namespace pm
