// The limit on open files, which counters can exceed.
#pragma once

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
  ~RaisedFileLimit() { restore(); }

  void restore() const;

 private:
  std::uint64_t soft_ = 0;
  std::uint64_t hard_ = 0;
};

std::uint64_t hard_file_limit();

// Holds descriptors back, so that some remain after counters have taken all the others.
std::vector<UniqueFd> reserve_descriptors(int count);

}  // namespace pm
