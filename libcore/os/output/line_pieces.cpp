#include "os/output/line_pieces.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <climits>

namespace pm {

std::string_view first_line_piece(std::string_view text) {
  std::size_t end = text.rfind('\n', PIPE_BUF - 1);
  if (end == std::string_view::npos) end = text.find('\n');
  return end == std::string_view::npos || text.size() <= PIPE_BUF ? text : text.substr(0, end + 1);
}

bool await_room_in_page(int fd, std::size_t bytes) {
  constexpr int patience_ms = 5000;
  struct stat status {};
  if (::fstat(fd, &status) != 0 || !S_ISFIFO(status.st_mode)) return false;
  for (int waited_ms = 0; waited_ms < patience_ms; ++waited_ms) {
    int held = 0;
    if (::ioctl(fd, FIONREAD, &held) != 0) return false;
    if (held == 0 || static_cast<std::size_t>(held) + bytes <= PIPE_BUF) return true;
    // No event says that a pipe is empty; this one says that its reader is gone.
    pollfd broken{.fd = fd};
    if (::poll(&broken, 1, 1) > 0) return false;
  }
  return false;
}

}  // namespace pm
