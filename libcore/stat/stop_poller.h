// Keeps pm-stat awake for a moment after each of a traced command's stops.
//
// A process stops five times between its birth and its parent's wait, mostly in quick succession,
// and to wake an idle CPU for each stop costs it more than the stop itself.
#pragma once

#include "process/process.h"
#include "process/workload.h"

namespace pm {

class StopPoller {
 public:
  // It polls only with CPU time that nobody else wants: not under a quota, and only while no more
  // threads run on the machine than there are CPUs to run them. Around a birth, it leaves a CPU
  // idle for the new task.
  explicit StopPoller(Workload& workload);
  StopPoller(const StopPoller&) = delete;
  StopPoller& operator=(const StopPoller&) = delete;

 private:
  [[nodiscard]] Instant next_poll(const Child& command);

  LoadFile load_file_;
  std::size_t cpus_;
  Instant stopped_at_;
  Instant asked_at_;
  std::uint64_t ready_threads_ = 0;
};

}  // namespace pm
