#include "stat/regions/thread_places.h"

#include "base/text.h"
#include "os/cpu_list.h"
#include "os/files.h"
#include "process/process.h"

namespace pm {

// hwloc would make the first region wait for some milliseconds.
ThreadPlaces::ThreadPlaces(const Sysroot& root) {
  std::set<int> all;
  for (const int cpu : online_cpus(root)) {
    const auto file =
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/physical_package_id", cpu);
    all.insert(sockets_[cpu] = static_cast<int>(root.read_integer(file).value_or(0)));
  }
  if (all.size() == 1) sockets_.clear();
}

int ThreadPlaces::socket_of_cpu(int cpu) const {
  const auto found = sockets_.find(cpu);
  return found == sockets_.end() ? 0 : found->second;
}

ThreadPlaces::Sighting ThreadPlaces::find(pid_t pid, std::span<const pid_t> threads) const {
  constexpr std::size_t state_field = 3;
  constexpr std::size_t cpu_field = 39;
  Sighting sighting;
  for (const pid_t thread : threads) {
    const StatFields fields{read_file(fmt::format("/proc/{}/task/{}/stat", pid, thread))};
    if (const auto cpu = fields[cpu_field])
      sighting.sockets.insert(socket_of_cpu(static_cast<int>(*cpu)));
    sighting.running += fields[state_field] == std::uint64_t{'R'} ? 1 : 0;
  }
  return sighting;
}

}  // namespace pm
