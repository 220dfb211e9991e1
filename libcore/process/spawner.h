// A small, idle process that starts commands as children of this one.
//
// To fork this process for each of many short runs costs more than such a run: its page tables are
// copied, and then each page that it writes. To share its memory, as vfork() does, would make its
// size the command's peak memory. So a command shares the spawner's memory until its exec.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <memory_resource>

#include "os/mapping.h"

namespace pm {

class Spawner {
 public:
  // Call it while this process has one thread, and is still small. Throws Error.
  Spawner();
  Spawner(const Spawner&) = delete;
  Spawner& operator=(const Spawner&) = delete;
  ~Spawner();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // The only memory in which a new process sees what this one wrote. Each call empties it.
  std::pmr::memory_resource& fresh_memory();

  // As clone(). The process has this one's descriptors, and all signals blocked. It must exec or
  // end before the next call, and raises no SIGCHLD before its exec.
  pid_t spawn(int (*entry)(void*), void* argument);

 private:
  struct Mailbox {
    // 1 from a request until its answer.
    std::atomic<std::uint32_t> is_asked;
    int (*entry)(void*);
    void* argument;
    pid_t pid;
    int error;
  };
  [[nodiscard]] Mailbox& mailbox() const { return *static_cast<Mailbox*>(shared_.data()); }
  [[noreturn]] void serve(pid_t parent) const;

  Mapping shared_;
  std::pmr::monotonic_buffer_resource memory_;
  pid_t pid_ = -1;
};

}  // namespace pm
