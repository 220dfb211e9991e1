// Tells the time that a task's counters lost to multiplexing from the time that it ran elsewhere.
#pragma once

#include <span>
#include <vector>

#include "model/reading.h"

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
  // That part goes by `on_cpu_ns`, the task's time on each counter's CPU, if it is given, and else
  // by running time. If neither says anything, the first is enabled for all of the loss.
  const std::vector<Reading>& advance(std::span<const Reading> totals, std::uint64_t wanted_ns,
                                      std::span<const std::uint64_t> on_cpu_ns = {});

  void set_tolerance(double tolerance) { tolerance_ = tolerance; }
  [[nodiscard]] std::uint64_t lost_ns() const { return lost_ns_; }

 private:
  double tolerance_ = 0;
  std::vector<Reading> last_;
  std::vector<std::uint64_t> last_on_cpu_ns_;
  std::uint64_t lost_ns_ = 0;
  // Kept, so that only the first call allocates.
  std::vector<Reading> increases_;
  std::vector<std::uint64_t> weights_;
};

}  // namespace pm
