// What the two ways of sampling have in common.
#pragma once

#include <optional>
#include <vector>

#include "model/target.h"
#include "process/workload.h"
#include "sources/event.h"

namespace pm {

struct SamplingPlan {
  // With `pids` in place of its one pid, for a command too.
  Target target;
  std::vector<pid_t> pids;
  // The sampled event, and then those of the group.
  Events events;
  double frequency_hz = 0;
  // Counts between two samples of an event that is no clock, in place of a frequency.
  std::optional<std::uint64_t> period;
  bool samples_waits = false;
};

// Its constructor throws Error if it cannot sample here, before a command has run. The calls come
// in the order below.
class Sampler {
 public:
  virtual ~Sampler() = default;

  // Has the workload's loop serve this sampler.
  virtual void join(Workload& workload) = 0;
  // For a command, this comes after its exec.
  virtual void start() = 0;
  // Adds the last samples to the recording, and its counts and remarks to the profile.
  virtual void stop() = 0;
};

}  // namespace pm
