// Waits for a measurement's end, passing signals on to its command.
#pragma once

#include <functional>
#include <optional>

#include "process/child.h"
#include "process/group_signal_detector.h"
#include "process/process.h"
#include "process/signals.h"

namespace pm {

class Supervisor {
 public:
  // Either pointer may be null. The child has just been released.
  Supervisor(SignalQueue& signals, Child* child, const ProcessWatch* process);

  // While waiting, calls `handler` whenever the descriptor is readable.
  void also_watch(int fd, std::function<void()> handler) {
    extra_fd_ = fd;
    extra_handler_ = std::move(handler);
  }
  // Returns at the deadline, or before it once the measurement is over.
  void wait_until(Instant deadline);
  // With a command, it is over when that ends. Else it is when the process ends, or at a signal.
  [[nodiscard]] bool over() const { return over_; }
  [[nodiscard]] bool interrupted() const { return interrupted_; }

  // Asks the command to end; without one, the measurement is over at once. False if some of its
  // processes could not be asked.
  bool end_early();

 private:
  void reap();
  void handle(const ReceivedSignal& signal);
  [[nodiscard]] bool reached_command(const ReceivedSignal& signal);

  SignalQueue& signals_;
  Child* child_;
  const ProcessWatch* process_;
  std::optional<GroupSignalDetector> detector_;
  Instant detector_due_ = Instant::max();
  int extra_fd_ = -1;
  std::function<void()> extra_handler_;
  bool over_ = false;
  bool interrupted_ = false;
};

}  // namespace pm
