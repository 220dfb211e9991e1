#include "runtime/regions/followed_cells.h"

#include <algorithm>

#include "base/text.h"
#include "runtime/counters/thread_cells.h"

namespace pm {

void FollowedCells::update(const RegionPlan& plan) {
  for (const auto all = private_cells(); seen_ < all.size(); ++seen_) {
    const CounterDescription& counter = counter_with_id(all[seen_].counter);
    const auto name = std::ranges::find(plan.counters, lowercase(counter.name));
    if (name == plan.counters.end()) continue;
    cells_.push_back({all[seen_].word, static_cast<std::uint32_t>(name - plan.counters.begin()),
                      is_floating(counter.type)});
  }
}

void FollowedCells::begin(Shares& shares) const {
  shares.resize(cells_.size());
  for (std::size_t i = 0; i < cells_.size(); ++i) shares[i].start = *cells_[i].word;
}

void FollowedCells::end(Shares& shares, const Arena& arena, const RegionBlock& region) const {
  shares.resize(cells_.size());
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const Cell& cell = cells_[i];
    auto& [start, block] = shares[i];
    if (*cell.word == start) continue;
    if (block == nullptr) {
      block = arena.allocate<RegionCellBlock>();
      if (block == nullptr) continue;
      block->region = arena.id_of(&region);
      block->counter = cell.counter;
      block->floating = cell.floating ? 1 : 0;
      Arena::publish(*block);
    }
    const std::uint64_t added = cell_difference(*cell.word, start, cell.floating);
    block->value.store(cell_sum(block->value, added, cell.floating), std::memory_order_relaxed);
  }
}

}  // namespace pm
