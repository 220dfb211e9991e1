#include "os/output/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/escape.h"
#include "base/text.h"
#include "os/environment.h"
#include "os/output/claim.h"
#include "os/output/line_pieces.h"
#include "os/output/replacement.h"
#include "pm/error.h"

namespace pm {
namespace {

constexpr std::size_t drain_at_bytes = std::size_t{64} << 10;

bool is_same_file(const struct statx& a, const struct statx& b) {
  return a.stx_ino == b.stx_ino && a.stx_dev_major == b.stx_dev_major &&
         a.stx_dev_minor == b.stx_dev_minor;
}

bool describe_descriptor(int fd, struct statx& status) {
  return ::statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &status) == 0;
}

void warn_of_shared_name(const std::string& what) {
  const std::string text = fmt::format(
      "pm: {}\n  give each process a name of its own; a measurement's can have %h and %p, for host "
      "and process\n",
      printable(what));
  std::fputs(text.c_str(), stderr);
}

// The number comes last, so that a later merge of *.json does not take the file for a rank's.
std::string spare_name(const std::string& path, int number) {
  return fmt::format("{}.{}", path, number);
}

}  // namespace

Output::Output(const std::optional<std::string>& path, int default_fd,
               const std::optional<std::string>& stamp)
    : fd_{path ? STDOUT_FILENO : default_fd} {
  if (path && *path != "-") {
    name_ = fmt::format("'{}'", *path);
    path_ = *path;
    open_file();
    if (stamp) stamp_ = *stamp;
    leaves_name_ = stamp.has_value();
  } else {
    name_ = fd_ == STDOUT_FILENO ? "standard output" : "standard error";
  }
}

void Output::fail() const {
  const int error = errno;
  const std::string folder = path_.substr(0, path_.rfind('/') + 1);
  if (error == ENOENT && !folder.empty() && ::access(folder.c_str(), F_OK) != 0) {
    throw Error{fmt::format("cannot write to {}: the folder '{}' does not exist", name_, folder),
                "create it first, or name another file with -o"};
  }
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw Error{fmt::format("cannot write to {}: {}", name_, error_text(error)),
              error == EPIPE ? ""
              : full         ? "make room there, or name another file with -o"
                             : "name a writable file with -o, or -o - for standard output"};
}

void Output::open_file() {
  file_ = UniqueFd{
      static_cast<int>(TEMP_FAILURE_RETRY(::open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY)))};
  fd_ = file_.get();
  struct statx old {};
  if (file_ ? !describe_descriptor(fd_, old) : errno != ENOENT) fail();
  if (file_ && is_stream(old)) return;
  stamp_ = stamp_of_report(old);

  auto target = replaceable_path(path_);
  if (!target) fail();
  target_ = std::move(*target);
  way_ = Way::overwrite;
  if (target_.empty()) {
    errno = ENOENT;
    if (!file_) fail();
    return;
  }
  const Replacement trial{target_};
  if (!trial) {
    if (!file_ || (errno != EACCES && errno != EPERM && errno != EROFS)) fail();
    irreplaceable_ = errno;
  } else if ((old.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
    irreplaceable_ = EBUSY;
  } else if (!file_ || (old.stx_nlink <= 1 && trial.faithful())) {
    way_ = Way::replace;
    file_.reset();
    fd_ = -1;
  }
}

bool Output::is_stream(const struct statx& own) {
  if (!S_ISREG(own.stx_mode)) return true;
  // /dev/stdout may be a file that the command writes too: share its offset, and keep its text.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct statx other {};
    if (!describe_descriptor(stream, other) && errno != EBADF) fail();
    if (stream == fd_ || !is_same_file(other, own)) continue;
    fd_ = stream;
    return true;
  }
  return false;
}

Output::~Output() {
  if (way_ == Way::append && written_bytes_ != flushed_bytes_)
    TEMP_FAILURE_RETRY(::ftruncate(fd_, flushed_bytes_));
}

std::optional<std::string> Output::replace_at_each_flush() {
  if (target_.empty()) return std::nullopt;
  if (irreplaceable_ != 0) {
    throw Error{fmt::format("cannot replace {} in one step: {}", name_, error_text(irreplaceable_)),
                "name a file in a folder that you may write to, and that is no mount point itself"};
  }
  replaces_always_ = true;
  file_.reset();
  fd_ = -1;
  way_ = Way::replace;
  return path_;
}

void Output::write(std::string_view text) {
  buffer_ += text;
  const bool may_drain = way_ != Way::overwrite && (!by_lines_ || text.ends_with('\n'));
  if (buffer_.size() >= drain_at_bytes && may_drain) drain();
}

