// Notices hardware counters that run but stay at zero, as those do that a hypervisor filters.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "perf_event/pmu.h"
#include "sources/source.h"

namespace pm {

// The kernel of a guest cannot tell: such a counter opens, runs and reads zero.
class ZeroDetector {
 public:
  // The events must outlive it.
  ZeroDetector(Events& events, const Target& target, const Sysroot& root)
      : events_{events},
        has_whole_command_{target.kind == TargetKind::command && !target.delayed},
        root_{root} {}

  // Call it for each event that was opened.
  void watch(std::size_t event);
  // Keeps each event's `may_be_filtered` up to date, and gives energy that stays at zero a problem.
  void observe(std::span<Observation> observations);
  // Null unless the event is still zero, and cannot be.
  [[nodiscard]] const Problem* problem_of(std::size_t event) const;

 private:
  bool in_virtual_machine();
  void observe_energy(std::span<Observation> observations);

  Events& events_;
  bool has_whole_command_;
  const Sysroot& root_;
  // The core events that are still zero, and whether each has run.
  std::map<std::size_t, bool> still_zero_;
  // The energy events that are still zero, and the longest that one of their counters has run.
  std::map<std::size_t, std::uint64_t> idle_energy_ns_;
  std::optional<bool> in_virtual_machine_;
};

}  // namespace pm
