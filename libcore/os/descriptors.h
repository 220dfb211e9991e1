// The limit on open files, which counters can exceed.
#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <vector>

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

std::uint64_t hard_file_limit();

// Holds descriptors back, so that some remain after counters have taken all the others.
std::vector<UniqueFd> reserve_descriptors(int count);

}  // namespace pm
