// What to open with perf_event_open. A spec is plain data, so it is planned and tested apart from
// the opening.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>

namespace pm {

inline constexpr pid_t calling_thread = 0;
inline constexpr pid_t any_task = -1;
inline constexpr int any_cpu = -1;

struct EventSpec {
  // The opener sets `size`, and adds the enabled and running times to `read_format`.
  perf_event_attr attr{};
  pid_t task = calling_thread;
  int cpu = any_cpu;
  // A descriptor of a cgroup's folder, to count that cgroup in place of `task`.
  int cgroup = -1;
  // The descriptor of the group to join. A member starts and is scheduled with its leader, so its
  // own disabled, enable_on_exec, pinned and exclusive bits are ignored.
  int leader = -1;
  // Whether to count user space only, if counting in the kernel is denied.
  bool may_narrow = false;
  // Whether to open it as a group of its own, if the leader's group has no room for it.
  bool may_leave_group = false;
  // For an event that pm has opened before, perhaps in another process. The test for a seccomp
  // filter that kills is then left out, because its fork makes a program's pages fault again.
  bool skips_seccomp_test = false;
};

// When an event on a task begins to count.
enum class Trigger {
  at_exec,
  at_once,
  // By enable_counter(). Only this keeps earlier work out of the counts of threads that end.
  on_request,
};

// What becomes of the threads and children that a task goes on to start.
enum class Descendants {
  summed,
  // Before Linux 5.13, the children are summed too.
  threads_summed,
  // Summed, and each writes a PERF_RECORD_READ with its own counts when it ends.
  recorded,
  left_out,
};

struct Following {
  Trigger trigger{};
  Descendants descendants = Descendants::summed;
};

inline perf_event_attr following_tasks(perf_event_attr attr, Following following) {
  attr.inherit = following.descendants == Descendants::left_out ? 0 : 1;
  attr.inherit_thread = following.descendants == Descendants::threads_summed ? 1 : 0;
  attr.inherit_stat = following.descendants == Descendants::recorded ? 1 : 0;
  attr.disabled = following.trigger == Trigger::at_once ? 0 : 1;
  attr.enable_on_exec = following.trigger == Trigger::at_exec ? 1 : 0;
  return attr;
}

inline perf_event_attr in_user_space(perf_event_attr attr) {
  attr.exclude_kernel = attr.exclude_hv = 1;
  // Recent kernels deny a call chain of the kernel even to an event that never fires there.
  if ((attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0) attr.exclude_callchain_kernel = 1;
  return attr;
}

// A software event of user space, which needs the least permission.
inline perf_event_attr unprivileged_software_event(std::uint64_t config = PERF_COUNT_SW_DUMMY) {
  return in_user_space({.type = PERF_TYPE_SOFTWARE, .config = config});
}

}  // namespace pm
