// Splits inherited counters by thread, from the records that the kernel writes as threads end.
#pragma once

#include <vector>

#include "perf_event/ring.h"
#include "sources/perf/counting/counter_set.h"
#include "sources/perf/threads/thread_table.h"

namespace pm {

// Whether the kernel writes PERF_RECORD_READ when a thread ends, which Linux 6.1 and 6.12 do not.
// It is tried on `cpu`, which must be online. Nothing if perf_event_open is denied.
std::optional<bool> kernel_records_ended_threads(int cpu);

// Until a thread ends, its inherited counters can be read only as part of their root's sum. So
// threads of one root that are alive at a read share a row.
class ThreadSplitter {
 public:
  // `counters` must outlive it, and not have started. `recorded` says that threads leave counts.
  ThreadSplitter(const Target& target, const std::vector<pid_t>& roots, const CounterSet& counters,
                 bool recorded);

  // Must be called often enough that no ring fills.
  void drain();
  // A ring keeps its counter alive, even once that is closed.
  void release_closed_counters();
  // Forgets the threads that have ended so far.
  void start();

  // Call these around each read of the counters, and then ask whose each root's increase is.
  void before_read();
  void after_read();
  Thread owner_of_increase(pid_t root);

  // From the sums' totals at the last read.
  void split_totals(Observations& whole, Notes& notes);

 private:
  // What one thread left on all counters of a sum.
  struct Ending {
    Reading own;
    std::size_t records = 0;
  };

  // Where ending threads write what they counted on one counter.
  struct CountRing {
    Ring ring;
    const Counter* counter;
    std::size_t sum;
  };

  std::vector<RingSpec> open_trackers(const Target& target, const std::vector<pid_t>& roots);
  void open_rings(const Target& target, const std::vector<pid_t>& roots);
  void drain_fully();
  void note_change(RingRecord record);
  void note_counts(std::size_t sum, RingRecord record);
  [[nodiscard]] bool knows_all_threads() const;
  [[nodiscard]] TreeCounts counts_of(std::size_t index) const;

  const std::vector<CounterSum>& sums_;
  bool recorded_;
  bool forgets_;
  // Dummy events that record the threads' births, names and ends, into a ring for each CPU.
  std::vector<UniqueFd> trackers_;
  std::vector<Ring> change_rings_;
  std::vector<CountRing> count_rings_;
  bool tracks_all_ = true;

  ThreadTable thread_table_;
  std::vector<ThreadChange> pending_;
  std::uint64_t newest_change_ns_ = 0;
  std::vector<std::map<pid_t, Ending>> endings_by_sum_;
  std::set<pid_t> ended_before_start_;
  std::vector<pid_t> ended_before_read_;
  std::size_t reads_ = 0;
  // The roots that have had an increase of several threads.
  std::set<pid_t> shared_roots_;
};

}  // namespace pm
