#include "counting/tally.h"

#include <cmath>

#include "base/immortal.h"
#include "model/wording.h"

namespace pm {
namespace {

// Dividing by 1e9 gives 0.3 where multiplying by 1e-9 gives 0.30000000000000004.
Number scaled(Number raw, double scale) {
  if (scale >= 1 || scale < 1e-15) return raw * scale;
  const auto divisor = static_cast<double>(static_cast<std::uint64_t>((1 + 1e-12) / scale));
  return std::abs(divisor * scale - 1) < 1e-12 ? raw / divisor : raw * scale;
}

const Value& never_ran() {
  static const Value& value = immortal(
      unavailable({wording::no_turn,
                   "count fewer events or use --exact; if the NMI watchdog holds a counter, "
                   "sudo sysctl kernel.nmi_watchdog=0",
                   ProblemCode::needs_more_time}));
  return value;
}

}  // namespace

bool got_no_turn(const Value& value) { return value.problem == never_ran().problem; }

void Tally::add(const Observation& observation, bool as_part) {
  if (observation.place_was_offline) {
    if (!why_missed_) why_missed_ = std::make_shared<const Problem>(*observation.problem);
    return;
  }
  observed_ = true;
  const Reading& reading = observation.reading;
  const bool missed = reading.running_ns == 0 && reading.enabled_ns > 0;
  if (observation.problem != nullptr && (as_part || !observation.counted_elsewhere)) {
    auto& kept = missed ? why_missed_ : problem_;
    if (!kept) kept = std::make_shared<const Problem>(*observation.problem);
  }
  const bool partial = !missed && reading.running_ns < reading.enabled_ns;
  const std::uint64_t count =
      partial ? rescale(reading.count, reading.enabled_ns, reading.running_ns) : reading.count;
  sum_ += {count, reading.enabled_ns, std::min(reading.running_ns, reading.enabled_ns)};
  if (missed) missed_ns_ += reading.enabled_ns;
  level_ += observation.level;
  amount_ += observation.amount;
}

void Tally::append(const Tally& later, Aggregate aggregate, Duration length) {
  observed_ = observed_ || later.observed_;
  sum_ += later.sum_;
  missed_ns_ += later.missed_ns_;
  amount_ += later.amount_;
  if (!problem_) problem_ = later.problem_;
  if (!why_missed_) why_missed_ = later.why_missed_;
  length_ += length;
  if (aggregate == Aggregate::last || length_ == length) {
    level_ = later.level_;
  } else if (aggregate == Aggregate::max) {
    level_ = std::max(level_, later.level_);
  } else {
    level_ += (later.level_ - level_) * to_seconds(length) / to_seconds(length_);
  }
}

Value Tally::value(const Event& event) const {
  if (problem_) return {.status = Status::unavailable, .problem = problem_};
  if ((sum_.running_ns == 0 && sum_.enabled_ns > 0) || (why_missed_ && !observed_)) {
    return why_missed_ ? Value{.status = Status::unavailable, .problem = why_missed_} : never_ran();
  }
  const std::uint64_t count =
      missed_ns_ == 0 ? sum_.count
                      : rescale(sum_.count, sum_.enabled_ns, sum_.enabled_ns - missed_ns_);
  Value value =
      counted(scaled(event.aggregate == Aggregate::sum ? count + amount_ : level_, event.scale));
  if (sum_.running_ns < sum_.enabled_ns) {
    value.status = Status::estimated;
    value.coverage = static_cast<double>(sum_.running_ns) / static_cast<double>(sum_.enabled_ns);
  }
  if (coverage_limit_ < 1) {
    value.status = Status::estimated;
    value.coverage *= coverage_limit_;
  }
  return value;
}

}  // namespace pm
