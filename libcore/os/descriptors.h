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

  // Throws if it could not be read, in which case it was left alone.
  [[nodiscard]] const rlimit& original() const;
  [[nodiscard]] bool known() const { return error_ == 0; }

 private:
  rlimit original_{};
  int error_ = 0;
};

// While it lives, the calling thread's counters get high descriptors, past the soft limit if need
// be. A program then has all that it counts on, and one that closes every descriptor does not get
// our numbers again for files of its own.
class HighDescriptorScope {
 public:
  HighDescriptorScope();
  HighDescriptorScope(const HighDescriptorScope&) = delete;
  HighDescriptorScope& operator=(const HighDescriptorScope&) = delete;
  ~HighDescriptorScope();

  // Gives the descriptor, or a copy if a scope lives. Empty, with errno set, if it was or if there
  // is no room.
  static UniqueFd move_up(UniqueFd fd);

 private:
  LibraryLock lock_;
  RaisedFileLimit limit_;
  bool outermost_;
};

std::uint64_t hard_file_limit();

// Holds descriptors back, so that some remain after counters have taken all the others.
std::vector<UniqueFd> reserve_descriptors(int count);

}  // namespace pm
