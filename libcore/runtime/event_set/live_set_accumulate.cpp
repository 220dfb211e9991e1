// Adds an event set's periods to a caller's sums.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "model/wording.h"
#include "os/no_cancellation.h"
#include "pm/error.h"
#include "runtime/event_set/live_set.h"

namespace pm {
namespace {

// A coverage of zero is that of zeroed memory, or of a period that a later one makes up for.
pm_value sum_of_periods(const pm_value& sum, const pm_value& more) {
  const double coverage = sum.status == PM_COUNTED || sum.coverage == 0 ? 1 : sum.coverage;
  return {sum.number + more.number, sum.count + more.count, std::min(coverage, more.coverage),
          nullptr, std::max(sum.status, more.status)};
}

void require_only_sums(const Selection& selection) {
  for (const Item each : selection.shown) {
    const bool adds_up = each.kind == Item::Kind::event
                             ? selection.events[each.index].aggregate == Aggregate::sum
                             : selection.metrics[each.index].role == Metric::Role::quantity ||
                                   selection.metrics[each.index].formula.text() == "time";
    if (adds_up) continue;
    throw UsageError{
        fmt::format("'{}' is a ratio or a level, which do not add up", selection.name_of(each)),
        "accumulate a set of its events, or read without resetting"};
  }
}

}  // namespace

// Zero if its counter cannot be multiplexed.
std::uint64_t LiveSet::enabled_ns(std::size_t event) const {
  if (entries_by_event_[event].empty()) return totals_.tally(event).enabled_ns();
  const ThreadEntry& entry = plan_.entries[entries_by_event_[event].front()];
  const bool takes_turns = entry.way == ThreadEntry::Way::hardware && !entry.pinned;
  return takes_turns ? increases_[entry.group_word + 1] : 0;
}

void LiveSet::estimate_period() {
  if (!std::exchange(pooling_, true)) {
    std::ranges::fill(pools_, PooledEstimate{});
    std::ranges::fill(held_back_, pm_value{});
  }
  for (std::size_t i = 0; i < event_values_.size(); ++i)
    event_values_[i] = pools_[i].share_of(event_values_[i], enabled_ns(i));
  evaluate_shown(last_values_.data());
}

void LiveSet::accumulate(pm_value* sums) {
  static const char* const no_turn =
      lasting_text({wording::no_turn, "", ProblemCode::needs_more_time});
  static const char* const no_turn_yet =
      lasting_text({wording::no_turn_yet, "", ProblemCode::needs_more_time});
  const NoCancellation no_cancellation;
  require_own_process();
  require_only_sums(selection_);
  if (state_ == State::idle)
    throw UsageError{"the event set has not been started", "start it first"};
  if (state_ == State::running) {
    // One snapshot ends this period and begins the next, so that nothing falls between them.
    take_snapshot(true);
    read_session();
    take_time();
    evaluate_events();
    estimate_period();
    rebase();
  } else if (pooling_) {
    estimate_period();
  }
  for (std::size_t i = 0; i < size_; ++i) {
    pm_value& sum = sums[i];
    const pm_value& more = last_values_[i];
    if (sum.reason == no_turn_yet) sum = {};
    if (sum.status == PM_UNAVAILABLE) continue;
    const bool has_no_rate = more.status == PM_ESTIMATED && more.coverage == 0;
    if (more.status == PM_UNAVAILABLE) {
      sum = more;
    } else if (has_no_rate && state_ == State::stopped) {
      // No later period can make up for it.
      sum = absent(no_turn);
    } else if (has_no_rate) {
      held_back_[i] = sum_of_periods(held_back_[i], more);
      sum.coverage = sum.status == PM_COUNTED ? 0 : sum.coverage;
      sum.status = PM_ESTIMATED;
      if (sum.count == 0) sum = absent(no_turn_yet);
    } else {
      sum = sum_of_periods(
          sum, pooling_ ? sum_of_periods(std::exchange(held_back_[i], {}), more) : more);
    }
  }
  if (state_ == State::stopped) reset();
}

}  // namespace pm
