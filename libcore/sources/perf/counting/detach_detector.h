// Notices when the kernel takes the counters off a command, as it does for setuid programs.
#pragma once

#include "os/unique_fd.h"
#include "sources/source.h"

namespace pm {

// Detached counters keep their last values, which would pass for a command that did nothing.
class DetachDetector {
 public:
  // Watches only a launched command, and only for a user who can lose it.
  explicit DetachDetector(const Target& target);

  // Null while nothing shows that counting has stopped.
  [[nodiscard]] const Problem* check() const;

 private:
  const Child* child_ = nullptr;
  UniqueFd faults_;
  Instant opened_at_;
};

}  // namespace pm
