// Gives each thread of a watched program its RegionRecorder, and follows threads' ends and forks.
#pragma once

#include <atomic>

#include "runtime/regions/region_recorder.h"

namespace pm {

// Null until the thread's first region, and again in a forked child.
inline constinit thread_local RegionRecorder* thread_recorder = nullptr;

// Set once it is known that nothing measures.
inline constinit std::atomic<bool> regions_are_idle = false;

// From now on regions count by this plan. It takes effect once.
void watch_regions(RegionPlan plan);
// Null until then.
const RegionPlan* watched_plan();

// Makes the calling thread's, if regions are watched.
RegionRecorder* make_thread_recorder();
// Ends what the calling thread has left open. It happens by itself as a thread or the process ends.
void finish_thread_recorder();

}  // namespace pm
