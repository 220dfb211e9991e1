// Splits inherited counters by thread, from the records that the kernel writes as threads end.
#pragma once

#include <vector>

#include "perf_event/ring.h"
#include "sources/perf/counting/counter_set.h"
#include "sources/perf/threads/thread_table.h"

namespace pm {

// Found by trying, on any online CPU: Linux 6.1 and 6.12 are among those that drop these records.
// Nothing if perf_event_open is denied.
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
  // Forgets the threads that have ended so far.
  void start();

  // Call these around each read of the counters, and then ask whose each root's increase is.
  void before_read();
  void after_read();
  Thread owner_of_increase(pid_t root);

  // From the families' totals at the last read.
  void split_totals(Observations& whole, Notes& notes);

 private:
  // A ring, and the events that write to it. The first of them owns it.
  struct Channel {
    std::vector<int> events;
    Ring ring;
    std::size_t family = 0;
  };
  // What one thread left on all counters of a family.
  struct Ending {
    Reading sum;
    std::size_t records = 0;
  };

  void open_trackers(const Target& target, const std::vector<pid_t>& roots);
  void open_count_channels();
  void map_rings(std::size_t cpus);
  void settle();
  void note_change(std::uint32_t type, std::string_view record);
  void note_counts(const Channel& channel, std::string_view record);
  [[nodiscard]] bool knows_all_threads() const;
  [[nodiscard]] LineageCounts counts_of(std::size_t index) const;

  const std::vector<Family>& families_;
  bool recorded_;
  bool forgets_;
  std::vector<UniqueFd> trackers_;
  std::vector<Channel> change_channels_;
  std::vector<Channel> count_channels_;
  bool tracks_all_ = true;

  ThreadTable thread_table_;
  std::vector<ThreadChange> pending_;
  std::uint64_t newest_change_ns_ = 0;
  std::vector<std::map<pid_t, Ending>> endings_by_family_;
  std::set<pid_t> ended_before_start_;
  std::vector<pid_t> ended_before_read_;
  std::size_t reads_ = 0;
  // The roots that have had an increase of several threads.
  std::set<pid_t> shared_roots_;
};

}  // namespace pm
