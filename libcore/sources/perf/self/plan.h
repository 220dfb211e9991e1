// What a thread must open and read to count its own events. A plan is plain data, which pm-stat
// hands to the programs that it measures.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "perf_event/event_spec.h"
#include "perf_event/pmu.h"
#include "sources/source.h"

namespace pm {

inline constexpr std::size_t thread_entry_limit = 512;
inline constexpr std::uint32_t no_event = UINT32_MAX;

// One counter, or one value of process accounting. A snapshot of all entries is an array of 64-bit
// words, of which the first is left for a timestamp.
struct ThreadEntry {
  enum class Way : std::uint8_t { software, hardware, usage, cpu_clock, waits };

  // The start of a perf_event_attr, whose own size depends on the kernel's headers.
  std::array<std::uint64_t, 16> attr{};
  double scale = 1;
  std::uint32_t event = no_event;
  // Entries that are read together are adjacent, and their leader comes first.
  std::uint32_t group = 0;
  // Where its count is in a snapshot.
  std::uint32_t word = 0;
  // Where the group's read starts. A counter's enabled and running times are the next two words.
  std::uint32_t group_word = 0;
  Way way{};
  std::uint8_t account = 0;
  // Whether it counts the same without the kernel, if that must be left out.
  bool may_narrow = false;
  bool pinned = false;
  bool user_readable = false;

  [[nodiscard]] perf_event_attr attributes() const;
};

// How a thread opens an entry of a group with so many members. `leader` is -1 for the first.
EventSpec thread_counter_spec(const ThreadEntry& entry, int leader, std::size_t members);

struct ThreadPlan {
  std::vector<ThreadEntry> entries;

  [[nodiscard]] std::size_t groups() const {
    return entries.empty() ? 0 : entries.back().group + 1;
  }
  [[nodiscard]] std::size_t words() const;
  // Indices into `entries`, for each of so many events.
  [[nodiscard]] std::vector<std::vector<std::size_t>> entries_by_event(std::size_t events) const;
};

// Whether the event can be known for one thread.
bool counts_per_thread(const Event& event);

// Pinned counters are on the PMU whenever the thread runs, at the cost of all others.
enum class Pinning { where_needed, where_possible };

// `own` are events that count per thread, and that Catalog::open has tried. Some may be left out.
ThreadPlan plan_thread(const Events& events, const std::vector<std::size_t>& own, Pinning pinning,
                       PmuCatalog& pmus);

// An event's reading, from its entries and the increase of each word.
Reading thread_reading(const ThreadPlan& plan, std::span<const std::size_t> entries,
                       std::span<const std::uint64_t> increases);

}  // namespace pm
