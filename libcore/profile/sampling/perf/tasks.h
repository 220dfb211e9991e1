// The sampled processes and threads, as the kernel's records of changes describe them.
#pragma once

#include <unordered_map>

#include "perf_event/ring.h"
#include "profile/sampling/perf/outer_frames.h"
#include "profile/sampling/recording.h"

namespace pm {

class SampledTasks {
 public:
  explicit SampledTasks(Recording& recording) : recording_{recording} {}

  // Takes a record of a mapping, a name, a birth or an end. They must come in order of time.
  void apply(RingRecord record);
  // After records were lost: what a process has mapped is read from /proc again.
  void doubt_mappings();

  // What no record has told of is read from /proc.
  AddressSpace& space_of(pid_t pid);
  OuterFrames& outer_frames_of(pid_t pid, pid_t tid) { return thread_of(pid, tid).outer; }
  // Into Recording::threads.
  std::uint32_t recorded_thread(pid_t pid, pid_t tid);

 private:
  struct TrackedThread {
    std::string name;
    std::optional<std::uint32_t> recorded;
    OuterFrames outer;
  };
  struct TrackedProcess {
    AddressSpace space;
    std::string name;
    std::unordered_map<pid_t, TrackedThread> threads;
    bool needs_reload = false;
  };

  TrackedProcess& process_of(pid_t pid);
  TrackedThread& thread_of(pid_t pid, pid_t tid);
  void add_mapping(RingRecord& record);
  void rename(RingRecord& record);
  void add_or_remove(RingRecord& record);

  Recording& recording_;
  BinaryFinder finder_;
  std::unordered_map<pid_t, TrackedProcess> processes_;
};

}  // namespace pm
