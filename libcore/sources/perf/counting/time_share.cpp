#include "sources/perf/counting/time_share.h"

#include <algorithm>
#include <numeric>

namespace pm {

const std::vector<Reading>& TimeShare::advance(std::span<const Reading> totals,
                                               std::uint64_t wanted_ns,
                                               std::span<const std::uint64_t> on_cpu_ns) {
  last_.resize(totals.size());
  increases_.clear();
  std::uint64_t running_ns = 0;

  for (std::size_t i = 0; i < totals.size(); ++i) {
    increases_.push_back(totals[i] - last_[i]);
    last_[i] = totals[i];
    running_ns += totals[i].running_ns;
  }

  std::uint64_t loss_ns = excess(excess(wanted_ns, running_ns), lost_ns_);
  if (static_cast<double>(lost_ns_ + loss_ns) <= tolerance_ * static_cast<double>(wanted_ns)) {
    loss_ns = 0;
  }
  lost_ns_ += loss_ns;

  weights_.assign(totals.size(), 0);
  last_on_cpu_ns_.resize(on_cpu_ns.size());
  for (std::size_t i = 0; i < on_cpu_ns.size(); ++i) {
    weights_[i] = excess(excess(on_cpu_ns[i], last_on_cpu_ns_[i]), increases_[i].running_ns);
    last_on_cpu_ns_[i] = on_cpu_ns[i];
  }
  if (std::ranges::max(weights_) == 0)
    std::ranges::transform(increases_, weights_.begin(), &Reading::running_ns);
  std::uint64_t weight_left = std::accumulate(weights_.begin(), weights_.end(), std::uint64_t{0});
  for (std::size_t i = 0; i < increases_.size(); ++i) {
    // Each takes its part of what is left, so that the parts add up whatever the rounding.
    const std::uint64_t part =
        weight_left == 0 ? loss_ns : rescale(loss_ns, weights_[i], weight_left);
    increases_[i].enabled_ns = increases_[i].running_ns + part;
    loss_ns -= part;
    weight_left -= weights_[i];
  }
  return increases_;
}

}  // namespace pm
