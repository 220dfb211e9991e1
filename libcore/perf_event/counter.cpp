#include "perf_event/counter.h"

#include <sched.h>
#include <sys/syscall.h>

#include <cerrno>

#include "os/descriptors.h"
#include "perf_event/permissions.h"

namespace pm {

UniqueFd open_counter(const perf_event_attr& attr, const Site& site, int leader) {
  if (perf_syscall_state() != SyscallState::answers) {
    errno = ENOSYS;
    return {};
  }
  return open_tried_counter(attr, site, leader);
}

UniqueFd open_tried_counter(perf_event_attr attr, const Site& site, int leader) {
  attr.size = sizeof attr;
  attr.read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (site.cgroup ? PERF_FLAG_PID_CGROUP : 0);
  return HighDescriptorScope::move_up(UniqueFd{static_cast<int>(TEMP_FAILURE_RETRY(
      ::syscall(SYS_perf_event_open, &attr, site.task, site.cpu, leader, flags)))});
}

std::optional<Reading> read_counter(int fd) {
  Reading reading;
  const ssize_t got = TEMP_FAILURE_RETRY(::read(fd, &reading, sizeof reading));
  if (got >= 0) errno = 0;
  return got == sizeof reading ? std::optional{reading} : std::nullopt;
}

bool read_group(int leader, std::span<std::uint64_t> words) {
  constexpr int attempts = 10'000;
  const std::size_t size = words.size_bytes();
  ssize_t got = TEMP_FAILURE_RETRY(::read(leader, words.data(), size));
  // The kernel refuses for as long as an ending thread has only a part of the group left.
  for (int attempt = 0; got < 0 && errno == ECHILD && attempt < attempts; ++attempt) {
    ::sched_yield();
    got = ::read(leader, words.data(), size);
  }
  if (got >= 0) errno = 0;
  return got == static_cast<ssize_t>(size);
}

perf_event_attr unprivileged_software_event(std::uint64_t config) {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = config;
  attr.exclude_kernel = 1;
  attr.exclude_hv = 1;
  return attr;
}

}  // namespace pm