void Output::drain() {
  if (way_ == Way::replace && !replacement_) {
    auto fresh = std::make_unique<Replacement>(
        target_, replaces_always_ ? std::optional<mode_t>{0644} : std::nullopt);
    if (!*fresh) fail();
    replacement_ = std::move(fresh);
  }
  const int fd = replacement_ ? replacement_->fd() : fd_;
  for (std::string_view rest = buffer_; !rest.empty();) {
    const std::string_view piece = by_lines_ ? first_line_piece(rest) : rest;
    awaits_reader_ = awaits_reader_ && await_room_in_page(fd, piece.size());
    const ssize_t size = ::write(fd, piece.data(), piece.size());
    if (size >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(size));
      written_bytes_ += size;
    } else if (errno == EAGAIN) {
      // The command shares this descriptor and may have made it non-blocking.
      pollfd writable{.fd = fd, .events = POLLOUT};
      if (::poll(&writable, 1, -1) < 0 && errno != EINTR) fail();
    } else if (errno != EINTR) {
      fail();
    }
  }
  buffer_.clear();
}

// The room is claimed first, so that a full disk leaves the old text alone.
void Output::overwrite() {
  const auto size = static_cast<off_t>(buffer_.size());
  if (::fallocate(fd_, FALLOC_FL_KEEP_SIZE, 0, size) != 0 && (errno == ENOSPC || errno == EDQUOT))
    fail();
  try {
    drain();
    if (TEMP_FAILURE_RETRY(::ftruncate(fd_, size)) != 0) fail();
  } catch (const Error&) {
    // Nothing is better than a blend of two reports.
    if (written_bytes_ > 0) way_ = Way::append;
    throw;
  }
  way_ = Way::append;
}

// Overwriting would destroy what another process wrote meanwhile, so a new file is made if one can
// be.
void Output::claim_for_overwriting() {
  const Claim claim = claim_report(fd_, path_, stamp_);
  if (claim == Claim::as_it_was) return;
  if (target_.empty() || (irreplaceable_ != 0 && irreplaceable_ != EBUSY)) {
    warn_of_shared_name(fmt::format("{} was written meanwhile, and that is overwritten", name_));
    return;
  }
  is_taken_ = claim == Claim::in_use || irreplaceable_ != 0;
  file_.reset();
  fd_ = -1;
  way_ = Way::replace;
}

bool Output::keep_aside() {
  for (int number = 2;; ++number) {
    const std::string spare = spare_name(target_, number);
    if (::link(target_.c_str(), spare.c_str()) == 0) {
      warn_of_shared_name(
          fmt::format("{} was written meanwhile, and that is kept as '{}'", name_, spare));
      return true;
    }
    if (errno != EEXIST) return false;
  }
}

// Of the processes that get here at once, one creates the file or locks the old one. The change may
// be the command's own, as by git checkout, so the name goes to the newer report where it can.
UniqueFd Output::place(Replacement& fresh) {
  lock_report(fresh.fd());
  // Whoever reads a monitor's file must get current values.
  if (replaces_always_) {
    // After the first flush, the lock may be this process's own.
    if (!file_ && is_report_locked(target_))
      warn_of_shared_name(
          fmt::format("another pm writes to {} too, and each replaces the other's", name_));
    return fresh.commit();
  }
  if (is_taken_) return place_beside(fresh);
  const UniqueFd old{static_cast<int>(
      TEMP_FAILURE_RETRY(::open(target_.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY)))};
  if (!old && errno == ENOENT) {
    UniqueFd placed = fresh.commit_as_new(target_);
    return placed || errno != EEXIST ? std::move(placed) : place_beside(fresh);
  }
  const Claim claim = claim_report(old.get(), target_, stamp_);
  const bool is_free =
      claim == Claim::as_it_was || (claim == Claim::changed && !leaves_name_ && keep_aside());
  return is_free ? fresh.commit() : place_beside(fresh);
}

UniqueFd Output::place_beside(Replacement& fresh) {
  for (int number = 2;; ++number) {
    const std::string spare = spare_name(target_, number);
    UniqueFd placed = fresh.commit_as_new(spare);
    if (!placed && errno == EEXIST) continue;
    if (!placed) return placed;
    warn_of_shared_name(
        fmt::format("another report went to {} meanwhile, so this one goes to '{}'", name_, spare));
    name_ = fmt::format("'{}'", spare);
    return placed;
  }
}

void Output::flush() {
  if (way_ == Way::overwrite) claim_for_overwriting();
  if (way_ == Way::overwrite) overwrite();
  drain();
  flushed_bytes_ = written_bytes_;
  if (!replacement_) return;
  UniqueFd placed = place(*std::exchange(replacement_, nullptr));
  if (!placed) fail();
  file_ = std::move(placed);
  fd_ = file_.get();
  if (!replaces_always_) way_ = Way::append;
}

std::optional<TerminalSize> Output::terminal() const {
  winsize size{};
  if (::ioctl(fd_, TIOCGWINSZ, &size) != 0 || environment_text("TERM") == "dumb")
    return std::nullopt;
  if (size.ws_col == 0 || size.ws_row == 0) return TerminalSize{80, 24};
  return TerminalSize{size.ws_col, size.ws_row};
}

bool Output::wants_colour() const { return environment_text("NO_COLOR").empty() && terminal(); }

void hold_standard_descriptors() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // open() takes the lowest free number, and writes to a path descriptor fail as if closed.
    if (::fcntl(fd, F_GETFD) < 0) ::open("/", O_PATH | O_CLOEXEC);
  }
}

}  // namespace pm
