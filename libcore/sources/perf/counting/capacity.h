// How many events a PMU can count at once.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sources/machine.h"
#include "sources/perf/event_detail.h"

namespace pm {

// Events compete for counters if they have the same bank: "core", or an uncore PMU's base name. It
// is only a key to group them by. Empty if the event needs no counter.
std::string counter_bank(const Event& event);
bool needs_core_counter(const Event& event);
bool is_pinned(const Event& event);

// Goes by the CPU's file, except that a real core PMU is asked for its number of counters: a
// hypervisor may pass on fewer, and a core without SMT may have more.
class CounterCapacity {
 public:
  explicit CounterCapacity(Machine& machine) : machine_{machine} {}

  // Whether every PMU has a counter for each of its events, and one for the NMI watchdog.
  bool fits(const std::vector<const Event*>& events);
  // The general and fixed counters of the core that has fewest; zero if none can be opened.
  int core_counters();

 private:
  struct Counters {
    int general = 0;
    std::vector<std::string> fixed;
    bool watchdog = false;
    // The CPU file's restrictions by event code, for events that are spelt some other way.
    std::map<std::uint64_t, TableEvent> restricted;
  };

  const Counters& counters_of(const Pmu& pmu);
  bool fits_on(const Pmu& pmu, const std::vector<const Encoding*>& encodings);

  Machine& machine_;
  std::map<const Pmu*, Counters> counters_;
};

}  // namespace pm
