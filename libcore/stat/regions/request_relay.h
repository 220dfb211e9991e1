// Passes threads' requests on to pm-stat's event loop. A thread signals through a futex, which
// costs the program no descriptor, but which only a thread of ours can wait for.
#pragma once

#include <thread>

#include "os/descriptor_passing.h"
#include "runtime/regions/region_plan.h"

namespace pm {

class RequestRelay {
 public:
  // Each list of requests becomes a message to the receiver. Both arguments must outlive it.
  RequestRelay(const RegionPlan& plan, const DescriptorReceiver& receiver);
  RequestRelay(const RequestRelay&) = delete;
  RequestRelay& operator=(const RequestRelay&) = delete;
  ~RequestRelay();

 private:
  void relay(std::uint64_t token, const DescriptorReceiver& receiver);

  MonitorBlock& monitor_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace pm
