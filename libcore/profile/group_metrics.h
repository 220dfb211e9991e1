// A group's metrics for a part of a profile, from the samples that each of its events has there.
#pragma once

#include <span>

#include "metrics/selection.h"
#include "profile/summary.h"

namespace pm {

// The selection's shown metrics, each as one formula over the names of events. A clock becomes
// `time`, which the samples of CPU time give.
std::vector<ProfileMetric> profile_metrics_of(const Selection& selection);

class GroupMetrics {
 public:
  // Throws UsageError if a formula is malformed, or names an event that the profile lacks.
  explicit GroupMetrics(const Profile& profile);

  // `amounts` has one for each of the group's events. A value that is mostly noise is unavailable.
  [[nodiscard]] std::vector<MetricEstimate> estimate(std::uint64_t time_amount,
                                                     std::span<const std::uint64_t> amounts) const;
  // The values for all of the profile.
  [[nodiscard]] const std::vector<Value>& overall() const { return overall_; }

 private:
  struct Bound {
    Formula formula;
    // For each operand, an index into `events_`.
    std::vector<std::size_t> operands;
  };
  [[nodiscard]] Value value_of(const Bound& metric, std::span<const double> amounts) const;

  // The group's events, and last the clock.
  std::vector<const SampledEvent*> events_;
  std::vector<Bound> metrics_;
  std::vector<Value> overall_;
};

}  // namespace pm
