// Completes a stack that is deeper than the kernel's copy of it.
#pragma once

#include <algorithm>

#include "os/clock.h"
#include "symbols/unwinder.h"

namespace pm {

// The outer frames of one thread. They can be read from the live process, but only some time after
// a sample, when the thread may have moved on. So they count for a sample only if the read before
// it saw them too.
class OuterFrames {
 public:
  // Whether a sample with this part of a stack needs a read later than those so far.
  [[nodiscard]] bool needs_read(const UnwoundStack& stack, Instant taken) const {
    return last_read_ < taken ||
           std::ranges::count(known_, stack.frames.back(), &Known::frame) == 0;
  }
  // Takes the whole stack of a sample, with its outer frames as they are `now`.
  void observe(const UnwoundStack& whole, std::size_t copied_frames, Instant now);
  // Adds the outer frames if they fit the stack's last frame, and were there at `taken`.
  void complete(UnwoundStack& stack, Instant taken) const;

 private:
  struct Known {
    UnwoundFrame frame;
    // Keeps the frame's module alive.
    std::shared_ptr<Module> module;
  };
  // The outermost comes first.
  std::vector<Known> known_;
  // The outermost frame that the last change took away. It is only compared.
  UnwoundFrame replaced_;
  unsigned quick_changes_ = 0;
  Instant last_read_ = Instant::min();
  Instant valid_since_ = Instant::min();
  Instant last_change_ = Instant::min();
};

}  // namespace pm
