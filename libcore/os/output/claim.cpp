#include "os/output/claim.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <limits>

#include "base/text.h"
#include "os/unique_fd.h"

namespace pm {
namespace {

// The byte lies far past the end, because on SMB a lock keeps readers out of its range.
struct flock report_lock() {
  return {.l_type = F_WRLCK,
          .l_whence = SEEK_SET,
          .l_start = std::numeric_limits<off_t>::max() - 1,
          .l_len = 1};
}

// Other programs' locks on the whole file cover that byte too.
bool has_report_lock(int fd) {
  struct flock lock = report_lock();
  return ::fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK &&
         lock.l_start == report_lock().l_start;
}

}  // namespace

std::string stamp_of_report(const struct statx& file) {
  if (file.stx_size == 0) return {};
  return fmt::format("{} {} {}.{}", file.stx_ino, file.stx_size, file.stx_mtime.tv_sec,
                     file.stx_mtime.tv_nsec);
}

std::string stamp_of_report(const std::string& path) {
  struct statx file {};
  const bool exists = ::statx(AT_FDCWD, path.c_str(), 0, STATX_BASIC_STATS, &file) == 0;
  return exists ? stamp_of_report(file) : "";
}

// A file system without locks gives another error, and leaves only the stamps to go by.
bool lock_report(int fd) {
  struct flock lock = report_lock();
  const auto is_refused = [&] { return ::fcntl(fd, F_OFD_SETLK, &lock) != 0 && errno == EAGAIN; };
  // The second try is for a lock that ends between the two calls.
  for (int tries = 0; tries < 2 && is_refused(); ++tries) {
    if (has_report_lock(fd)) return false;
  }
  return true;
}

bool is_report_locked(const std::string& path) {
  const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY)};
  return file && has_report_lock(file.get());
}

Claim claim_report(int fd, const std::string& path, const std::string& stamp) {
  if (!lock_report(fd)) return Claim::in_use;
  // The process that had the lock before may have put a new file under the name.
  struct stat opened {};
  struct stat named {};
  if (::fstat(fd, &opened) == 0 && ::stat(path.c_str(), &named) == 0 &&
      opened.st_ino != named.st_ino)
    return Claim::in_use;
  const std::string now = stamp_of_report(path);
  return now.empty() || now == stamp ? Claim::as_it_was : Claim::changed;
}

}  // namespace pm
