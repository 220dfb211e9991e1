// A program's counters by id, and their values. Each function throws UsageError for misuse.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "sources/app/cell_arithmetic.h"
#include "sources/app/counter_reader.h"

namespace pm {

inline constexpr int counter_limit = 16384;
// The index of a global counter, and of all workers or codelets together.
inline constexpr int no_index = -1;

// The library's own counters, which have these ids.
enum class OwnCounter {
  region_calls,
  region_threads,
  region_mistakes,
  sets_opened,
  set_reads,
  listener_calls
};

int register_counter(CounterScope scope, std::string_view name, CounterType type,
                     std::string_view help, CounterUse use);
int register_codelet(std::string_view name);

// These last as long as the process.
const CounterDescription& counter_with_id(int id);
const CounterDescription& counter_named(std::string_view name);
// Under the LibraryLock.
const std::vector<int>& counters_of_scope(CounterScope scope);

long double counter_value(int id, int index);
// Throws unless the counter has that type, and takes that kind of index.
void check_counter_access(int id, int index, CounterType type);

// Where a thread can go on making one kind of change without the lock.
struct CellGrant {
  // Null if every such change needs the lock.
  Word* word = nullptr;
  // Whether other threads change it too.
  bool shared = false;
};

// Makes a change whose operand is the bits of an int64 or a double. The caller keeps the grant, as
// each call may take a new cell.
CellGrant change_counter(int id, int index, CounterType type, CounterChange change,
                         std::uint64_t operand);

}  // namespace pm
