#include "sources/perf/counter_set.h"

#include <sys/ioctl.h>

#include <algorithm>

#include "sources/perf/counter.h"

namespace pm {
namespace {

using GroupReadings = std::vector<std::vector<Reading>>;

std::optional<std::uint64_t> time_present(const Family& family) {
  std::uint64_t present_ns = 0;
  for (const UniqueFd& clock : family.presence_clocks) {
    const auto reading = read_counter(clock.get());
    if (!reading) return std::nullopt;
    present_ns += reading->running_ns;
  }
  return present_ns;
}

std::vector<Reading> family_totals(const Family& family, const GroupReadings& groups) {
  std::vector<Reading> totals;
  for (const Counter& counter : family.counters) {
    if (counter.group && groups[*counter.group].empty()) return {};
    const auto reading =
        counter.group ? groups[*counter.group][counter.member] : read_counter(counter.fd.get());
    if (!reading) return {};
    totals.push_back(*reading);
  }
  return totals;
}

}  // namespace

void CounterSet::read() {
  // The wanted time is read first: read later, it would outrun the counters.
  std::vector<std::optional<std::uint64_t>> present_ns;
  std::ranges::transform(families, std::back_inserter(present_ns), time_present);
  GroupReadings readings;
  for (const KernelGroup& group : groups)
    readings.push_back(read_group(group.leader, group.members));

  for (std::size_t i = 0; i < families.size(); ++i) {
    Family& family = families[i];
    family.totals = present_ns[i] ? family_totals(family, readings) : std::vector<Reading>{};
    family.increases.clear();
    if (family.totals.empty()) continue;
    const std::uint64_t wanted_ns =
        family.presence_clocks.empty()
            ? std::ranges::min(family.totals, {}, &Reading::enabled_ns).enabled_ns
            : *present_ns[i];
    family.increases = family.share.advance(family.totals, family.can_multiplex ? wanted_ns : 0);
  }
}

void CounterSet::control(unsigned long request) const {
  for (const Family& family : families) {
    if (family.task < 0) continue;
    for (const Counter& counter : family.counters) ::ioctl(counter.fd.get(), request, 0);
    for (const UniqueFd& clock : family.presence_clocks) ::ioctl(clock.get(), request, 0);
  }
  for (const UniqueFd& leader : idle) ::ioctl(leader.get(), request, 0);
}

Sample merged_sample(const Family& family) {
  static const Problem unreadable{
      "the kernel took the counter away, as it does when a pinned event finds no room",
      "pin fewer events with :D"};
  Sample sample{.event = family.event, .problem = family.increases.empty() ? &unreadable : nullptr};
  for (const Reading& increase : family.increases) sample.reading += increase;
  if (family.task >= 0) return sample;
  sample.place.cpu = family.counters[0].cpu;
  if (!family.totals.empty()) sample.level = static_cast<double>(family.totals[0].count);
  return sample;
}

void add_samples_by_cpu(const Family& family, Samples& samples) {
  static const Problem not_here{"the counter was shared with others, and never ran on this CPU",
                                "count fewer events at a time"};
  const Sample all = merged_sample(family);
  if (family.task < 0 || all.problem != nullptr) return samples.push_back(all);
  for (std::size_t i = 0; i < family.increases.size(); ++i) {
    // With time lost, a counter that did not run cannot say that the task was never on its CPU.
    const bool unknown =
        family.increases[i].enabled_ns == 0 && all.reading.enabled_ns > all.reading.running_ns;
    samples.push_back({.event = family.event,
                       .place = {.cpu = family.counters[i].cpu},
                       .reading = family.increases[i],
                       .problem = unknown ? &not_here : nullptr,
                       .counted_elsewhere = unknown});
  }
}

}  // namespace pm
