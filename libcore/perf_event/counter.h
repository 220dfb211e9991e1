// One perf_event descriptor.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <optional>
#include <span>

#include "model/reading.h"
#include "os/unique_fd.h"

namespace pm {

// Where a counter counts.
struct Site {
  // -1 for every task on the CPU, or a descriptor if `cgroup`.
  pid_t task = -1;
  int cpu = -1;
  bool cgroup = false;
};

// Empty on failure, with the cause in errno. The read format may ask for PERF_FORMAT_GROUP.
UniqueFd open_counter(const perf_event_attr& attr, const Site& site, int leader = -1);
// For a counter like one that has been opened. It spares the test for a deadly seccomp filter,
// whose fork would make a program's pages fault again.
UniqueFd open_tried_counter(perf_event_attr attr, const Site& site, int leader);

// Nothing for a failed read, with its errno, or for a pinned counter that lost its place, with
// zero.
std::optional<Reading> read_counter(int fd);
// From a leader with PERF_FORMAT_GROUP: its size, its two times, and each member's count.
inline constexpr std::size_t group_head_words = 3;
bool read_group(int leader, std::span<std::uint64_t> words);

// A software event of user space, which needs the least permission.
perf_event_attr unprivileged_software_event(std::uint64_t config);

}  // namespace pm
