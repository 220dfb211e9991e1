// Where a command's standard streams go, and the end of what it wrote to one.
#pragma once

#include <array>
#include <string>

#include "os/unique_fd.h"

namespace pm {

// A file in memory that forgets all but its end. Unlike a pipe, it never makes a command wait, and
// stays writable for a server that outlives this process.
class OutputTail {
 public:
  // Throws Error.
  OutputTail();

  [[nodiscard]] int fd() const { return file_.get(); }
  void clear() const;
  // Frees the memory of what text() would leave out.
  void trim() const;
  // The last lines.
  [[nodiscard]] std::string text() const;

 private:
  [[nodiscard]] off_t start() const;

  UniqueFd file_;
};

struct Streams {
  // For standard input, output and error. With -1, the command inherits this process's.
  std::array<int, 3> descriptors{-1, -1, -1};
  // If one of them is such a file, it is trimmed while the command runs.
  const OutputTail* tail = nullptr;

  bool operator==(const Streams&) const = default;
};

// Sends standard output to standard error, clear of a report.
inline constexpr Streams output_aside{{-1, STDERR_FILENO, -1}};

}  // namespace pm
