#include "os/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>

namespace pm {

RaisedFileLimit::RaisedFileLimit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  soft_ = limit.rlim_cur;
  hard_ = limit.rlim_cur = limit.rlim_max;
  if (soft_ != hard_) ::setrlimit(RLIMIT_NOFILE, &limit);
}

void RaisedFileLimit::restore() const {
  const rlimit limit{.rlim_cur = soft_, .rlim_max = hard_};
  if (soft_ != hard_) ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::uint64_t hard_file_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_max;
}

std::vector<UniqueFd> reserve_descriptors(int count) {
  std::vector<UniqueFd> held(static_cast<std::size_t>(count));
  for (auto& fd : held) fd = UniqueFd{::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)};
  return held;
}

}  // namespace pm
