// A thread's quick way to its counters' cells: no lock and, for a total, no shared cache line.
#pragma once

#include <array>
#include <span>

#include "runtime/counters/registry.h"

namespace pm {

struct CachedCell {
  // Zero in an unused entry.
  std::uint64_t key = 0;
  Word* word = nullptr;
  int index = 0;
  bool shared = false;
};
using CellCache = std::array<CachedCell, 256>;

// Null until the thread changes a counter.
inline constinit thread_local CellCache* cell_cache = nullptr;

struct CounterAccess {
  int id = 0;
  int index = no_index;
  CounterType type{};
  CounterChange change{};

  // A hit proves the access right, since only one that was checked is cached.
  [[nodiscard]] std::uint64_t key() const {
    return std::uint64_t{static_cast<std::uint32_t>(id)} << 8U | static_cast<unsigned>(type) << 4U |
           (static_cast<unsigned>(change) + 1);
  }
  [[nodiscard]] std::size_t slot() const {
    return (static_cast<unsigned>(id) * 17 + static_cast<unsigned>(index) +
            static_cast<unsigned>(change) * 85) %
           CellCache{}.size();
  }
};

[[gnu::always_inline]] inline void change_cached(const CachedCell& cell,
                                                 const CounterAccess& access,
                                                 std::uint64_t operand) {
  const bool floating = is_floating(access.type);
  if (access.change != CounterChange::add || cell.shared) [[unlikely]]
    return change_shared_cell(*cell.word, access.change, operand, floating);
  cell.word->store(cell_sum(cell.word->load(std::memory_order_relaxed), operand, floating),
                   std::memory_order_relaxed);
}

// False if the cell is not in the cache; the caller then calls change_slowly().
[[gnu::always_inline]] inline bool change_quickly(const CounterAccess& access,
                                                  std::uint64_t operand) {
  if (cell_cache == nullptr) [[unlikely]]
    return false;
  const CachedCell& cell = (*cell_cache)[access.slot()];
  if (cell.key != access.key() || cell.index != access.index) [[unlikely]]
    return false;
  change_cached(cell, access, operand);
  return true;
}

// Throws UsageError.
void change_slowly(const CounterAccess& access, std::uint64_t operand);

// A cell that only the calling thread adds to.
struct PrivateCell {
  int counter = 0;
  const Word* word = nullptr;
};
// In the order in which they were made. Any later change of a counter can move them.
std::span<const PrivateCell> private_cells();

// The calling thread's cell of one of the library's counters, to add to for as long as it lives.
Word& own_cell(OwnCounter counter);

}  // namespace pm
