// The layout of a machine, as plain data.
#pragma once

#include <vector>

#include "os/sysroot.h"

namespace pm {

struct HardwareThread {
  int cpu = 0;
  // Unique in the machine.
  int core = 0;
  int socket = 0;
  int node = 0;
  // Whether this process may run there.
  bool allowed = true;
};

struct Topology {
  // Every online CPU, by ascending number.
  std::vector<HardwareThread> threads;
};

}  // namespace pm
