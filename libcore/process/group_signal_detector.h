// Tells a signal sent to the whole process group from one sent to this process alone.
#pragma once

#include <sys/types.h>

#include <optional>

#include "os/unique_fd.h"

namespace pm {

// The two look the same to their receiver, but the command already has the first, and must not get
// it twice. An idle second process in the group receives only that kind.
class GroupSignalDetector {
 public:
  // Call with the signals blocked.
  GroupSignalDetector();
  GroupSignalDetector(const GroupSignalDetector&) = delete;
  GroupSignalDetector& operator=(const GroupSignalDetector&) = delete;
  ~GroupSignalDetector();

  // Negative if no process could be started.
  [[nodiscard]] pid_t pid() const { return pid_; }
  // Nothing if the detector cannot say.
  std::optional<bool> saw(int signal);

 private:
  UniqueFd socket_;
  pid_t pid_ = -1;
};

}  // namespace pm
