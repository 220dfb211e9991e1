#include "os/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

// The soft limit outside this thread's HighDescriptorScope; zero without one.
constinit thread_local rlim_t programs_file_limit = 0;

}  // namespace

RaisedFileLimit::RaisedFileLimit() {
  if (::getrlimit(RLIMIT_NOFILE, &original_) != 0) {
    error_ = errno;
    return;
  }
  const rlimit raised{.rlim_cur = original_.rlim_max, .rlim_max = original_.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &raised);
}

RaisedFileLimit::~RaisedFileLimit() {
  if (known()) ::setrlimit(RLIMIT_NOFILE, &original_);
}

const rlimit& RaisedFileLimit::original() const {
  if (known()) return original_;
  throw Error{fmt::format("cannot read the limit on open files: {}", error_text(error_))};
}

HighDescriptorScope::HighDescriptorScope() : outermost_{programs_file_limit == 0} {
  if (outermost_ && limit_.known()) programs_file_limit = limit_.original().rlim_cur;
}

HighDescriptorScope::~HighDescriptorScope() {
  if (outermost_) programs_file_limit = 0;
}

UniqueFd HighDescriptorScope::move_up(UniqueFd fd) {
  const rlim_t soft = programs_file_limit;
  if (!fd || soft == 0 || static_cast<rlim_t>(fd.get()) >= soft) return fd;
  const auto copy_from = [&fd](rlim_t lowest) {
    return UniqueFd{::fcntl(fd.get(), F_DUPFD_CLOEXEC, static_cast<int>(lowest))};
  };
  // The kernel's table grows to the highest number, so a large limit is passed only when needed.
  UniqueFd low = copy_from(std::min<rlim_t>(soft / 2, 1024));
  if (low && static_cast<rlim_t>(low.get()) < soft / 2) return low;
  if (UniqueFd high = copy_from(soft)) return high;
  if (low) return low;
  fd.reset();
  errno = EMFILE;
  return fd;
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
