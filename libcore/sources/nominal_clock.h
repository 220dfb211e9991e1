// The CPU's nominal clock, at which reference cycles and the time-stamp counter tick.
#pragma once

#include <optional>

#include "os/sysroot.h"

namespace pm {

// On x86 the first call times the time-stamp counter, for half a millisecond. Elsewhere it is
// cpufreq's base or highest frequency; nothing if there is no cpufreq.
std::optional<double> nominal_clock_hz(const Sysroot& root);

}  // namespace pm
