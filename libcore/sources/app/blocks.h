// The layout of an arena: the memory in which programs keep their regions and counters. Any change
// needs a new arena_version, unless it only gives a meaning to bytes that were zero.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace pm {

inline constexpr std::uint32_t arena_version = 1;
// A cache line, so that no two threads write to one.
inline constexpr std::uint32_t block_alignment = 64;
inline constexpr std::size_t app_name_limit_bytes = 4096;
inline constexpr int app_index_limit = 1 << 20;

// From the start of the arena; zero for none.
using BlockId = std::uint32_t;
using Word = std::atomic<std::uint64_t>;

// For a word that only one thread writes.
inline void add_to(Word& word, std::uint64_t amount) {
  word.store(word.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

// Its first three members keep their places in every version.
struct ArenaHead {
  std::uint64_t token;
  std::uint32_t version;
  // Set by a program whose library has another version.
  std::atomic<std::uint32_t> misunderstood;
  // Where the search for free space starts. Blocks past it may already be claimed.
  std::atomic<BlockId> next;
  std::atomic<std::uint32_t> overflowed;
  // pm-stat's, and where threads of any other ask for their ids in it. Zero if they cannot.
  std::uint64_t pid_namespace;
  std::uint64_t socket_address;
  // How many this pm-stat and those outside it count, for one that runs inside it.
  std::uint64_t hardware_events;
  // The MonitorBlock. Zero from a pm-stat that has no monitor, and so knows neither requests, nor
  // region cells, nor any flag of a region but `left_open`.
  BlockId monitor;
};

enum class BlockKind : std::uint32_t {
  unfinished,
  plan,
  thread,
  region,
  mistake,
  counter,
  cell,
  codelet,
  request,
  region_cell
};

// Blocks follow each other without gaps, and refer only to earlier ones.
struct BlockHead {
  std::atomic<std::uint32_t> size_bytes;
  std::atomic<BlockKind> kind;
};

// The first block, by pm-stat. Its ThreadEntries follow.
struct PlanBlock {
  static constexpr BlockKind kind = BlockKind::plan;
  BlockHead head;
  std::uint32_t entries;
  std::uint32_t events;
  // Where threads must send their hardware counters; zero if they need not.
  std::uint64_t socket_address;
};

// Where threads reach the monitor, which counts what no single thread can. After it come
// RegionPlan::marker_events, and the names of the counters that regions follow, each with a null.
struct MonitorBlock {
  // The first release's library passes over this kind, but takes a new one for damage.
  static constexpr BlockKind kind = BlockKind::plan;
  // `ended` also stands for a monitor that a thread has waited for in vain.
  enum class State : std::uint32_t { idle, listening, ended };

  BlockHead head;
  // The latest RequestBlock that waits for an answer. It is a futex.
  std::atomic<BlockId> requests;
  std::atomic<State> state;
  std::uint32_t has_socket_events;
  std::uint32_t marker_events;
  std::uint32_t names_bytes;
};

// For each of the plan's groups, a Word with its error follows.
struct ThreadBlock {
  static constexpr BlockKind kind = BlockKind::thread;
  BlockHead head;
  std::int32_t pid;
  std::int32_t id;
  std::array<Word, 2> name;
  // How long it takes to read all of its counters.
  Word read_ns;
};

// One thread's share of a region. A Word with the sum of each of the plan's words follows, and then
// the name.
struct RegionBlock {
  static constexpr BlockKind kind = BlockKind::region;
  enum Flag : std::uint32_t {
    left_open = 1,
    // A call counted all threads of the process. The sums then hold only its time.
    whole_process = 2,
    // The library knows the monitor. It follows counters, and stamps `last_ns` at each begin.
    knows_monitor = 4
  };

  BlockHead head;
  BlockId thread;
  BlockId outer;
  std::uint32_t name_bytes;
  std::atomic<std::uint32_t> flags;
  Word begun;
  Word ended;
  // When the first call began, and when the latest one began or ended.
  Word first_ns;
  Word last_ns;
};

// What a thread tells the monitor as it begins or ends a region, or resets a marker.
struct RegionRequest {
  enum class Action : std::uint32_t { begin, end, reset };

  BlockId region = 0;
  Action action{};
  std::uint32_t whole_process = 0;
  std::int32_t cpu = 0;
  // The times of the call that ends.
  std::uint64_t begun_ns = 0;
  std::uint64_t ended_ns = 0;
  // For the whole process: its accounts so far, by Account.
  std::array<std::uint64_t, 16> accounts{};
};

// A thread has one, and waits for the answer to each request.
struct RequestBlock {
  static constexpr BlockKind kind = BlockKind::request;
  BlockHead head;
  // The one that was waiting before it.
  std::atomic<BlockId> next;
  // A futex.
  std::atomic<std::uint32_t> is_waiting;
  // In pm-stat's PID namespace; zero if they are not known.
  std::int32_t pid;
  std::int32_t thread;
  // In its own.
  std::int32_t own_pid;
  RegionRequest request;
};

// What one thread added to one cell of an application counter, inside a region.
struct RegionCellBlock {
  static constexpr BlockKind kind = BlockKind::region_cell;
  BlockHead head;
  BlockId region;
  // Among the MonitorBlock's names.
  std::uint32_t counter;
  std::uint32_t floating;
  Word value;
};

enum class Mistake : std::uint32_t { unmatched_end, begun_twice, too_deep, bad_name };
inline constexpr std::size_t mistake_kinds = 4;

// The region's name follows.
struct MistakeBlock {
  static constexpr BlockKind kind = BlockKind::mistake;
  BlockHead head;
  Mistake mistake;
  std::uint32_t name_bytes;
};

// In the order of pm.h's constants.
enum class CounterScope : std::uint32_t { global, per_worker, per_codelet };
inline constexpr std::array counter_scope_names{"global", "per_worker", "per_codelet"};
enum class CounterType : std::uint32_t { int32, int64, single, real };
inline constexpr std::array counter_type_names{"int32", "int64", "float", "double"};
// Setting a total makes it a level, and raising one to a maximum makes it a peak.
enum class CounterUse : std::uint32_t { total, level, peak };

// One process's counter. Its name and its help follow.
struct CounterBlock {
  static constexpr BlockKind kind = BlockKind::counter;
  BlockHead head;
  std::int32_t pid;
  std::int32_t id;
  CounterScope scope;
  CounterType type;
  std::atomic<CounterUse> use;
  std::uint32_t name_bytes;
  std::uint32_t help_bytes;
};

// A counter's value for a worker or codelet is the sum of its cells, which hold an int64 or a
// double.
struct CellBlock {
  static constexpr BlockKind kind = BlockKind::cell;
  BlockHead head;
  BlockId counter;
  std::int32_t index;
  // The name of that index, if it is a codelet's that has one.
  BlockId codelet;
  Word value;
};

// Its name follows.
struct CodeletBlock {
  static constexpr BlockKind kind = BlockKind::codelet;
  BlockHead head;
  std::int32_t index;
  std::uint32_t name_bytes;
};

template <typename Item, typename Block>
Item* after(Block& block, std::size_t skipped_bytes = 0) {
  return reinterpret_cast<Item*>(reinterpret_cast<char*>(&block + 1) + skipped_bytes);
}

inline const char* name_of(CounterScope scope) {
  return counter_scope_names.at(static_cast<std::size_t>(scope));
}
inline const char* name_of(CounterType type) {
  return counter_type_names.at(static_cast<std::size_t>(type));
}
inline bool is_floating(CounterType type) { return type >= CounterType::single; }

}  // namespace pm
