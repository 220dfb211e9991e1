// Adds an event's observations up over places and time.
#pragma once

#include "model/value.h"
#include "sources/source.h"

namespace pm {

// Each observation is scaled before it is added, so parts and intervals add up to their total
// exactly. Time in which a counter never ran is made up for only in value().
class Tally {
 public:
  // Adds another place, for the same period. `as_part` is false if this tally is the total.
  void add(const Observation& observation, bool as_part);
  // Adds a later period of the same place.
  void append(const Tally& later, Aggregate aggregate, Duration length);
  // For a count that is sure to belong to no more than this share of its time.
  void limit_coverage(double coverage) { coverage_limit_ = std::min(coverage_limit_, coverage); }

  [[nodiscard]] Value value(const Event& event) const;

  [[nodiscard]] bool has_problem() const { return problem_ != nullptr; }
  [[nodiscard]] std::uint64_t enabled_ns() const { return sum_.enabled_ns; }

 private:
  // Whether it has more than places that were offline.
  bool observed_ = false;
  Reading sum_;
  // The enabled time of observations that did not run at all.
  std::uint64_t missed_ns_ = 0;
  double coverage_limit_ = 1;
  Number level_ = 0;
  Number amount_ = 0;
  Duration length_{};
  std::shared_ptr<const Problem> problem_;
  std::shared_ptr<const Problem> why_missed_;
};

// Whether it is unavailable only because others had the counters.
bool got_no_turn(const Value& value);

// An empty tally stands for no observation, so the first one makes it.
inline Tally& present(std::optional<Tally>& tally) { return tally ? *tally : tally.emplace(); }

}  // namespace pm
