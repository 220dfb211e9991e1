// Where threads run, for the regions that they are in.
#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <span>

#include "os/sysroot.h"

namespace pm {

class ThreadPlaces {
 public:
  struct Sighting {
    // Those on which the threads run, or last ran. Empty if the threads are gone.
    std::set<int> sockets;
    int running = 0;
  };

  // All is on socket 0.
  ThreadPlaces() = default;
  explicit ThreadPlaces(const Sysroot& root);

  [[nodiscard]] bool has_several_sockets() const { return !sockets_.empty(); }
  [[nodiscard]] int socket_of_cpu(int cpu) const;
  [[nodiscard]] Sighting find(pid_t pid, std::span<const pid_t> threads) const;

 private:
  // By CPU. Empty if there is only one.
  std::map<int, int> sockets_;
};

}  // namespace pm
