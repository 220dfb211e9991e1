#include "sources/perf/counter_set.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <numeric>

#include "os/immortal.h"
#include "sources/perf/counter.h"

namespace pm {
namespace {

void read_totals(Family& family, const std::vector<KernelGroup>& groups) {
  family.totals.clear();
  for (const Counter& counter : family.counters) {
    std::optional<Reading> reading;
    if (!counter.group) {
      reading = read_counter(counter.fd.get());
    } else if (const KernelGroup& group = groups[*counter.group]; group.readable) {
      reading = {group.words[group_head_words + counter.member], group.words[1], group.words[2]};
    }
    if (!reading) return family.totals.clear();
    family.totals.push_back(*reading);
  }
}

}  // namespace

void CounterSet::read() {
  // The wanted time is read first: read later, it would outrun the counters.
  for (auto& [site, clock] : clocks) clock.reading = read_counter(clock.fd.get());
  for (KernelGroup& group : groups) {
    group.words.resize(group_head_words + group.members);
    group.readable = read_group(group.leader, group.words);
  }

  for (Family& family : families) {
    read_totals(family, groups);
    auto& present_ns = family.present_ns;
    present_ns.clear();
    for (const PresenceClock* clock : family.presence_clocks) {
      if (!clock->reading) family.totals.clear();
      present_ns.push_back(clock->reading.value_or(Reading{}).running_ns);
    }
    family.increases.clear();
    if (family.totals.empty()) continue;
    const std::uint64_t wanted_ns =
        family.wanted_by_clocks
            ? std::accumulate(present_ns.begin(), present_ns.end(), std::uint64_t{0})
            : std::ranges::min(family.totals, {}, &Reading::enabled_ns).enabled_ns;
    if (present_ns.size() != family.totals.size()) present_ns.clear();
    family.increases =
        family.share.advance(family.totals, family.can_lose_time ? wanted_ns : 0, present_ns);
  }
}

void CounterSet::control(unsigned long request) const {
  for (const Family& family : families) {
    if (family.task < 0) continue;
    for (const Counter& counter : family.counters) ::ioctl(counter.fd.get(), request, 0);
  }
  for (const auto& clock : clocks) ::ioctl(clock.second.fd.get(), request, 0);
  for (const UniqueFd& leader : idle) ::ioctl(leader.get(), request, 0);
}

Sample merged_sample(const Family& family) {
  static const Problem& unreadable = immortal(
      Problem{"the kernel took the counter away, as it does when a pinned event finds no room",
              "pin fewer events with :D"});
  Sample sample{.event = family.event, .problem = family.increases.empty() ? &unreadable : nullptr};
  for (const Reading& increase : family.increases) sample.reading += increase;
  if (family.task >= 0) return sample;
  sample.place.cpu = family.counters[0].cpu;
  if (!family.totals.empty()) sample.level = static_cast<double>(family.totals[0].count);
  return sample;
}

void add_samples_by_cpu(const Family& family, Samples& samples) {
  const Sample all = merged_sample(family);
  if (family.task < 0 || all.problem != nullptr) return samples.push_back(all);
  for (std::size_t i = 0; i < family.increases.size(); ++i) {
    samples.push_back({family.event, {family.counters[i].cpu}, family.increases[i]});
  }
}

}  // namespace pm
