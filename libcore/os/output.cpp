#include "os/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>

#include "os/environment.h"
#include "os/text.h"
#include "pm/error.h"

namespace pm {
namespace {

constexpr std::size_t flush_at_bytes = std::size_t{64} << 10;

[[noreturn]] void fail_to_write(const std::string& name) {
  const int error = errno;
  throw Error{fmt::format("cannot write to {}: {}", name, error_text(error)),
              error == EPIPE ? "" : "name a writable file with -o, or -o - for standard output"};
}

}  // namespace

Output::Output(const std::optional<std::string>& path, int default_fd)
    : fd_{path ? STDOUT_FILENO : default_fd} {
  if (path && *path != "-") {
    name_ = *path;
    open_file();
  } else {
    name_ = fd_ == STDOUT_FILENO ? "standard output" : "standard error";
  }
}

void Output::open_file() {
  constexpr int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
  file_ = UniqueFd{::open(name_.c_str(), flags | O_EXCL, 0666)};
  created_ = static_cast<bool>(file_);
  if (!file_ && errno == EEXIST) file_ = UniqueFd{::open(name_.c_str(), flags, 0666)};
  if (!file_) fail_to_write(fmt::format("'{}'", name_));
  fd_ = file_.get();

  struct stat own {};
  if (created_ || ::fstat(fd_, &own) != 0 || !S_ISREG(own.st_mode)) return;
  // /dev/stdout may be a file that the command writes too: share its offset, and keep its text.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat other {};
    if (::fstat(stream, &other) == 0 && other.st_dev == own.st_dev && other.st_ino == own.st_ino) {
      fd_ = stream;
      return;
    }
  }
  holds_old_contents_ = true;
}

Output::~Output() {
  if (created_) ::unlink(name_.c_str());
}

void Output::write(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() >= flush_at_bytes) flush();
}

void Output::flush() {
  created_ = false;
  if (std::exchange(holds_old_contents_, false) && ::ftruncate(fd_, 0) != 0) fail_to_write(name_);
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t size = ::write(fd_, rest.data(), rest.size());
    if (size >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(size));
    } else if (errno == EAGAIN) {
      // The command shares this descriptor and may have made it non-blocking.
      pollfd writable{.fd = fd_, .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      fail_to_write(name_);
    }
  }
  buffer_.clear();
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
