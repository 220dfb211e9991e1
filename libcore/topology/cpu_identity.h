// Names a CPU and its microarchitecture, without hwloc.
#pragma once

#include <functional>

#include "os/sysroot.h"
#include "pm/topology.h"

namespace pm {

// Cheap enough for every run, but may leave out the features.
CpuIdentity identify_cpu(const Sysroot& root);
// Describes the first CPU in /proc/cpuinfo, features included, and reads no further.
CpuIdentity identify_cpu_by_cpuinfo(const Sysroot& root);

// Gives the value of a field by its name in /proc/cpuinfo, such as "cpu family".
using CpuFields = std::function<std::optional<std::string_view>(std::string_view name)>;
CpuIdentity identify_cpu_from(const CpuFields& field);

}  // namespace pm
