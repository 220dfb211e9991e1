#include "sources/perf/threads/traced_threads.h"

#include <algorithm>
#include <utility>

#include "os/descriptors.h"
#include "process/process.h"

namespace pm {

void TracedThreads::follow(Plan plan) {
  plan_ = std::move(plan);
  pid_uses_.add(target_.pid);
  const Following from_exec{Trigger::at_exec, Descendants::left_out};
  live_.emplace(target_.pid,
                Followed{{target_.pid, target_.pid},
                         open_plan(plan_, events_, target_, {target_.pid}, from_exec, pmus_)});
  // An event that failed may now be given to another source.
  for (PlannedGroup& group : plan_.groups) {
    std::erase_if(group.counters, [this](const PlannedCounter& counter) {
      return counter.event && events_[*counter.event].problem;
    });
  }
}

void TracedThreads::born(pid_t thread) {
  const Following from_now{Trigger::at_once, Descendants::left_out};
  // Without a counter to open, the thread need not be held any longer.
  if (std::ranges::all_of(plan_.groups,
                          [](const PlannedGroup& group) { return group.counters.empty(); }))
    return;
  Thread identity{thread, task_ids_of(thread).process, thread_name(thread, thread)};
  if (const auto first = live_.find(identity.pid); first != live_.end()) {
    identity.generation = first->second.thread.generation;
  } else if (target_.split == Dimension::process) {
    identity.generation = pid_uses_.add(thread);
  }
  const auto spare = reserve_descriptors(2);
  live_.emplace(thread,
                Followed{identity, open_plan(plan_, events_, target_, {thread}, from_now, pmus_)});
}

void TracedThreads::ended(pid_t thread) {
  const auto [first, last] = live_.equal_range(thread);
  for (auto entry = first; entry != last; ++entry) read_thread(entry->second, final_observations_);
  live_.erase(first, last);
}

void TracedThreads::read_thread(Followed& followed, Observations& observations) {
  // A thread that called exec has left its id behind, and keeps its last name.
  if (auto name = thread_name(followed.thread.pid, followed.thread.id); !name.empty())
    followed.thread.name = std::move(name);
  followed.counters.read();
  for (const CounterSum& sum : followed.counters.sums) {
    observations.push_back(merged_observation(sum));
    observations.back().place.thread = followed.thread;
  }
}

void TracedThreads::restart() {
  final_observations_.clear();
  for (auto& entry : live_) entry.second.counters.read();
}

void TracedThreads::read(Observations& observations) {
  std::ranges::move(std::exchange(final_observations_, {}), std::back_inserter(observations));
  for (auto& entry : live_) read_thread(entry.second, observations);
}

}  // namespace pm
