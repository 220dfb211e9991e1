// Waits for descriptors and timers, and calls their handlers.
#pragma once

#include <poll.h>

#include <functional>
#include <vector>

#include "os/clock.h"

namespace pm {

class EventLoop {
 public:
  // Calls `handler` whenever the descriptor is readable. The handler must not block if it is not,
  // since every handler is tried when the wait itself fails.
  void watch(int fd, std::function<void()> handler);
  // Calls `handler` at `due`. It gives the time of its next call, or Instant::max() for none.
  // Gives the timer's number.
  std::size_t add_timer(Instant due, std::function<Instant()> handler);
  // A descriptor's handler may call it.
  void move_timer(std::size_t timer, Instant due) { timers_[timer].due = due; }

  // Runs the timers that are due. If there are none, it waits for a descriptor, the next timer or
  // the deadline, whichever comes first. Handlers may not add descriptors or timers.
  void run_once(Instant deadline);

 private:
  struct Timer {
    Instant due;
    std::function<Instant()> handler;
  };

  std::vector<pollfd> descriptors_;
  std::vector<std::function<void()>> handlers_;
  std::vector<Timer> timers_;
};

}  // namespace pm
