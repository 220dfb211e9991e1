// Notices CPUs that go offline or come online, from the kernel's uevents and from sysfs.
#pragma once

#include <set>

#include "base/problem.h"
#include "os/cpu_list.h"
#include "os/unique_fd.h"

namespace pm {

class CpuWatch {
 public:
  // Unless it `listens` for uevents, it learns of no departure, and only of awaited arrivals.
  CpuWatch(Sysroot root, bool listens);

  [[nodiscard]] const CpuList& offline_at_start() const { return offline_at_start_; }
  // Readable when there are uevents. Negative if it does not listen.
  [[nodiscard]] int fd() const { return uevents_.get(); }

  // Each gives the CPUs since its previous call. A departure is known only a millisecond or two
  // before the CPU is gone, so the first is given without a look at later uevents. A CPU that
  // arrived may have left again.
  std::set<int> take_departures();
  std::set<int> take_arrivals();
  // For a CPU that was found offline in some other way.
  void await(int cpu) { awaited_.insert(cpu); }
  [[nodiscard]] bool awaits(int cpu) const { return awaited_.contains(cpu); }

  // Whether it is online, and not on its way in or out.
  [[nodiscard]] bool is_up(int cpu) const;

 private:
  // Takes in one uevent. False if there was none.
  bool receive();
  // `file` is "state" for the step of hotplug that the CPU is at, or "target" for where it goes.
  [[nodiscard]] std::optional<std::int64_t> hotplug_step(int cpu, std::string_view file) const;

  Sysroot root_;
  UniqueFd uevents_;
  // The step that a CPU is at when it is fully online.
  std::optional<std::int64_t> online_step_;
  CpuList offline_at_start_;
  std::set<int> awaited_;
  std::set<int> departures_;
  std::set<int> arrivals_;
};

// For a value that lacks what a CPU did after it came online.
const Problem& uncounted_arrival();

// "CPU 1,3 went offline during the measurement.", unless there are none.
void note_cpus(const std::set<int>& cpus, std::string_view what_happened, Notes& notes);

}  // namespace pm
