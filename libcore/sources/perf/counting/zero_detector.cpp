#include "sources/perf/counting/zero_detector.h"

#include "base/immortal.h"
#include "sources/perf/event_detail.h"
#include "sources/perf/hypervisor.h"

namespace pm {

bool ZeroDetector::in_virtual_machine() {
  if (!in_virtual_machine_) in_virtual_machine_ = find_hypervisor(root_).has_value();
  return *in_virtual_machine_;
}

void ZeroDetector::watch(std::size_t event) {
  if (perf_detail(events_[event]).encodings[0].role() == PmuRole::core) still_zero_[event] = false;
  if (events_[event].unit == "J") idle_energy_ns_[event] = 0;
}

// The kernel offers some domains by the CPU's model, although the board does not measure them.
void ZeroDetector::observe_energy(std::span<Observation> observations) {
  // RAPL advances about once a millisecond.
  constexpr std::uint64_t longest_pause_ns = 10'000'000;
  static const Problem& idle =
      immortal(Problem{"the energy counter stays at zero, so this machine does not measure that "
                       "domain, or has it switched off"});
  // Regions and short intervals cut the time into stretches, which add up.
  const auto before_ns = idle_energy_ns_;
  for (const Observation& observation : observations) {
    const auto entry = idle_energy_ns_.find(observation.event);
    if (entry == idle_energy_ns_.end()) continue;
    entry->second =
        std::max(entry->second, before_ns.at(entry->first) + observation.reading.running_ns);
    if (observation.reading.count > 0) idle_energy_ns_.erase(entry);
  }
  for (Observation& observation : observations) {
    const auto entry = idle_energy_ns_.find(observation.event);
    if (entry != idle_energy_ns_.end() && entry->second >= longest_pause_ns)
      observation = {.event = observation.event, .place = observation.place, .problem = &idle};
  }
}

void ZeroDetector::observe(std::span<Observation> observations) {
  if (!idle_energy_ns_.empty()) observe_energy(observations);
  for (const Observation& observation : observations) {
    const auto entry = still_zero_.find(observation.event);
    if (entry == still_zero_.end()) continue;
    if (observation.reading.count > 0) {
      events_[observation.event].may_be_filtered = false;
      still_zero_.erase(entry);
    } else if (observation.reading.running_ns > 0) {
      entry->second = true;
    }
  }
  for (const auto& [event, has_run] : still_zero_)
    events_[event].may_be_filtered = has_run && in_virtual_machine();
}

const Problem* ZeroDetector::problem_of(std::size_t event) const {
  static const Problem& dead = immortal(Problem{
      "the counter stayed at zero while the command ran, so the PMU does not work for this event",
      "in a virtual machine, check that the host passes the PMU through, and filters no events"});
  const auto entry = still_zero_.find(event);
  const bool stayed_zero = entry != still_zero_.end() && entry->second;
  return stayed_zero && has_whole_command_ && perf_detail(events_[event]).never_zero ? &dead
                                                                                     : nullptr;
}

}  // namespace pm
