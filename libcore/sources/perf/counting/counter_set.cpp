#include "sources/perf/counting/counter_set.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <numeric>

#include "base/immortal.h"
#include "base/text.h"
#include "os/library_lock.h"
#include "perf_event/counter.h"

namespace pm {
namespace {

// Samples can outlive their counters. Zero is the error of a pinned counter that lost its place.
const Problem* counter_failure(const char* call, int error) {
  static auto& known = immortal(std::map<std::string, Problem>{});
  const Problem problem =
      error == 0 ? Problem{"the kernel took the counter away, as it does when a pinned event finds no room",
                           "pin fewer events with :D"}
                 : Problem{fmt::format("{} its counter failed: {}", call, error_text(error))};
  const LibraryLock lock;
  return &known.try_emplace(problem.cause, problem).first->second;
}

// Gives why it could not.
const Problem* read_totals(Family& family, const std::vector<KernelGroup>& groups) {
  family.totals.clear();
  for (const Counter& counter : family.counters) {
    std::optional<Reading> reading;
    if (!counter.group) {
      reading = read_counter(counter.fd.get());
    } else if (const KernelGroup& group = groups[*counter.group]; group.readable) {
      reading = {group.words[group_head_words + counter.member], group.words[1], group.words[2]};
    }
    if (!reading)
      return counter_failure("reading", counter.group ? groups[*counter.group].error : errno);
    family.totals.push_back(*reading);
  }
  return nullptr;
}

}  // namespace

void CounterSet::read() {
  // The wanted time is read first: read later, it would outrun the counters.
  for (auto& [site, clock] : clocks) {
    clock.reading = read_counter(clock.fd.get());
    clock.error = errno;
  }
  for (KernelGroup& group : groups) {
    group.words.resize(group_head_words + group.members);
    group.readable = read_group(group.leader, group.words);
    group.error = errno;
  }

  for (Family& family : families) {
    // After a read that failed, the next increase is that of both stretches.
    const Problem* earlier = family.totals.empty() ? family.problem : nullptr;
    family.problem =
        family.lasting_problem != nullptr ? family.lasting_problem : read_totals(family, groups);
    auto& present_ns = family.present_ns;
    present_ns.clear();
    for (const PresenceClock* clock : family.presence_clocks) {
      if (!clock->reading) family.problem = counter_failure("reading", clock->error);
      present_ns.push_back(clock->reading.value_or(Reading{}).running_ns);
    }
    family.increases.clear();
    if (family.problem != nullptr) {
      family.totals.clear();
      continue;
    }
    family.problem = earlier;
    const std::uint64_t wanted_ns =
        family.wanted_by_clocks
            ? std::accumulate(present_ns.begin(), present_ns.end(), std::uint64_t{0})
            : std::ranges::min(family.totals, {}, &Reading::enabled_ns).enabled_ns;
    if (present_ns.size() != family.totals.size()) present_ns.clear();
    family.increases =
        family.share.advance(family.totals, family.can_lose_time ? wanted_ns : 0, present_ns);
  }
}

void CounterSet::control(unsigned long request) {
  const auto send = [request](const UniqueFd& fd, const Problem*& problem) {
    if (fd && TEMP_FAILURE_RETRY(::ioctl(fd.get(), request, 0)) != 0)
      problem = counter_failure("starting or stopping", errno);
  };
  // A member counts only while its leader does, so one failure is that of all.
  const Problem* problem = nullptr;
  for (const Family& family : families) {
    if (family.task < 0) continue;
    for (const Counter& counter : family.counters) send(counter.fd, problem);
  }
  for (const auto& clock : clocks) send(clock.second.fd, problem);
  for (const UniqueFd& leader : idle) send(leader, problem);
  for (Family& family : families) {
    if (family.task >= 0 && problem != nullptr) family.lasting_problem = problem;
  }
}

Observation merged_observation(const Family& family) {
  Observation observation{.event = family.event, .problem = family.problem};
  if (family.problem != nullptr && family.task < 0) observation.place.cpu = family.counters[0].cpu;
  if (family.problem != nullptr) return observation;
  for (const Reading& increase : family.increases) observation.reading += increase;
  if (family.task >= 0) return observation;
  observation.place.cpu = family.counters[0].cpu;
  if (!family.totals.empty()) observation.level = static_cast<double>(family.totals[0].count);
  return observation;
}

void add_observations_by_cpu(const Family& family, Observations& observations) {
  const Observation all = merged_observation(family);
  if (family.task < 0) return observations.push_back(all);
  if (all.problem != nullptr) {
    for (const Counter& counter : family.counters)
      observations.push_back(
          {.event = family.event, .place = {counter.cpu}, .problem = all.problem});
    return;
  }
  for (std::size_t i = 0; i < family.increases.size(); ++i) {
    observations.push_back({family.event, {family.counters[i].cpu}, family.increases[i]});
  }
}

}  // namespace pm
