// A thread's line to the monitor, which reads the counters of sockets and of whole processes.
#pragma once

#include "runtime/regions/thread_messages.h"

namespace pm {

class MonitorClient {
 public:
  // For the calling thread. The plan must outlive it.
  MonitorClient(const RegionPlan& plan, std::optional<OuterIds> ids)
      : plan_{&plan}, ids_{ids.value_or(OuterIds{})} {}

  // Adds the CPU and the accounts, and waits until the monitor has read its counters. A request
  // that fails needs no report, since the monitor then has fewer calls than the region.
  void request(RegionRequest request);

 private:
  bool prepare();
  void wait_for_pm_stat(MonitorBlock& monitor);

  const RegionPlan* plan_;
  OuterIds ids_;
  RequestBlock* block_ = nullptr;
  bool is_unreachable_ = false;
};

}  // namespace pm
