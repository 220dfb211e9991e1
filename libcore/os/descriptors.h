// The limit on open files, which counters can exceed.
#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <vector>

#include "os/library_lock.h"
#include "os/unique_fd.h"

namespace pm {

// Raises the soft limit to the hard one, and restores it on destruction.
class RaisedFileLimit {
 public:
  RaisedFileLimit();
  RaisedFileLimit(const RaisedFileLimit&) = delete;
  RaisedFileLimit& operator=(const RaisedFileLimit&) = delete;
  ~RaisedFileLimit();

  [[nodiscard]] const rlimit& original() const { return original_; }

 private:
  rlimit original_{};
};

// While it lives, descriptors can be opened past the soft limit and kept there, so that a program's
// counters leave it the descriptors that it counts on having.
class DescriptorAttic {
 public:
  // Gives the descriptor or a copy of it. Empty, with errno set, if it was or if there is no room.
  [[nodiscard]] UniqueFd stow(UniqueFd fd) const;

 private:
  LibraryLock lock_;
  RaisedFileLimit limit_;
};

std::uint64_t hard_file_limit();

// Holds descriptors back, so that some remain after counters have taken all the others.
std::vector<UniqueFd> reserve_descriptors(int count);

}  // namespace pm
