// The open counters of a plan, read together.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "os/unique_fd.h"
#include "perf_event/event_spec.h"
#include "perf_event/pmu.h"
#include "sources/perf/counting/time_share.h"
#include "sources/source.h"

namespace pm {

struct Counter {
  UniqueFd fd;
  int cpu = any_cpu;
  // That of its kernel group; null for a software one.
  const Pmu* pmu = nullptr;
  // If it is read through its kernel group: which that is, and its place in it.
  std::optional<std::size_t> group;
  std::size_t member = 0;
  // Set if it was closed while counting.
  std::optional<Reading> final_reading;
};

// A dummy event, whose running time is a task's time on one CPU, or on any.
struct OnCpuClock {
  UniqueFd fd;
  // As of the last read.
  std::optional<Reading> reading;
  int error = 0;
};

// The counters that add up to one event's count for one task, or for one CPU. A task has several if
// it is counted per CPU, or on several kinds of core.
struct CounterSum {
  std::size_t event = 0;
  pid_t task = any_task;
  // Whether time in which none of its counters ran is time that the count lacks.
  bool can_lose_time = false;
  std::vector<Counter> counters;
  // The clocks that run whenever the counters should, and their times at the last read.
  std::vector<const OnCpuClock*> clocks;
  std::vector<std::uint64_t> on_cpu_ns;
  // Whether those clocks give the time that was to be counted, as the counters' enabled time does
  // not.
  bool wanted_by_clocks = false;
  TimeShare share;
  // CPUs that came online, on which the task has no counter.
  std::set<int> uncounted_cpus;

  // As of the last read, in the order of `counters`; empty if one could not be read.
  std::vector<Reading> totals;
  std::vector<Reading> increases;
  // Why the increases are not those of the time since the read before; null if they are.
  const Problem* problem = nullptr;
  // Set for good if a counter could not be started or stopped.
  const Problem* lasting_problem = nullptr;

  void go_by_clocks();
  [[nodiscard]] bool is_uncore() const {
    return counters[0].pmu != nullptr && counters[0].pmu->role == PmuRole::uncore;
  }
};

struct KernelGroup {
  // Negative once it is closed.
  int leader = -1;
  std::size_t members = 0;
  bool is_uncore = false;
  // As of the last read.
  std::vector<std::uint64_t> words;
  bool readable = false;
  // Its CPU went offline. The words then have the leader's count alone.
  bool broken_up = false;
  int error = 0;
};

struct CounterSet {
  CounterSet() = default;
  CounterSet(CounterSet&&) = default;
  CounterSet& operator=(CounterSet&&) = default;
  ~CounterSet();

  std::vector<CounterSum> sums;
  std::vector<KernelGroup> groups;
  // By task and CPU.
  std::map<std::pair<pid_t, int>, OnCpuClock> clocks;
  // Leaders that only the hardware needs, and the counters of events that failed elsewhere.
  std::vector<Counter> idle;
  // Never enabled. While a task has an event that is not inherited, the kernel does not swap its
  // counters with a child's, which would lose the counts that the child leaves when it ends.
  std::vector<UniqueFd> guards;
  // For ReadBurst.
  std::uint64_t checked_in = 0;
  // By CLOCK_MONOTONIC_RAW; zero unless there are uncore counters.
  std::uint64_t last_read_ns = 0;

  enum class Which { all, uncore };
  // Updates each sum's totals and increases. Only the first call allocates.
  void read(Which which = Which::all);
  // Starts or stops all that follows a task. After a failure, those sums stay unavailable.
  void set_enabled(bool enabled);
  // Closes counters early. Their sums keep what they have counted.
  void close_where(const std::function<bool(const Counter&)>& wanted);
  // Closes the CPU's own counters, except for uncore ones, and removes their sums.
  void forget_cpu(int cpu);
};

// The sum's increase: as one observation, or as one for each CPU.
Observation merged_observation(const CounterSum& sum);
void add_observations_by_cpu(const CounterSum& sum, Observations& observations);

}  // namespace pm
