// Events that some ranks counted in user space only, and others with the kernel.
#pragma once

#include <set>

#include "model/result.h"

namespace pm {

class UserSpaceRanks {
 public:
  // `positions` are of the header's definitions in the merged one.
  void add(int rank, const Header& header, const std::vector<std::size_t>& positions);
  // After the last add(). Leaves `user_only` on what has it on all ranks.
  void finish(std::vector<Definition>& merged);

  // For the total of a host, or with null of the job. Empty if there is nothing to say.
  [[nodiscard]] std::string warning(std::size_t definition, const std::string* host) const;

 private:
  struct Counted {
    // Those without the kernel.
    std::vector<int> ranks;
    std::set<std::string> hosts;
    bool with_kernel = false;
    std::string warning;
  };

  std::vector<Counted> by_definition_;
};

}  // namespace pm
