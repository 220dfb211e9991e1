// What a program's threads are to count in their regions, and where they are to put it.
#pragma once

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
};

// pm-stat makes it the first block of an arena, and the program reads it there.
void publish_region_plan(const RegionPlan& plan);
std::optional<RegionPlan> read_region_plan(const Arena& arena);

}  // namespace pm
