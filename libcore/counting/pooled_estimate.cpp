#include "counting/pooled_estimate.h"

#include "counting/tally.h"

namespace pm {
namespace {

// Several turns, but short enough to follow a program's phases.
constexpr double pooled_running_ns = 50e6;

}  // namespace

Value PooledEstimate::share_of(const Value& period, std::uint64_t enabled_ns) {
  if (enabled_ns == 0 || (!period.available() && !got_no_turn(period))) return period;
  const double coverage = period.available() ? period.coverage : 0;
  const double seen = static_cast<double>(period.number) * coverage;
  const double running_ns = static_cast<double>(enabled_ns) * coverage;
  // A full pool lasts until the event runs again. A new one would have no rate for the gap before.
  if (running_ns > 0 && running_ns_ >= pooled_running_ns) *this = {};
  seen_ += seen;
  running_ns_ += running_ns;
  enabled_ns_ += static_cast<double>(enabled_ns);
  if (running_ns_ == 0) return {Status::estimated, 0, 0};

  Value share = period;
  if (running_ns_ < enabled_ns_) {
    share = {Status::estimated, std::max(seen, seen_ * enabled_ns_ / running_ns_ - given_),
             running_ns_ / enabled_ns_};
  }
  given_ += static_cast<double>(share.number);
  if (running_ns >= pooled_running_ns) *this = {};
  return share;
}

}  // namespace pm
