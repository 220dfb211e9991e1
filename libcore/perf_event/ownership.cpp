#include "perf_event/ownership.h"

#include <sys/ioctl.h>

#include <algorithm>

namespace pm {
namespace {

// Zero for any other kind of file, which refuses the request.
std::uint64_t perf_id_of(int fd) {
  std::uint64_t id = 0;
  return TEMP_FAILURE_RETRY(::ioctl(fd, PERF_EVENT_IOC_ID, &id)) == 0 ? id : 0;
}

std::uint64_t quickest_check_ticks(int fd) {
  std::uint64_t quickest = UINT64_MAX;
  for (int turn = 0; turn < 8; ++turn) {
    const std::uint64_t begin = timer_ticks();
    has_own_counter_mark(fd);
    quickest = std::min(quickest, timer_ticks() - begin);
  }
  return quickest;
}

}  // namespace

void mark_own_counter(UniqueFd& fd) {
  TEMP_FAILURE_RETRY(::fcntl(fd.get(), F_SETSIG, own_counter_mark));
  fd.remember_identity(perf_id_of);
  if (ReadBurst::longest_pause_ticks == 0) {
    ReadBurst::longest_pause_ticks =
        ReadBurst::longest_pause_calls * quickest_check_ticks(fd.get());
  }
}

}  // namespace pm
