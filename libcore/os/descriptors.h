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

// How many of the program's own numbers counters may take, where there is no room past the soft
// limit: the top sixteenth, or the top half. Of a large limit they may always take half.
enum class DescriptorShare { small, half };

// While it lives, the calling thread's counters are for the library to keep inside a program. They
// get high descriptors, past the soft limit if possible, so that the program has all that it counts
// on.
class HighDescriptorScope {
 public:
  explicit HighDescriptorScope(DescriptorShare share = DescriptorShare::half);
  HighDescriptorScope(const HighDescriptorScope&) = delete;
  HighDescriptorScope& operator=(const HighDescriptorScope&) = delete;
  ~HighDescriptorScope();

  // Whether one lives in the calling thread.
  static bool is_active();
  // Gives the descriptor, or a copy if a scope lives. Empty, with errno set, if it was or if there
  // is no room.
  static UniqueFd move_up(UniqueFd fd);

 private:
  LibraryLock lock_;
  RaisedFileLimit limit_;
  DescriptorShare share_;
};

// For UniqueFd::remember_identity(): a number for the file's inode, or zero if `fd` is closed.
std::uint64_t inode_identity(int fd);

std::uint64_t hard_file_limit();

// Whether half of the limit on open files is free. The limit is read only at the first call.
bool has_descriptors_to_spare();

// Holds descriptors back, so that some remain after counters have taken all the others.
std::vector<UniqueFd> reserve_descriptors(int count);

}  // namespace pm
