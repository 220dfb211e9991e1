// Where a report goes: a file or a standard stream, with every write checked.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/unique_fd.h"

namespace pm {

struct TerminalSize {
  std::size_t columns = 0;
  std::size_t rows = 0;
};

// A file is opened at once, so that a bad path is refused early, but keeps its old contents until
// the first flush. A new file that was never flushed is removed.
class Output {
 public:
  // No path means `default_fd`, and "-" means standard output.
  Output(const std::optional<std::string>& path, int default_fd);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  // Buffers, and flushes once much is held.
  void write(std::string_view text);
  void flush();

  // Nothing unless this is a terminal that can move its cursor.
  [[nodiscard]] std::optional<TerminalSize> terminal() const;
  [[nodiscard]] bool wants_colour() const;

 private:
  void open_file();

  std::string name_;
  UniqueFd file_;
  int fd_;
  bool created_ = false;
  bool holds_old_contents_ = false;
  std::string buffer_;
};

// Occupies any closed standard descriptor until exec, so that no file opened later is taken for it.
void hold_standard_descriptors();

}  // namespace pm
