// Stops each thread of a command at its birth, with ptrace, and otherwise lets it be.
#pragma once

#include <sys/types.h>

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
  // Nothing if ptrace is denied. `process` has one thread, and counts as born. Blocks SIGTSTP.
  static std::optional<Tracer> seize(pid_t process, ThreadListener& listener);

  // Lets stopped threads go on, and gives one that has ended, for the caller to wait for.
  std::optional<pid_t> next_ended();

 private:
  Tracer(pid_t process, ThreadListener& listener) : listener_{&listener}, threads_{process} {}

  bool resume_next();
  void stop_after_command();

  ThreadListener* listener_;
  std::set<pid_t> threads_;
};

}  // namespace pm
