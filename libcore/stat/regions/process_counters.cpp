#include "stat/regions/process_counters.h"

#include "base/immortal.h"
#include "process/usage.h"

namespace pm {

ProcessCounters::ProcessCounters(const RequestBlock& thread, const RegionPlan& plan, Events events,
                                 const MonitoredEvents& monitored, Catalog& catalog)
    : plan_{plan},
      monitored_{monitored},
      events_{std::move(events)},
      counters_{*plan.arena, thread.own_pid} {
  std::vector<std::size_t> selected = monitored.copied;
  selected.push_back(events_.size());
  events_.push_back(catalog.resolve("task-clock").front());
  for (const std::size_t index : selected) events_[index].fallback.clear();
  const Target target{.kind = TargetKind::process, .pid = thread.pid, .leaves_out_children = true};
  try {
    if (target.pid <= 0) throw Error{"the process could not learn its id in pm-stat's namespace"};
    Notes unused;
    session_ = std::make_unique<CountingSession>(catalog, events_, target,
                                                 CountingSession::Options{selected}, unused);
    session_->start();
  } catch (const Error& error) {
    for (const std::size_t index : selected) events_[index].problem = problem_from(error);
  }
}

WindowSums ProcessCounters::read() {
  WindowSums increase;
  if (session_) session_->read();
  for (const std::size_t index : monitored_.copied) {
    if (const auto& problem = events_[index].problem) {
      increase.tallies[index].add({.problem = &*problem}, true);
    } else {
      increase.tallies[index] = session_->latest().tally(index);
    }
  }
  if (const Event& clock = events_.back(); !clock.problem) {
    const Value seconds = session_->latest().tally(events_.size() - 1).value(clock);
    increase.process_cpu_ns = static_cast<std::uint64_t>(seconds.number * 1e9L);
  }

  counters_.update();
  for (std::size_t index = 0; index < plan_.counters.size(); ++index) {
    const ArenaCounter* counter = counters_.find(plan_.counters[index]);
    if (counter == nullptr) continue;
    Number sum = 0;
    for (const auto& entry : counter->values()) sum += entry.second;
    increase.amounts[index] = sum - std::exchange(amounts_[index], sum);
  }
  return increase;
}

WindowSums ProcessCounters::take_accounts(const RegionRequest& request) {
  static const Problem& only_by_thread = immortal(Problem{
      "the kernel keeps waits for each thread, and not for a whole process",
      "begin the region in each thread, with pm_region_begin (in Python, pm.thread_region)"});
  // Two threads' requests can overtake each other.
  const auto before = accounts_;
  std::ranges::transform(before, request.accounts, accounts_.begin(), std::ranges::max);
  WindowSums increase;
  for (const std::size_t index : monitored_.accounts) {
    const auto account = std::any_cast<Account>(events_[index].detail);
    const auto at = static_cast<std::size_t>(account);
    increase.tallies[index].add({.reading = {accounts_.at(at) - before.at(at)},
                                 .problem = wait_accounts.has(account) ? &only_by_thread : nullptr},
                                true);
  }
  return increase;
}

}  // namespace pm
