// What a thread asks of pm-stat and sends to it, before its first region.
#pragma once

#include "os/descriptor_passing.h"
#include "runtime/regions/region_plan.h"

namespace pm {

// A message's label. A message without descriptors is for the monitor: it asks that to listen, and
// to answer the RequestBlocks from `block` on, if that is not zero. Any other message without a
// thread is a request for ids: it carries a socket that the thread owns, by F_SETOWN_EX, and
// pm-stat answers there with an OuterIds. The rest carry the thread's counters, one for each
// hardware entry of the plan.
struct ThreadLabel {
  // The arena's.
  std::uint64_t token = 0;
  BlockId block = 0;
  std::uint32_t unused = 0;
  std::uint64_t thread = 0;
  // Zero from the first release's library, which ignores a counter's exclusive bit.
  std::uint64_t pid = 0;
};

// A thread's ids in pm-stat's PID namespace.
struct OuterIds {
  pid_t pid = 0;
  pid_t thread = 0;
};

// Of the calling thread. Nothing if it is in another namespace, and pm-stat does not answer.
std::optional<OuterIds> outer_ids(const RegionPlan& plan);

bool send_counters(const RegionPlan& plan, const ThreadBlock& thread,
                   std::span<const int> counters);

bool ask_monitor_to_listen(const RegionPlan& plan);

// A number for the calling process's; 1 if /proc does not show it.
std::uint64_t own_pid_namespace();

}  // namespace pm
