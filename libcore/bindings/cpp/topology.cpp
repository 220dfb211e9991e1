// The functions of pm/topology.h that ask this machine. The others are in topology/.
#include "os/library_lock.h"
#include "os/no_cancellation.h"
#include "sources/nominal_clock.h"
#include "topology/cpu_expression.h"

namespace pm {

Topology load_topology() {
  const LibraryLock lock;
  return load_topology(Sysroot::from_environment());
}

CpuList select_cpus(std::string_view expression, CpuUse use) {
  const LibraryLock lock;
  return select_cpus(expression, Sysroot::from_environment(), use);
}

void pin_thread(std::string_view expression) {
  const LibraryLock lock;
  set_affinity(0, select_cpus(expression, Sysroot{}, CpuUse::move));
}

std::optional<double> nominal_clock_hz() {
  const NoCancellation no_cancellation;
  return nominal_clock_hz(Sysroot::from_environment());
}

}  // namespace pm
