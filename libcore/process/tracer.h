// Stops each thread of a command at its birth, with ptrace, and otherwise lets it be.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>

namespace pm {

class ThreadListener {
 public:
  virtual ~ThreadListener() = default;

  // Before it has run any of its code.
  virtual void born(pid_t thread) = 0;
  // While /proc still shows it.
  virtual void ended(pid_t thread) = 0;
};

class Tracer {
 public:
  // Nothing if ptrace is denied. `process` has one thread, and counts as born.
  static std::optional<Tracer> seize(pid_t process, ThreadListener& listener);

  // Lets stopped threads go on, and gives one that has ended, for the caller to wait for.
  std::optional<pid_t> next_ended();
  // The signal that has stopped the process until a SIGCONT, if one has. 0 is any process.
  [[nodiscard]] std::optional<int> stop_signal_of(pid_t process) const;
  // Call after a SIGCONT, which stopped threads report only once they get a CPU.
  void forget_stops() { suspended_.clear(); }

 private:
  Tracer(pid_t process, ThreadListener& listener) : listener_{&listener}, threads_{process} {}

  bool resume_next();

  ThreadListener* listener_;
  std::set<pid_t> threads_;
  // The threads that job control holds, and the signal that stopped each.
  std::map<pid_t, int> suspended_;
};

}  // namespace pm
