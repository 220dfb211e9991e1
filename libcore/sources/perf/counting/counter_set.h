// The open counters of a plan, read together.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <vector>

#include "os/unique_fd.h"
#include "sources/perf/counting/time_share.h"
#include "sources/source.h"

namespace pm {

struct Counter {
  UniqueFd fd;
  int cpu = -1;
  // If it is read through its kernel group: which that is, and its place in it.
  std::optional<std::size_t> group;
  std::size_t member = 0;
};

// A task's time on a CPU.
struct PresenceClock {
  UniqueFd fd;
  // As of the last read.
  std::optional<Reading> reading;
  int error = 0;
};

// The counters that together cover one event for one task, or for one CPU.
struct Family {
  std::size_t event = 0;
  // -1 unless it follows a task.
  pid_t task = -1;
  // Whether time in which none of its counters ran is time that the count lacks.
  bool can_lose_time = false;
  std::vector<Counter> counters;
  // These of the set's clocks run whenever the counters should.
  std::vector<const PresenceClock*> presence_clocks;
  std::vector<std::uint64_t> present_ns;
  // Whether the counters' own enabled time misleads, so that only those clocks tell what was lost.
  bool wanted_by_clocks = false;
  TimeShare share;

  // As of the last read, in the order of `counters`; empty if one could not be read.
  std::vector<Reading> totals;
  std::vector<Reading> increases;
  // Why the increases are not those of the time since the read before; null if they are.
  const Problem* problem = nullptr;
  // Why they never will be again.
  const Problem* lasting_problem = nullptr;
};

struct KernelGroup {
  int leader = -1;
  std::size_t members = 0;
  // As of the last read.
  std::vector<std::uint64_t> words;
  bool readable = false;
  int error = 0;
};

struct CounterSet {
  std::vector<Family> families;
  std::vector<KernelGroup> groups;
  // By task and CPU.
  std::map<std::pair<pid_t, int>, PresenceClock> clocks;
  // Leaders that only the hardware needs, and the counters of events that failed elsewhere.
  std::vector<UniqueFd> idle;
  // Never enabled. While a task has an event that is not inherited, the kernel does not swap its
  // counters with a child's, which would lose the counts that the child leaves when it ends.
  std::vector<UniqueFd> guards;

  // Updates each family's totals and increases. Only the first call allocates.
  void read();
  // An ioctl on all that follows a task. What it fails for is unavailable from then on.
  void control(unsigned long request);
};

// The family's increase: as one observation, or as one for each CPU.
Observation merged_observation(const Family& family);
void add_observations_by_cpu(const Family& family, Observations& observations);

}  // namespace pm
