#include "sources/perf/time_share.h"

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

}  // namespace pm
