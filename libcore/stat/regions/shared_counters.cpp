#include "stat/regions/shared_counters.h"

#include <algorithm>

#include "os/descriptor_passing.h"
#include "perf_event/counter.h"
#include "process/process.h"

namespace pm {
namespace {

// The kernel starts and stops a thread's counters one after the other.
constexpr std::uint64_t slack_per_thread_ns = 50'000;

std::vector<std::uint64_t> read_words(const UniqueFd& fd) {
  std::vector<std::uint64_t> words(group_head_words + 2 * message_descriptor_limit);
  const ssize_t got =
      TEMP_FAILURE_RETRY(::read(fd.get(), words.data(), words.size() * sizeof words[0]));
  words.resize(got < 0 ? 0 : static_cast<std::size_t>(got) / sizeof words[0]);
  return words;
}

// One read gives all members, so that their counts cover the same time. The kernel may part a group
// when its thread ends, and then each has stopped. A count may be followed by its counter's id.
std::vector<std::optional<Reading>> read_shared_group(std::span<const UniqueFd> members) {
  std::vector<std::optional<Reading>> readings(members.size());
  const auto group = read_words(members[0]);
  if (group.size() < group_head_words) return readings;
  if (members.size() == 1) return {Reading{group[0], 0, group[2]}};
  const std::size_t present = group[0] == members.size() ? members.size() : 1;
  const std::size_t stride = (group.size() - group_head_words) / present;
  for (std::size_t i = 0; i < members.size() && stride > 0; ++i) {
    if (i < present) {
      readings[i] = {group[group_head_words + i * stride], 0, group[2]};
    } else if (const auto own = read_words(members[i]); own.size() >= 3) {
      readings[i] = {own[0], 0, own[2]};
    }
  }
  return readings;
}

// Counters that take turns can also run at once, so that their times add up to more than passed.
void keep_as_estimate(Reading& pooled) {
  if (pooled.running_ns <= pooled.enabled_ns) return;
  const std::uint64_t running_ns = excess(pooled.enabled_ns, 1);
  pooled = {rescale(pooled.count, running_ns, pooled.running_ns), pooled.enabled_ns, running_ns};
}

}  // namespace

void SharedCounters::Addition::add(const Thread& thread, const Reading& increase) {
  by_thread.try_emplace(thread.id, thread, Reading{}).first->second.second += increase;
  unmatched_ns += increase.running_ns;
}

void SharedCounters::Addition::move_to(Observations& observations, std::size_t event,
                                       bool are_disjoint) {
  std::vector<Reading*> originals;
  // An observation for no single thread takes what the others leave.
  Reading* rest = nullptr;
  std::uint64_t missed_ns = 0;
  for (Observation& observation : observations) {
    if (observation.event != event || observation.problem != nullptr) continue;
    Reading& reading = *originals.emplace_back(&observation.reading);
    missed_ns += excess(reading.enabled_ns, reading.running_ns);
    if (!observation.place.thread || observation.place.thread->id == 0) {
      rest = &reading;
    } else if (const auto own = by_thread.extract(observation.place.thread->id)) {
      reading += own.mapped().second;
    }
  }
  // These counts are of an interval that has no value, and must not pass into the next.
  if (originals.empty()) return by_thread.clear();
  if (rest != nullptr) {
    for (const auto& entry : std::exchange(by_thread, {})) *rest += entry.second.second;
  }
  if (!are_disjoint) {
    by_thread.clear();
    for (Reading* reading : originals) keep_as_estimate(*reading);
    return;
  }
  // Time that neither counted is left to be estimated, as after an exec.
  const bool is_complete = missed_ns <= unmatched_ns;
  unmatched_ns = excess(unmatched_ns, missed_ns);
  for (Reading* reading : originals) {
    if (is_complete || reading->enabled_ns < reading->running_ns)
      reading->enabled_ns = reading->running_ns;
  }
  for (const auto& entry : std::exchange(by_thread, {})) {
    const auto& [thread, reading] = entry.second;
    if (reading == Reading{}) continue;
    observations.push_back(
        {event, {.thread = thread}, {reading.count, reading.running_ns, reading.running_ns}});
  }
}

SharedCounters::SharedCounters(const ThreadPlan& plan, const Target& target)
    : entries_{plan.entries},
      are_disjoint_{plan.entries.back().pinned},
      by_thread_{target.split_by_threads()},
      keeps_whole_{by_thread_ && !target.forgets_ended_threads} {
  std::erase_if(entries_,
                [](const ThreadEntry& entry) { return entry.way != ThreadEntry::Way::hardware; });
}

void SharedCounters::adopt(Thread thread, std::vector<UniqueFd> counters) {
  if (counters.size() != entries_.size()) return;
  // Looking only when their number has grown by half keeps the work linear.
  if (threads_.size() >= release_at_size_) release_ended_threads();
  if (by_thread_) thread.name = thread_name(thread.pid, thread.id);
  for (const ThreadEntry& entry : entries_) {
    increases_[entry.event].unmatched_ns += slack_per_thread_ns;
    whole_[entry.event].unmatched_ns += slack_per_thread_ns;
  }
  threads_.push_back(
      {std::move(thread), std::move(counters), std::vector<Reading>(entries_.size())});
}

void SharedCounters::release_ended_threads() {
  for (auto sharing = threads_.begin(); sharing != threads_.end();) {
    const bool has_ended = !process_exists(sharing->thread.id);
    if (has_ended) read(*sharing);
    sharing = has_ended ? threads_.erase(sharing) : std::next(sharing);
  }
  release_at_size_ = threads_.size() * 3 / 2 + 8;
}

void SharedCounters::read(SharingThread& sharing) {
  for (std::size_t at = 0; at < entries_.size();) {
    const auto members = static_cast<std::size_t>(
        std::ranges::count(entries_, entries_[at].group, &ThreadEntry::group));
    for (const auto& now : read_shared_group(std::span{sharing.counters}.subspan(at, members))) {
      const Reading before = sharing.last[at];
      sharing.last[at] = now.value_or(before);
      const Reading increase = sharing.last[at] - before;
      const std::size_t event = entries_[at++].event;
      if (event == no_event) continue;
      increases_[event].add(by_thread_ ? sharing.thread : Thread{}, increase);
      if (keeps_whole_) whole_[event].add(sharing.thread, increase);
    }
  }
}

void SharedCounters::restart() {
  for (SharingThread& sharing : threads_) read(sharing);
  increases_.clear();
  whole_.clear();
}

void SharedCounters::complete_increases(Observations& observations) {
  for (SharingThread& sharing : threads_) read(sharing);
  for (auto& [event, addition] : increases_) addition.move_to(observations, event, are_disjoint_);
}

void SharedCounters::complete_whole(Observations& whole) const {
  for (auto [event, addition] : whole_) addition.move_to(whole, event, are_disjoint_);
}

}  // namespace pm
