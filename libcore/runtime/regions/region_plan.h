// What a program's threads are to count in their regions, and where they are to put it.
#pragma once

#include <functional>

#include "sources/app/arena.h"
#include "sources/perf/self/plan.h"

namespace pm {

struct RegionPlan {
  const Arena* arena = nullptr;
  ThreadPlan counting;
  // Of the whole selection, whose indices the entries have.
  std::size_t events = 0;
  // Where pm-stat takes the messages of thread_messages.h.
  std::uint64_t socket_address = 0;
  // pm-stat's. Zero if threads are to keep their own ids.
  std::uint64_t pid_namespace = 0;
  // Whether the threads' hardware counters take room from pm-stat's, which then needs them.
  bool sends_counters = false;

  // Whether the monitor must hear of every begin and end, and not only of those of a whole process.
  bool has_socket_events = false;
  // The application counters that regions follow, in lower case.
  std::vector<std::string> counters;
  // The events that LIKWID_MARKER_GET gives, with no_event for a gap. If empty, it gives all.
  std::vector<std::uint32_t> marker_events;
  // pm-stat's monitor is reached through the block, and the program's own through the function.
  MonitorBlock* monitor = nullptr;
  std::function<void(BlockId request)> own_monitor;

  [[nodiscard]] bool has_monitor() const { return monitor != nullptr || own_monitor; }
};

// pm-stat makes it the first block of an arena, and the program reads it there. Sets `monitor`.
void publish_region_plan(RegionPlan& plan);
std::optional<RegionPlan> read_region_plan(const Arena& arena);

}  // namespace pm
