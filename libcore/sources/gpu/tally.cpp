#include "sources/gpu/tally.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "model/wording.h"

namespace pm {

void GpuTally::serve(Duration window, Duration shortest) {
  served_ = true;
  lacks_ = false;
  refusal_.reset();
  window_ = window;
  shortest_ = shortest;
}

void GpuTally::refuse(const Error& error) {
  served_ = false;
  lacks_ = dynamic_cast<const GpuLacks*>(&error) != nullptr;
  refusal_ = problem_from(error);
}

void GpuTally::restart() {
  const std::scoped_lock lock{mutex_};
  interval_ = whole_ = {};
}

void GpuTally::add_to(Gathered& gathered, long double value, Duration covered) const {
  long double& number = gathered.value.number;
  gathered.value.covered += covered;
  if (!std::exchange(gathered.any, true) || metric_.over_time == Aggregate::last) {
    number = value;
  } else if (metric_.over_time == Aggregate::sum) {
    number += value;
  } else if (metric_.over_time == Aggregate::max) {
    number = std::max(number, value);
  } else if (covered > Duration{}) {
    number += (value - number) * covered.count() / gathered.value.covered.count();
  }
}

void GpuTally::add(long double value, Duration covered, Span span) {
  const std::scoped_lock lock{mutex_};
  if (span != Span::whole) add_to(interval_, value, covered);
  if (span != Span::interval) add_to(whole_, value, covered);
}

void GpuTally::miss(Duration length, const GpuAsleep* cause) {
  const std::scoped_lock lock{mutex_};
  if (cause != nullptr) interval_.sleep = whole_.sleep = problem_from(*cause);
  interval_.value.missed += length;
  whole_.value.missed += length;
}

void GpuTally::fail(const Problem& problem, Span span) {
  const std::scoped_lock lock{mutex_};
  if (span != Span::whole && !interval_.value.problem) interval_.value.problem = problem;
  if (span != Span::interval && !whole_.value.problem) whole_.value.problem = problem;
}

GpuValue GpuTally::value_of(const Gathered& gathered, Duration length) const {
  if (refusal_) return {.problem = refusal_, .lacking = lacks_};
  if (gathered.value.problem || (gathered.any && length >= shortest_)) return gathered.value;
  if (gathered.sleep && !gathered.any)
    return {.problem = gathered.sleep, .lacking = true, .slept = true};
  if (why_no_values_) return {.problem = why_no_values_, .lacking = true};
  if (window_ == Duration{} || length > 2 * window_)
    return {.problem = Problem{"the device gave no sample in this time", "measure for longer"}};
  return {.problem = Problem{
              fmt::format("{} of {:g} ms", wording::no_window, to_seconds(window_) * 1e3),
              "measure a longer run, or use a longer interval", ProblemCode::needs_more_time}};
}

GpuValue GpuTally::take_interval(Duration length) {
  const std::scoped_lock lock{mutex_};
  return value_of(std::exchange(interval_, {}), length);
}

GpuValue GpuTally::whole(Duration length) {
  const std::scoped_lock lock{mutex_};
  return value_of(whole_, length);
}

}  // namespace pm
