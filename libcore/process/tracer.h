// Stops each thread of a command at its birth, with ptrace, and otherwise lets it be.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <vector>

namespace pm {

class ThreadListener {
 public:
  virtual ~ThreadListener() = default;

  // Only where `creator` stops before the new thread does. born() follows.
  virtual void spawned(pid_t /*creator*/, pid_t /*thread*/) {}
  // Before it has run any of its code.
  virtual void born(pid_t thread) = 0;
  // At each stop that it would not have made without the tracer.
  virtual void held(pid_t /*thread*/) {}
  // With Tracer::Stops::birth_and_exit, while it still has its memory. SIGKILL can skip this.
  virtual void exiting(pid_t /*thread*/) {}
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

  // Lets stopped threads go on, and gives one that has ended, for the caller to wait for.
  std::optional<pid_t> next_ended();
  // The signal that has stopped the process until a SIGCONT, if one has. 0 is any process.
  [[nodiscard]] std::optional<int> stop_signal_of(pid_t process) const;
  // Call after a SIGCONT, which stopped threads report only once they get a CPU.
  void forget_stops() { suspended_.clear(); }

 private:
  Tracer(pid_t process, const ThreadListeners& listeners)
      : listeners_{&listeners}, threads_{process} {}

  bool resume_next();
  void announce_stop(pid_t thread, int status);

  const ThreadListeners* listeners_;
  std::set<pid_t> threads_;
  // The threads that job control holds, and the signal that stopped each.
  std::map<pid_t, int> suspended_;
};

}  // namespace pm
