// The kernel's lists of CPU numbers, such as "0-3,8", and CPU affinity.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/sysroot.h"

namespace pm {

// CPUs by the kernel's numbers. The order can matter, as it does for pinning.
using CpuList = std::vector<int>;

// Bounds CPU numbers and the length of a list. Linux is built for at most 8,192.
inline constexpr int cpu_limit = 65536;

// Nothing if the text is malformed or past the limit.
std::optional<CpuList> parse_cpu_list(std::string_view text);
// Keeps the order, and folds ascending runs.
std::string format_cpu_list(const CpuList& cpus);

CpuList online_cpus(const Sysroot& root);
// Those that the machine has, and that could come online.
CpuList offline_cpus(const Sysroot& root);

// Throws unless the process then has exactly these CPUs.
void set_affinity(pid_t pid, const CpuList& cpus);

}  // namespace pm
