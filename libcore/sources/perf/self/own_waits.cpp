#include "sources/perf/self/own_waits.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "model/reading.h"
#include "os/clock.h"

namespace pm {
namespace {

// The C library's open() and read() are cancellation points. The program's errno stays as it is.
int read_queued_ns(std::uint64_t& queued_ns) {
  const int programs_errno = errno;
  std::array<char, 96> text{};
  const long fd = TEMP_FAILURE_RETRY(
      ::syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
  const bool failed =
      fd < 0 || TEMP_FAILURE_RETRY(::syscall(SYS_read, fd, text.data(), text.size() - 1)) < 0;
  const int error = failed ? errno : 0;
  if (fd >= 0) ::syscall(SYS_close, fd);
  // The line has the time on a CPU, and then that in the queue.
  char* second = nullptr;
  std::strtoull(text.data(), &second, 10);
  if (!failed) queued_ns = std::strtoull(second, nullptr, 10);
  errno = programs_errno;
  return error;
}

rusage thread_usage() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage;
}

}  // namespace

int OwnWaits::update() {
  rusage usage = thread_usage();
  std::uint64_t off_cpu_ns = 0;
  // A wait between the two reads would be taken for sleep. Under a tracer, every call is a wait.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const long switches = usage.ru_nvcsw + usage.ru_nivcsw;
    if (std::exchange(switches_, switches) != switches) {
      if (const int error = read_queued_ns(queued_ns_)) return error;
    }
    const Duration cpu = thread_cpu_time();
    off_cpu_ns = static_cast<std::uint64_t>((Clock::now().time_since_epoch() - cpu).count());
    usage = thread_usage();
    if (usage.ru_nvcsw + usage.ru_nivcsw == switches) break;
  }
  const std::uint64_t earlier_ns = std::exchange(rest_ns_, off_cpu_ns - queued_ns_);
  // Without a sleep, the rest is time that a hypervisor or an interrupt took.
  if (std::exchange(sleeps_, usage.ru_nvcsw) != usage.ru_nvcsw)
    blocked_ns_ += excess(rest_ns_, earlier_ns);
  return 0;
}

}  // namespace pm
