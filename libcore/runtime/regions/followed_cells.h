// What a thread adds to application counters inside its regions. Adding costs nothing more for it:
// a region notes the thread's cells as it begins and ends.
#pragma once

#include "runtime/regions/region_plan.h"

namespace pm {

class FollowedCells {
 public:
  // One region's share of one cell.
  struct Share {
    std::uint64_t start = 0;
    // Null until the region has added something, and if the arena is full.
    RegionCellBlock* block = nullptr;
  };
  // By cell. A cell that is missing was made since the region began, and so started at zero.
  using Shares = std::vector<Share>;

  [[nodiscard]] bool empty() const { return cells_.empty(); }
  // Takes those of the calling thread's new cells whose counters the plan names.
  void update(const RegionPlan& plan);

  void begin(Shares& shares) const;
  void end(Shares& shares, const Arena& arena, const RegionBlock& region) const;

 private:
  struct Cell {
    const Word* word = nullptr;
    std::uint32_t counter = 0;
    bool floating = false;
  };

  std::vector<Cell> cells_;
  std::size_t seen_ = 0;
};

}  // namespace pm
