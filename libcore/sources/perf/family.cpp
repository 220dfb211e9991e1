#include "sources/perf/family.h"

#include <algorithm>

#include "sources/perf/counter.h"

namespace pm {

std::vector<Reading> TimeShare::advance(std::span<const Reading> totals, std::uint64_t wanted_ns) {
  last_.resize(totals.size());
  std::vector<Reading> increases;
  std::uint64_t running_ns = 0;
  std::uint64_t ran_ns = 0;
  for (std::size_t i = 0; i < totals.size(); ++i) {
    increases.push_back(totals[i] - last_[i]);
    last_[i] = totals[i];
    running_ns += totals[i].running_ns;
    ran_ns += increases.back().running_ns;
  }

  std::uint64_t loss_ns = excess(excess(wanted_ns, running_ns), lost_ns_);
  if (static_cast<double>(lost_ns_ + loss_ns) <= tolerance_ * static_cast<double>(wanted_ns)) {
    loss_ns = 0;
  }
  lost_ns_ += loss_ns;
  for (Reading& increase : increases) {
    // Each takes its part of what is left, so that the parts add up whatever the rounding.
    const std::uint64_t part =
        ran_ns == 0 ? loss_ns : rescale(loss_ns, increase.running_ns, ran_ns);
    increase.enabled_ns = increase.running_ns + part;
    loss_ns -= part;
    ran_ns -= increase.running_ns;
  }
  return increases;
}

std::vector<Reading> read_family(Family& family) {
  // The wanted time is read first: read later, it would outrun the counters.
  std::uint64_t present_ns = 0;
  for (const UniqueFd& clock : family.presence_clocks) {
    const auto reading = read_counter(clock.get());
    if (!reading) return {};
    present_ns += reading->running_ns;
  }
  family.totals.clear();
  for (const Counter& counter : family.counters) {
    const auto reading = read_counter(counter.fd.get());
    if (!reading) return {};
    family.totals.push_back(*reading);
  }
  const std::uint64_t enabled_ns =
      std::ranges::min(family.totals, {}, &Reading::enabled_ns).enabled_ns;
  const std::uint64_t wanted_ns = family.presence_clocks.empty() ? enabled_ns : present_ns;
  return family.share.advance(family.totals, family.can_multiplex ? wanted_ns : 0);
}

}  // namespace pm
