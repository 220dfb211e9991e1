#include "os/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

constinit thread_local const HighDescriptorScope* outermost_scope = nullptr;

// The kernel's table grows to the highest number, so a larger limit is passed only when needed.
constexpr rlim_t largest_small_limit = 4096;
// Enough for one thread's default events.
constexpr rlim_t least_descriptor_share = 8;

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

HighDescriptorScope::HighDescriptorScope(DescriptorShare share) : share_{share} {
  if (outermost_scope == nullptr) outermost_scope = this;
}

HighDescriptorScope::~HighDescriptorScope() {
  if (outermost_scope == this) outermost_scope = nullptr;
}

bool HighDescriptorScope::is_active() { return outermost_scope != nullptr; }

UniqueFd HighDescriptorScope::move_up(UniqueFd fd) {
  if (!fd || !is_active() || !outermost_scope->limit_.known()) return fd;
  const rlim_t soft = outermost_scope->limit_.original().rlim_cur;
  if (static_cast<rlim_t>(fd.get()) >= soft) return fd;
  const auto copy_from = [&fd](rlim_t lowest) {
    return UniqueFd{::fcntl(fd.get(), F_DUPFD_CLOEXEC, static_cast<int>(lowest))};
  };
  if (soft > largest_small_limit) {
    UniqueFd low = copy_from(1024);
    if (low && static_cast<rlim_t>(low.get()) < soft / 2) return low;
  }
  if (UniqueFd past_limit = copy_from(soft)) return past_limit;
  const bool is_small = outermost_scope->share_ == DescriptorShare::small;
  const rlim_t share =
      std::min(soft / 2, is_small ? std::max(soft / 16, least_descriptor_share) : soft);
  if (UniqueFd top = copy_from(soft - share)) return top;
  fd.reset();
  errno = EMFILE;
  return fd;
}

std::uint64_t inode_identity(int fd) {
  struct stat status {};
  return ::fstat(fd, &status) == 0 ? status.st_ino ^ status.st_dev << 40U : 0;
}

std::uint64_t hard_file_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_max;
}

// Numbers are given out from the lowest, so half are free while the middle one is. A low number
// proves nothing: a few of those are kept free for reading /proc, even when counters take the rest.
bool has_descriptors_to_spare() {
  constexpr int least_limit = 64;
  static const int limit = ::getdtablesize();
  return limit >= least_limit && ::fcntl(limit / 2, F_GETFD) < 0;
}

std::vector<UniqueFd> reserve_descriptors(int count) {
  std::vector<UniqueFd> held(static_cast<std::size_t>(count));
  for (auto& fd : held) fd = UniqueFd{::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)};
  return held;
}

}  // namespace pm
