// Unwinds the stacks of a process whose changes of mappings nobody reports to us.
#pragma once

#include "os/clock.h"
#include "symbols/unwinder.h"

namespace pm {

class LiveProcess {
 public:
  LiveProcess(pid_t pid, BinaryFinder& finder) : pid_{pid}, finder_{finder}, space_{pid, finder} {}

  // Reads the mappings again if those that the stack is in have changed.
  void unwind_thread(pid_t tid, const Registers& registers, StackMemory& memory,
                     UnwoundStack& stack);

  // Counts its execs, as far as unwinding has come upon them.
  [[nodiscard]] unsigned image() const { return image_; }

  // Its system calls have other numbers and registers, so it must not be stopped.
  bool is_32_bit = false;
  // LeakSanitizer attaches to its own process from a child, and fails if a thread is attached to
  // us.
  std::weak_ptr<LiveProcess> own_tracer;

 private:
  void reload(pid_t tid);

  pid_t pid_;
  BinaryFinder& finder_;
  AddressSpace space_;
  std::string program_;
  unsigned image_ = 0;
  Instant loaded_at_;
  Instant next_retry_;
};

// The address just above a stack, or zero if it is cut off.
std::uint64_t top_of(const UnwoundStack& stack);

// Gets a stopped thread's stack in as short a stop as it can. Where the stack's extent is known,
// it is only copied then, and unwound once the thread goes on.
class StackSnapshot {
 public:
  // During the stop. `top` is top_of() an earlier stack of this thread.
  void take(LiveProcess& process, pid_t tid, const Registers& registers, std::uint64_t top,
            UnwoundStack& stack);
  // After it. `stack` is then complete.
  void finish(LiveProcess& process, pid_t tid, UnwoundStack& stack);

 private:
  Registers registers_;
  // Empty if take() has unwound the stack.
  std::string_view copy_;
  std::string buffer_;
};

}  // namespace pm
