#include "sources/perf/counter.h"

#include <sched.h>
#include <sys/syscall.h>

#include <cerrno>

#include "sources/perf/permissions.h"

namespace pm {

UniqueFd open_counter(perf_event_attr attr, const Site& site, int leader) {
  if (perf_syscall_state() != SyscallState::answers) {
    errno = ENOSYS;
    return {};
  }
  attr.size = sizeof attr;
  attr.read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  const unsigned long flags = PERF_FLAG_FD_CLOEXEC | (site.cgroup ? PERF_FLAG_PID_CGROUP : 0);
  return UniqueFd{
      static_cast<int>(::syscall(SYS_perf_event_open, &attr, site.task, site.cpu, leader, flags))};
}

std::optional<Reading> read_counter(int fd) {
  Reading reading;
  if (::read(fd, &reading, sizeof reading) != sizeof reading) return std::nullopt;
  return reading;
}

std::vector<Reading> read_group(int leader, std::size_t members) {
  constexpr std::size_t head = 3;
  constexpr int attempts = 10'000;
  std::vector<std::uint64_t> words(head + members);
  const std::size_t size = words.size() * sizeof words[0];
  ssize_t got = ::read(leader, words.data(), size);
  // The kernel refuses for as long as an ending thread has only a part of the group left.
  for (int attempt = 0; got < 0 && errno == ECHILD && attempt < attempts; ++attempt) {
    ::sched_yield();
    got = ::read(leader, words.data(), size);
  }
  std::vector<Reading> readings;
  for (std::size_t i = 0; got == static_cast<ssize_t>(size) && i < members; ++i)
    readings.push_back({words[head + i], words[1], words[2]});
  return readings;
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
