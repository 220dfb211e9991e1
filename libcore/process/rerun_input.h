// Standard input, for a command that runs more than once.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/problem.h"

namespace pm {

class RerunInput {
 public:
  // A file goes back to where it stood at first.
  void rewind() const {
    if (offset_ >= 0) ::lseek(STDIN_FILENO, offset_, SEEK_SET);
  }

  // Adds a note, once, if it cannot be read again.
  static void note_if_consumed(Notes& notes) {
    const Note note{
        "Standard input is a pipe, so the later runs did not get what the first one read from it."};
    struct stat input {};
    if (::fstat(STDIN_FILENO, &input) == 0 &&
        (S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)) &&
        std::ranges::count(notes, note) == 0)
      notes.emplace_back(note);
  }

 private:
  off_t offset_ = ::lseek(STDIN_FILENO, 0, SEEK_CUR);
};

}  // namespace pm
