// The hardware counters that a program's threads pin for their regions. pm-stat reads them too, to
// fill the gaps that they cause in its own.
#pragma once

#include <map>

#include "os/descriptor_passing.h"
#include "runtime/regions/region_plan.h"

namespace pm {

// A thread cannot read the counters that it inherits, so for regions it pins the same events again.
// Where both do not fit, the kernel leaves the inherited ones out on that thread. Each span of
// time is then counted once, by one of the two, and the total is their sum.
class PinnedCounters {
 public:
  // The plan must outlive it.
  explicit PinnedCounters(const RegionPlan& plan) : plan_{plan}, receiver_{plan.socket_address} {}

  // Readable when receive() is due. Negative if there is no socket for threads to send their
  // counters to.
  [[nodiscard]] int fd() const { return receiver_.fd(); }
  void receive();

  // Drops all that was counted so far.
  void restart();
  // For the observations of a read that began at `begun`, and for those of the whole measurement.
  void complete_increases(Observations& observations, Instant begun);
  void complete_whole(Observations& whole) const;

 private:
  struct PinnedThread {
    pid_t thread = 0;
    // For each hardware entry of the plan.
    std::vector<UniqueFd> counters;
    std::vector<Reading> last;
  };
  using ByThread = std::map<pid_t, Reading>;
  // For one event, since the start.
  struct Account {
    std::uint64_t enabled_ns = 0;
    std::uint64_t gap_ns = 0;
    std::uint64_t pinned_ns = 0;
    ByThread unused;
    ByThread whole;
  };

  void read(PinnedThread& pinned_thread);
  bool complete(Observations& observations, std::size_t event, const Account& account,
                ByThread pinned) const;

  const RegionPlan& plan_;
  DescriptorReceiver receiver_;
  std::map<std::uint64_t, PinnedThread> pinned_threads_;
  // Those that have said that they are ending, and when.
  std::multimap<Instant, std::uint64_t> ending_;
  std::map<std::size_t, Account> accounts_;
  std::uint64_t threads_ = 0;
  std::uint64_t skew_ns_ = 0;
};

}  // namespace pm
