// The counters that together cover one event for one task, or for one CPU.
#pragma once

#include <sys/types.h>

#include <span>
#include <vector>

#include "os/unique_fd.h"
#include "sources/reading.h"

namespace pm {

// A task's per-CPU counters, and its per-PMU counters on a hybrid CPU, each stop while it runs
// elsewhere. Only the time in which none of them ran is lost to multiplexing.
class TimeShare {
 public:
  // Lost time below this share of all time is put down to counters being read or started in turn.
  explicit TimeShare(double tolerance) : tolerance_{tolerance} {}
  TimeShare() = default;

  // Takes each counter's readings since it was opened, and the time for which the task was to be
  // counted. Gives their increases, each enabled for its running time plus its part of the loss.
  // If none ran, the first is enabled for all of the loss.
  std::vector<Reading> advance(std::span<const Reading> totals, std::uint64_t wanted_ns);

  [[nodiscard]] std::uint64_t lost_ns() const { return lost_ns_; }

 private:
  double tolerance_ = 0;
  std::vector<Reading> last_;
  std::uint64_t lost_ns_ = 0;
};

struct Counter {
  UniqueFd fd;
  int cpu = -1;
};

struct Family {
  std::size_t event = 0;
  // -1 unless it follows a task, with that task's future threads and children.
  pid_t task = -1;
  bool can_multiplex = false;
  std::vector<Counter> counters;
  // For an event that only some kinds of core have: the task's time on each of those CPUs.
  std::vector<UniqueFd> presence_clocks;
  TimeShare share;
  // At the previous read, in the order of `counters`.
  std::vector<Reading> totals;
};

// Each counter's increase since the previous read; empty if one cannot be read.
std::vector<Reading> read_family(Family& family);

}  // namespace pm
