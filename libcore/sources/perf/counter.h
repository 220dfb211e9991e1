// One perf_event descriptor.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <optional>
#include <vector>

#include "os/unique_fd.h"
#include "sources/reading.h"

namespace pm {

// Where a counter counts.
struct Site {
  // -1 for every task on the CPU, or a descriptor if `cgroup`.
  pid_t task = -1;
  int cpu = -1;
  bool cgroup = false;
};

// Empty on failure, with the cause in errno. The read format may ask for PERF_FORMAT_GROUP.
UniqueFd open_counter(perf_event_attr attr, const Site& site, int leader = -1);

// Nothing for a pinned counter that lost its place, or a failed read.
std::optional<Reading> read_counter(int fd);
// All members as of one instant, from a leader with PERF_FORMAT_GROUP; likewise empty on failure.
std::vector<Reading> read_group(int leader, std::size_t members);

// A software event of user space, which needs the least permission.
perf_event_attr unprivileged_software_event(std::uint64_t config);

}  // namespace pm
