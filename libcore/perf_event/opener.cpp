#include "perf_event/opener.h"

#include <sys/syscall.h>

#include <cerrno>

#include "os/descriptors.h"
#include "perf_event/counter.h"
#include "perf_event/ownership.h"
#include "perf_event/permissions.h"

namespace pm {
namespace {

// Gives the errno, or zero.
int open_once(const EventSpec& spec, UniqueFd& fd) {
  perf_event_attr attr = spec.attr;
  attr.size = sizeof attr;
  attr.read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  if (spec.leader >= 0) attr.disabled = attr.enable_on_exec = attr.pinned = attr.exclusive = 0;
  const bool in_cgroup = spec.cgroup >= 0;
  const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
  const long number =
      TEMP_FAILURE_RETRY(::syscall(SYS_perf_event_open, &attr, in_cgroup ? spec.cgroup : spec.task,
                                   spec.cpu, spec.leader, flags));
  fd = HighDescriptorScope::move_up(UniqueFd{static_cast<int>(number)});
  if (fd && HighDescriptorScope::is_active()) mark_own_counter(fd);
  return fd ? 0 : errno;
}

}  // namespace

// The fallbacks come in the order of the kernel's checks: attributes, permission, and the group.
OpenResult open_event(EventSpec spec) {
  if (!spec.skips_seccomp_test && perf_syscall_state() != SyscallState::answers)
    return {.failure = {ENOSYS}};
  OpenResult result;
  int error = open_once(spec, result.fd);
  // Linux before 5.13, 5.12 and 6.0 refuses these bits, which no event has together.
  if (error == EINVAL &&
      (spec.attr.remove_on_exec != 0 || spec.attr.inherit_thread != 0 || spec.attr.build_id != 0 ||
       (spec.attr.read_format & lost_samples_format) != 0)) {
    spec.attr.remove_on_exec = spec.attr.inherit_thread = spec.attr.build_id = 0;
    spec.attr.read_format &= ~lost_samples_format;
    error = open_once(spec, result.fd);
  }
  if ((error == EACCES || error == EPERM) && spec.may_narrow && spec.attr.exclude_kernel == 0) {
    spec.attr = in_user_space(spec.attr);
    result.narrowed = true;
    result.failure.narrowed_after = error;
    error = open_once(spec, result.fd);
  }
  // Apple's PMU cannot count in a guest, and refuses an event that does not say so.
  if (error == EOPNOTSUPP && spec.attr.exclude_guest == 0 && spec.attr.exclude_host == 0) {
    spec.attr.exclude_guest = 1;
    error = open_once(spec, result.fd);
  }
  if ((error == EINVAL || error == ENOSPC) && spec.may_leave_group && spec.leader >= 0) {
    spec.leader = -1;
    result.left_group = true;
    error = open_once(spec, result.fd);
  }
  result.failure.error = error;
  result.failure.with_kernel = spec.attr.exclude_kernel == 0;
  return result;
}

bool is_shortage(int error) { return error == EMFILE || error == ENFILE || error == ENOMEM; }

}  // namespace pm
