// Asks the kernel whether events fit a PMU's counters together, by opening them as a group.
#pragma once

#include <optional>
#include <span>

#include "os/unique_fd.h"
#include "perf_event/encoding.h"

namespace pm {

class GroupTrials {
 public:
  explicit GroupTrials(PmuCatalog& pmus) : pmus_{pmus} {}

  // The events are on one PMU, and the leader comes first. One that does not open even alone takes
  // no counter. Nothing if the kernel cannot be asked, as when it denies all of them.
  std::optional<bool> fits(std::span<const Encoding> group);

  // Zero if no counter of this core PMU can be opened.
  int general_counters(const Pmu& pmu);

 private:
  bool runs(int leader, const Pmu& pmu);
  perf_event_attr generic_event(std::uint64_t config, const Pmu& pmu);

  PmuCatalog& pmus_;
  // Never enabled. While no core event is open, x86 allocates buffers for every CPU at each open.
  UniqueFd keeps_buffers_;
};

}  // namespace pm
