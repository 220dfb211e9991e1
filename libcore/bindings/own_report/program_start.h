// Finds out, at a program's first region or counter, whether anything measures it.
#pragma once

#include "runtime/regions/program_regions.h"

namespace pm {

// Only the first call does anything. It joins pm-stat, or arranges the report that PM_EVENTS or
// PM_GROUP asks for.
void start_program();

// Null while nothing measures, or if there is no memory for one.
RegionRecorder* start_thread_recorder() noexcept;

[[gnu::always_inline]] inline RegionRecorder* own_recorder() noexcept {
  if (regions_are_idle.load(std::memory_order_relaxed)) return nullptr;
  return thread_recorder != nullptr ? thread_recorder : start_thread_recorder();
}

// The status of pm.h for what a recorder said.
int region_status(RegionRecorder::Outcome outcome) noexcept;

}  // namespace pm
