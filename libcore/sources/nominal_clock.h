// The CPU's nominal clock, at which reference cycles and the time-stamp counter tick.
#pragma once

#include <optional>

#include "os/sysroot.h"

namespace pm {

// As in pm/topology.h, for the machine under `root`.
std::optional<double> nominal_clock_hz(const Sysroot& root);

}  // namespace pm
