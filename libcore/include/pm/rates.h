// Instructions per cycle and floating-point rates, with no event to name.
#pragma once

#include "pm/event_set.h"

#pragma GCC visibility push(default)
namespace pm {

class RateMeter {
 public:
  enum class Kind {
    ipc,
    // Whatever this CPU counts as a floating-point instruction.
    flips,
    // Floating-point operations; a fused multiply-add is two.
    flops,
  };
  enum class Coverage { thread, process };

  // Starts counting. Throws Error where the CPU's counters cannot give it.
  explicit RateMeter(Kind kind, Coverage coverage = Coverage::thread);

  // The total since the start, and the rate since the last call: per cycle for ipc, else per
  // second.
  pm_rate next();

  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
  EventSet events_;
  std::int64_t last_total_ = 0;
  double last_divisor_ = 0;
};

}  // namespace pm
#pragma GCC visibility pop
