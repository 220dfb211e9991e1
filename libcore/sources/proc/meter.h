// Turns the kernel's accounting of a target into observations.
#pragma once

#include "process/usage.h"
#include "sources/source.h"

namespace pm {

// Each event's detail is its Account.
std::unique_ptr<Meter> open_accounting(Events& events, const std::vector<std::size_t>& own,
                                       const Target& target);

}  // namespace pm
