// What the perf source keeps with each of its events.
#pragma once

#include <vector>

#include "perf_event/encoding.h"
#include "sources/event.h"

namespace pm {

// What leaving the kernel out does to an event's count.
enum class WithoutKernel {
  user_share,
  // The kernel ignores the request, or the event never happens in the kernel.
  unchanged,
  // The counter opens, and stays at zero.
  nothing,
};

// The detail of a perf Event.
struct PerfEvent {
  // One per PMU: for each kind of core, or each instance of an uncore unit. Their counts add up.
  std::vector<Encoding> encodings;
  WithoutKernel without_kernel = WithoutKernel::user_share;
  // The name asks for the kernel by a modifier, so it must not be narrowed to user space.
  bool needs_kernel = false;
  // task-clock and cpu-clock, which count nanoseconds.
  bool is_clock = false;
  // No command can leave it at zero, unless the PMU does not work.
  bool never_zero = false;
};

inline const PerfEvent& perf_detail(const Event& event) {
  return std::any_cast<const PerfEvent&>(event.detail);
}
inline PerfEvent& perf_detail(Event& event) { return std::any_cast<PerfEvent&>(event.detail); }

}  // namespace pm
