#include "sources/perf/counting/counter_set.h"

#include <algorithm>
#include <cerrno>
#include <numeric>

#include "base/immortal.h"
#include "base/text.h"
#include "os/library_lock.h"
#include "perf_event/counter.h"
#include "perf_event/diagnosis.h"
#include "perf_event/ownership.h"

namespace pm {
namespace {

// The problem is kept for good, as observations can outlive their counters. An error of zero is
// that of a pinned counter that found no room.
const Problem* counter_failure(const char* call, int error) {
  static auto& known = immortal(std::map<std::string, Problem>{});
  const Problem problem =
      error == 0 ? Problem{"the kernel took the counter away, as it does when a pinned event finds no room",
                           "pin fewer events with :D"}
                 : Problem{fmt::format("{} its counter failed: {}", call, error_text(error))};
  const LibraryLock lock;
  return &known.try_emplace(problem.cause, problem).first->second;
}

// Null on success.
const Problem* read_totals(CounterSum& sum, const std::vector<KernelGroup>& groups) {
  sum.totals.clear();
  for (const Counter& counter : sum.counters) {
    std::optional<Reading> reading;
    if (!counter.group) {
      reading = read_counter(counter.fd.get());
    } else if (const KernelGroup& group = groups[*counter.group]; group.readable) {
      reading = {group.words[group_head_words + counter.member], group.words[1], group.words[2]};
    }
    if (!reading)
      return counter_failure("reading", counter.group ? groups[*counter.group].error : errno);
    sum.totals.push_back(*reading);
  }
  return nullptr;
}

// Inside a program, which may have closed some descriptors. All are then let go.
void drop_if_lost(CounterSet& set) {
  const auto has_lost_counter = [](const CounterSum& sum) {
    return std::ranges::any_of(sum.counters, &UniqueFd::is_lost, &Counter::fd);
  };
  if (std::ranges::none_of(set.sums, has_lost_counter) &&
      std::ranges::none_of(set.idle, &UniqueFd::is_lost) &&
      std::ranges::none_of(set.clocks, [](const auto& clock) { return clock.second.fd.is_lost(); }))
    return;
  static const Problem& closed = immortal(thread_counter_problem(EBADF));
  for (CounterSum& sum : set.sums) {
    sum.lasting_problem = &closed;
    sum.clocks.clear();
    for (Counter& counter : sum.counters) counter.fd.reset();
  }
  set.groups.clear();
  set.clocks.clear();
  set.idle.clear();
}

}  // namespace

void CounterSet::read() {
  const ReadBurst burst;
  if (burst.needs_check(checked_in)) drop_if_lost(*this);
  // The clocks come first. Read later, they would show time that the counters seem to have lost.
  for (auto& [site, clock] : clocks) {
    clock.reading = read_counter(clock.fd.get());
    clock.error = errno;
  }
  for (KernelGroup& group : groups) {
    group.words.resize(group_head_words + group.members);
    group.readable = read_group(group.leader, group.words);
    group.error = errno;
  }

  for (CounterSum& sum : sums) {
    // After a read that failed, the next increase is that of both stretches.
    const Problem* earlier = sum.totals.empty() ? sum.problem : nullptr;
    sum.problem = sum.lasting_problem != nullptr ? sum.lasting_problem : read_totals(sum, groups);
    auto& on_cpu_ns = sum.on_cpu_ns;
    on_cpu_ns.clear();
    for (const OnCpuClock* clock : sum.clocks) {
      if (!clock->reading) sum.problem = counter_failure("reading", clock->error);
      on_cpu_ns.push_back(clock->reading.value_or(Reading{}).running_ns);
    }
    sum.increases.clear();
    if (sum.problem != nullptr) {
      sum.totals.clear();
      continue;
    }
    sum.problem = earlier;
    const std::uint64_t wanted_ns =
        sum.wanted_by_clocks ? std::accumulate(on_cpu_ns.begin(), on_cpu_ns.end(), std::uint64_t{0})
                             : std::ranges::min(sum.totals, {}, &Reading::enabled_ns).enabled_ns;
    if (on_cpu_ns.size() != sum.totals.size()) on_cpu_ns.clear();
    sum.increases = sum.share.advance(sum.totals, sum.can_lose_time ? wanted_ns : 0, on_cpu_ns);
  }
}

void CounterSet::set_enabled(bool enabled) {
  // A member counts only while its leader does, so one failure is that of all.
  const Problem* problem = nullptr;
  const auto set = [&](const UniqueFd& fd) {
    if (!fd) return;
    if (const int error = enabled ? enable_counter(fd.get()) : disable_counter(fd.get());
        error != 0)
      problem = counter_failure("starting or stopping", error);
  };
  for (const CounterSum& sum : sums) {
    if (sum.task < 0) continue;
    for (const Counter& counter : sum.counters) set(counter.fd);
  }
  for (const auto& clock : clocks) set(clock.second.fd);
  for (const UniqueFd& leader : idle) set(leader);
  for (CounterSum& sum : sums) {
    if (sum.task >= 0 && problem != nullptr) sum.lasting_problem = problem;
  }
}

Observation merged_observation(const CounterSum& sum) {
  Observation observation{.event = sum.event, .problem = sum.problem};
  if (sum.task < 0) observation.place.cpu = sum.counters[0].cpu;
  if (sum.problem != nullptr) return observation;
  for (const Reading& increase : sum.increases) observation.reading += increase;
  if (sum.task < 0 && !sum.totals.empty())
    observation.level = static_cast<double>(sum.totals[0].count);
  return observation;
}

void add_observations_by_cpu(const CounterSum& sum, Observations& observations) {
  const Observation all = merged_observation(sum);
  if (sum.task < 0) return observations.push_back(all);
  if (all.problem != nullptr) {
    for (const Counter& counter : sum.counters)
      observations.push_back({.event = sum.event, .place = {counter.cpu}, .problem = all.problem});
    return;
  }
  for (std::size_t i = 0; i < sum.increases.size(); ++i) {
    observations.push_back({sum.event, {sum.counters[i].cpu}, sum.increases[i]});
  }
}

}  // namespace pm
