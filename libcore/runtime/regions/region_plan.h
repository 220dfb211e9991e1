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
  // Where threads must send their hardware counters; zero if they need not.
  std::uint64_t socket_address = 0;
};

// pm-stat makes it the first block of an arena, and the program reads it there.
void publish_region_plan(const RegionPlan& plan);
std::optional<RegionPlan> read_region_plan(const Arena& arena);

}  // namespace pm
