// The processes that a GPU metric of the command covers.
#pragma once

#include <set>

#include "model/target.h"
#include "sources/gpu/tally.h"

namespace pm {

class ProcessTree {
 public:
  // Throws GpuLacks if the target has no process.
  explicit ProcessTree(const Target& target);

  // The process and its descendants, with those whose parent has ended since they were seen.
  const std::set<pid_t>& members();

 private:
  std::set<pid_t> members_;
};

}  // namespace pm
