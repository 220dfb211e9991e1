#include "runtime/counters/thread_cells.h"

#include <deque>
#include <unordered_map>

#include "base/immortal.h"
#include "os/library_lock.h"
#include "os/thread_exit.h"

namespace pm {
namespace {

struct CellTable : CellCache {
  std::unordered_map<std::uint64_t, CachedCell> all;
  std::vector<PrivateCell> private_cells;
};

// Cells hold only sums, so a new thread takes over an ended one's, and memory stays bounded.
struct CellTables {
  std::deque<CellTable> all;
  std::vector<CellTable*> unused;
};

CellTables& cell_tables() {
  static CellTables& tables = immortal(CellTables{});
  return tables;
}

void release_cell_table(void* /*table*/) {
  const LibraryLock lock;
  if (cell_cache != nullptr) cell_tables().unused.push_back(static_cast<CellTable*>(cell_cache));
  cell_cache = nullptr;
}

void forget_parents_cells() {
  cell_cache = nullptr;
  cell_tables().unused.clear();
}

CellTable& own_cell_table() {
  if (cell_cache != nullptr) return *static_cast<CellTable*>(cell_cache);
  const LibraryLock lock;
  static const ThreadExitHook at_thread_exit{release_cell_table};
  CellTables& tables = cell_tables();
  if (tables.all.empty()) ::pthread_atfork(nullptr, nullptr, forget_parents_cells);
  if (tables.unused.empty()) tables.unused.push_back(&tables.all.emplace_back());
  CellTable& table = *tables.unused.back();
  tables.unused.pop_back();
  cell_cache = &table;
  at_thread_exit.set(&table);
  return table;
}

// Makes the change, and gives its cell. Null if it cannot be cached, as each change needs the lock.
Word* change_and_cache(const CounterAccess& access, std::uint64_t operand) {
  CellTable& table = own_cell_table();
  const std::uint64_t key = access.key() << 24U ^ static_cast<std::uint32_t>(access.index);
  auto known = table.all.find(key);
  if (known != table.all.end() && known->second.key == access.key() &&
      known->second.index == access.index) {
    change_cached(known->second, access, operand);
  } else {
    const CellGrant grant =
        change_counter(access.id, access.index, access.type, access.change, operand);
    if (grant.word == nullptr) return nullptr;
    if (!grant.shared) table.private_cells.push_back({access.id, grant.word});
    known =
        table.all
            .insert_or_assign(key, CachedCell{access.key(), grant.word, access.index, grant.shared})
            .first;
  }
  table[access.slot()] = known->second;
  return known->second.word;
}

}  // namespace

void change_slowly(const CounterAccess& access, std::uint64_t operand) {
  change_and_cache(access, operand);
}

std::span<const PrivateCell> private_cells() { return own_cell_table().private_cells; }

Word& own_cell(OwnCounter counter) {
  return *change_and_cache({static_cast<int>(counter), no_index, CounterType::int64}, 0);
}

}  // namespace pm
