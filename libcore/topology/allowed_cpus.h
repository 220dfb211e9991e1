// The CPUs on which this process may run.
#pragma once

#include <optional>

#include "os/cpu_list.h"
#include "os/sysroot.h"

namespace pm {

// The affinity, which the kernel keeps inside the cpuset, in ascending order. Under another root it
// is the one in that root's /proc/self/status, or nothing.
std::optional<CpuList> allowed_cpus(const Sysroot& root);

}  // namespace pm
