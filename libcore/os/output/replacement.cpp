#include "os/output/replacement.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "base/text.h"
#include "os/clock.h"

namespace pm {
namespace {

// With its slash; empty for a bare name.
std::string folder_part(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// Gives those that were not blocked already.
sigset_t hold_ending_signals() {
  constexpr std::array ending{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ};
  sigset_t held{};
  sigset_t before{};
  for (const int number : ending) ::sigaddset(&held, number);
  ::sigprocmask(SIG_BLOCK, &held, &before);
  for (const int number : ending) {
    if (::sigismember(&before, number) == 1) ::sigdelset(&held, number);
  }
  return held;
}

bool copy_access_list(const std::string& from, int to) {
  constexpr const char* name = "system.posix_acl_access";
  std::array<char, 4096> list;
  const ssize_t size = ::getxattr(from.c_str(), name, list.data(), list.size());
  if (size < 0) return errno == ENODATA || errno == EOPNOTSUPP;
  return ::fsetxattr(to, name, list.data(), static_cast<std::size_t>(size), 0) == 0;
}

}  // namespace

Replacement::Replacement(std::string target, std::optional<mode_t> new_mode)
    : target_{std::move(target)}, held_{hold_ending_signals()} {
  // Process ids repeat between hosts and containers that share a folder.
  std::string name;
  int attempts = 0;
  do {
    name = fmt::format("{}.pm-{}-{:x}.tmp", folder_part(target_), ::getpid(),
                       Clock::now().time_since_epoch().count());
    file_ = UniqueFd{::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)};
  } while (!file_ && (errno == EEXIST || errno == EINTR) && ++attempts < 100);
  if (!file_) return;
  hidden_ = std::move(name);
  if (imitate_target(new_mode)) return;
  const int error = errno;
  file_.reset();
  errno = error;
}

Replacement::~Replacement() {
  const int error = errno;
  if (!hidden_.empty()) TEMP_FAILURE_RETRY(::unlink(hidden_.c_str()));
  ::sigprocmask(SIG_UNBLOCK, &held_, nullptr);
  errno = error;
}

bool Replacement::imitate_target(std::optional<mode_t> new_mode) {
  struct stat old {};
  const bool exists = ::stat(target_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) return false;
  // Some file systems have no permissions to set.
  const auto settled = [this](bool done) {
    faithful_ = faithful_ && done;
    return done || errno == EPERM || errno == EINVAL || errno == EOPNOTSUPP || errno == ENOSYS;
  };
  if (!exists) return !new_mode || settled(::fchmod(fd(), *new_mode) == 0);
  return settled(::fchown(fd(), old.st_uid, old.st_gid) == 0) &&
         settled(::fchmod(fd(), old.st_mode & 0777) == 0) &&
         settled(copy_access_list(target_, fd()));
}

// NFS says that the disk is full only when a descriptor is closed.
bool Replacement::is_stored() const {
  const int copy = ::fcntl(fd(), F_DUPFD_CLOEXEC, 0);
  return copy >= 0 && (::close(copy) == 0 || errno == EINTR);
}

UniqueFd Replacement::rename_to(const std::string& path) {
  if (TEMP_FAILURE_RETRY(std::rename(hidden_.c_str(), path.c_str())) != 0) return {};
  hidden_.clear();
  return std::move(file_);
}

UniqueFd Replacement::commit() { return is_stored() ? rename_to(target_) : UniqueFd{}; }

UniqueFd Replacement::commit_as_new(const std::string& path) {
  if (!is_stored()) return {};
  const char* hidden = hidden_.c_str();
  if (::renameat2(AT_FDCWD, hidden, AT_FDCWD, path.c_str(), RENAME_NOREPLACE) == 0) {
    hidden_.clear();
    return std::move(file_);
  }
  // NFS and Lustre lack that flag, but have links. The destructor removes the hidden name.
  if (errno != EEXIST && ::link(hidden, path.c_str()) == 0) return std::move(file_);
  if (errno != EEXIST && ::access(path.c_str(), F_OK) != 0) return rename_to(path);
  errno = EEXIST;
  return {};
}

std::optional<std::string> replaceable_path(std::string path) {
  constexpr int link_limit = 40;
  for (int links = 0; links < link_limit; ++links) {
    struct stat found {};
    if (::lstat(path.c_str(), &found) != 0) {
      const bool could_be_made = errno == ENOENT && path != folder_part(path);
      return could_be_made ? std::optional{path} : std::nullopt;
    }
    if (S_ISREG(found.st_mode)) return path;
    std::array<char, PATH_MAX> text;
    const ssize_t size = ::readlink(path.c_str(), text.data(), text.size());
    struct statfs system {};
    if (size <= 0 || ::statfs((folder_part(path) + ".").c_str(), &system) != 0) return std::nullopt;
    if (system.f_type == PROC_SUPER_MAGIC) return "";
    path = (text[0] == '/' ? "" : folder_part(path)) +
           std::string{text.data(), static_cast<std::size_t>(size)};
  }
  errno = ELOOP;
  return std::nullopt;
}

}  // namespace pm
