#include "os/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <cerrno>

#include "os/text.h"
#include "pm/error.h"

namespace pm {

RaisedFileLimit::RaisedFileLimit() {
  if (::getrlimit(RLIMIT_NOFILE, &original_) != 0) {
    throw Error{fmt::format("cannot read the limit on open files: {}", error_text(errno))};
  }
  const rlimit raised{.rlim_cur = original_.rlim_max, .rlim_max = original_.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &raised);
}

RaisedFileLimit::~RaisedFileLimit() { ::setrlimit(RLIMIT_NOFILE, &original_); }

UniqueFd DescriptorAttic::stow(UniqueFd fd) const {
  const rlim_t soft = limit_.original().rlim_cur;
  const auto number = static_cast<rlim_t>(fd.get());
  if (!fd || number < soft / 4 || number >= soft) return fd;
  if (UniqueFd moved{::fcntl(fd.get(), F_DUPFD_CLOEXEC, static_cast<int>(soft))}) return moved;
  if (number < soft - soft / 8) return fd;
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
