// Polls a probe on a thread of its own, since a driver's call can take long enough to delay
// noticing the command's end.
#pragma once

#include <condition_variable>
#include <thread>

#include "sources/gpu/backend.h"

namespace pm {

class GpuPoller {
 public:
  explicit GpuPoller(std::unique_ptr<GpuProbe> probe) : probe_{std::move(probe)} {}
  GpuPoller(const GpuPoller&) = delete;
  GpuPoller& operator=(const GpuPoller&) = delete;
  ~GpuPoller() { end_polls(); }

  [[nodiscard]] bool blocks() const { return probe_->blocks(); }
  void start();
  void end_interval();
  void stop();

 private:
  void poll_until_ended();
  void end_polls();
  void sample(GpuProbe::Moment moment);

  std::unique_ptr<GpuProbe> probe_;
  std::optional<Problem> failure_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace pm
