// Stops each thread of a command at its birth, with ptrace, and otherwise lets it be.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "os/clock.h"

namespace pm {

// ERESTARTNOHAND. With this as its result, the kernel restarts a call, or gives EINTR if it runs a
// handler.
inline constexpr long restart_unless_handled = -514;

class ThreadListener {
 public:
  virtual ~ThreadListener() = default;

  // The thread stands still during these two, so they should be quick. The first comes before it
  // has run any of its code. The second needs Tracer::Stops::birth_and_exit, and comes while it
  // still has its memory; SIGKILL can skip it.
  virtual void born(pid_t thread) = 0;
  virtual void exiting(pid_t /*thread*/) {}
  // After each stop that it would not have made without the tracer. `created` is a thread that it
  // has started and that has yet to be born, or zero. It still stood at `held_at`.
  virtual void resumed(pid_t /*thread*/, pid_t /*created*/, Instant /*held_at*/) {}
  // When there is CPU time to spare, in which to make a later stop shorter.
  virtual void prepare() {}
  // While /proc still shows it.
  virtual void ended(pid_t thread) = 0;
};
using ThreadListeners = std::vector<ThreadListener*>;

class Tracer {
 public:
  enum class Stops { birth, birth_and_exit };

  // Nothing if ptrace is denied. `process` has one thread, and counts as born. `listeners` must
  // outlive the tracer.
  static std::optional<Tracer> seize(pid_t process, Stops stops, const ThreadListeners& listeners);

  [[nodiscard]] Stops stops() const { return stops_; }
  // Lets stopped threads go on, and gives one that has ended, for the caller to wait for.
  std::optional<pid_t> next_ended();
  // The signal that has stopped the process until a SIGCONT, if one has. 0 is any process.
  [[nodiscard]] std::optional<int> stop_signal_of(pid_t process) const;
  // Whether the latest stop was at a birth, or may be followed by a fork(). The kernel then looks
  // for an idle CPU for one more thread.
  [[nodiscard]] bool may_want_another_cpu() const { return may_want_another_cpu_; }
  // Call after a SIGCONT, which stopped threads report only once they get a CPU.
  void forget_stops() { suspended_.clear(); }

 private:
  Tracer(pid_t process, Stops stops, const ThreadListeners& listeners)
      : stops_{stops}, listeners_{&listeners}, threads_{process} {}

  bool resume_next();

  Stops stops_;
  const ThreadListeners* listeners_;
  std::set<pid_t> threads_;
  // The threads that job control holds, and the signal that stopped each.
  std::map<pid_t, int> suspended_;
  bool may_want_another_cpu_ = true;
  // Whether the latest task came from vfork(), which lets the child have its parent's CPU.
  bool uses_vfork_ = false;
};

}  // namespace pm
