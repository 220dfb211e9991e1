// The hardware counters that a program's threads open for their regions, and share with pm-stat
// because they take room from its own.
#pragma once

#include <list>
#include <map>

#include "os/unique_fd.h"
#include "sources/perf/self/plan.h"

namespace pm {

// A thread cannot read the counters that it inherits, so for regions it opens the same events
// again. Where the PMU has room for only one copy, the thread pins its own, and the inherited one
// stays off. Each moment is then counted by exactly one of the two, and the total is their sum.
// Where not even one fits, the two take turns, and the total is estimated from both.
class SharedCounters {
 public:
  // Only the entries that have an event add to the totals.
  SharedCounters(const ThreadPlan& plan, const Target& target);

  // Takes a thread's counters, one for each hardware entry of the plan, before they start.
  void adopt(Thread thread, std::vector<UniqueFd> counters);
  // For a thread whose counters may run beside pm-stat's after all. Totals are then estimated from
  // both.
  void allow_overlap() { are_disjoint_ = false; }

  // Drops all that was counted so far. It comes before the first read of pm-stat's own counters.
  void restart();
  // Each comes after a read of those, and adds to its observations.
  void complete_increases(Observations& observations);
  void complete_whole(Observations& whole) const;

 private:
  struct SharingThread {
    Thread thread;
    std::vector<UniqueFd> counters;
    std::vector<Reading> last;
  };
  // What the threads counted of one event, and have yet to add.
  struct Addition {
    std::map<pid_t, std::pair<Thread, Reading>> by_thread;
    // Their running time, less the time that pm-stat's counters have been seen to miss. Some is
    // left over from each read, as they are read later.
    std::uint64_t unmatched_ns = 0;

    void add(const Thread& thread, const Reading& increase);
    void move_to(Observations& observations, std::size_t event, bool are_disjoint);
  };

  void read(SharingThread& sharing);
  void release_ended_threads();

  std::vector<ThreadEntry> entries_;
  bool are_disjoint_;
  bool by_thread_;
  bool keeps_whole_;
  std::list<SharingThread> threads_;
  std::size_t release_at_size_ = 0;
  // By event.
  std::map<std::size_t, Addition> increases_;
  std::map<std::size_t, Addition> whole_;
};

}  // namespace pm
