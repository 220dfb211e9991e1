#include "process/streams.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "pm/error.h"

namespace pm {
namespace {

constexpr off_t tail_bytes = 2048;
constexpr std::size_t tail_lines = 15;

}  // namespace

OutputTail::OutputTail() : file_{::memfd_create("pm-output", MFD_CLOEXEC)} {
  if (!file_ || ::fcntl(file_.get(), F_SETFL, O_APPEND) != 0) {
    throw Error{fmt::format("cannot make a file for the commands' errors: {}", error_text(errno)),
                "check the limit on open files (ulimit -n)"};
  }
}

void OutputTail::clear() const { std::ignore = ::ftruncate(file_.get(), 0); }

off_t OutputTail::start() const {
  struct stat file {};
  ::fstat(file_.get(), &file);
  return std::max<off_t>(file.st_size - tail_bytes, 0);
}

void OutputTail::trim() const {
  ::fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, start());
}

std::string OutputTail::text() const {
  std::string bytes(tail_bytes, '\0');
  bytes.resize(std::max<ssize_t>(::pread(file_.get(), bytes.data(), bytes.size(), start()), 0));
  bytes = replaced(bytes, "\r\n", "\n");
  const auto lines = split(pm::trim(bytes), '\n');
  const auto kept = static_cast<std::ptrdiff_t>(std::min(lines.size(), tail_lines));
  return join({lines.end() - kept, lines.end()}, "\n");
}

}  // namespace pm
