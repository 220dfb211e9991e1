#include "stat/regions/pinned_counters.h"

#include <algorithm>
#include <thread>

#include "perf_event/counter.h"

namespace pm {
namespace {

// A thread still runs for a moment after it has said that it is ending.
constexpr Duration time_to_end = std::chrono::milliseconds{200};
// Counters are taken off an ending thread one after the other.
constexpr std::uint64_t slack_per_thread_ns = 50'000;

bool is_pinned_copy(const ThreadEntry& entry) { return entry.way == ThreadEntry::Way::hardware; }

// pm-stat's counters and the thread's overlapped for some time, so their sum would be too high.
// The gap in pm-stat's is filled at the rate of the thread's instead.
void estimate_gap(Reading& own, const Reading& pinned) {
  if (pinned.running_ns == 0 || own.enabled_ns == 0) return;
  const std::uint64_t gap_ns = excess(own.enabled_ns, own.running_ns);
  const std::uint64_t whole = own.count + rescale(pinned.count, gap_ns, pinned.running_ns);
  if (own.running_ns == 0) own.running_ns = std::min(pinned.running_ns, own.enabled_ns - 1);
  own.count = rescale(whole, own.running_ns, own.enabled_ns);
}

}  // namespace

void PinnedCounters::receive() {
  const auto expected =
      static_cast<std::size_t>(std::ranges::count_if(plan_.counting.entries, is_pinned_copy));
  // A bounded number, so that a flood cannot keep pm-stat from its signals.
  for (int turn = 0; turn < 4096; ++turn) {
    auto message = receiver_.receive();
    if (!message) break;
    const auto [token, key, thread, unused] = message->label;
    if (token != plan_.arena->token()) continue;
    if (thread == 0) ending_.emplace(Clock::now(), key);
    if (message->descriptors.size() != expected) continue;
    pinned_threads_[key] = {static_cast<pid_t>(thread), std::move(message->descriptors),
                            std::vector<Reading>(expected)};
    ++threads_;
  }
  while (!ending_.empty() && ending_.begin()->first + time_to_end < Clock::now()) {
    if (auto pinned_thread = pinned_threads_.extract(ending_.begin()->second))
      read(pinned_thread.mapped());
    ending_.erase(ending_.begin());
  }
}

// Each is read on its own, since the kernel may part a group when its thread ends.
void PinnedCounters::read(PinnedThread& pinned_thread) {
  std::size_t at = 0;
  for (const ThreadEntry& entry : plan_.counting.entries) {
    if (!is_pinned_copy(entry)) continue;
    const std::size_t own = at++;
    std::array<std::uint64_t, group_head_words + message_descriptor_limit> words{};
    if (entry.event == no_event ||
        ::read(pinned_thread.counters[own].get(), words.data(), sizeof words) <= 0)
      continue;
    const bool leads_group = entry.word == entry.group_word + group_head_words;
    const Reading now{words[leads_group ? group_head_words : 0], 0, words[2]};
    const Reading increase = now - std::exchange(pinned_thread.last[own], now);
    Account& account = accounts_[entry.event];
    account.pinned_ns += increase.running_ns;
    account.unused[pinned_thread.thread] += increase;
    account.whole[pinned_thread.thread] += increase;
  }
}

void PinnedCounters::restart() {
  receive();
  for (auto& entry : pinned_threads_) read(entry.second);
  accounts_.clear();
}

void PinnedCounters::complete_increases(Observations& observations, Instant begun) {
  receive();
  for (auto& entry : pinned_threads_) read(entry.second);
  const std::uint64_t running =
      std::min<std::size_t>(pinned_threads_.size(), std::thread::hardware_concurrency());
  skew_ns_ = static_cast<std::uint64_t>((Clock::now() - begun).count()) * running;
  for (const ThreadEntry& entry : plan_.counting.entries) {
    if (is_pinned_copy(entry) && entry.event != no_event) accounts_[entry.event];
  }
  for (const Observation& observation : observations) {
    const auto account = accounts_.find(observation.event);
    if (account == accounts_.end()) continue;
    account->second.enabled_ns += observation.reading.enabled_ns;
    account->second.gap_ns +=
        excess(observation.reading.enabled_ns, observation.reading.running_ns);
  }
  for (auto& [event, account] : accounts_) {
    if (complete(observations, event, account, account.unused)) account.unused.clear();
  }
}

void PinnedCounters::complete_whole(Observations& whole) const {
  for (const auto& [event, account] : accounts_) complete(whole, event, account, account.whole);
}

bool PinnedCounters::complete(Observations& observations, std::size_t event, const Account& account,
                              ByThread pinned) const {
  // Where both fit, the gap is far shorter than the time of the threads' pinned counters.
  if (account.pinned_ns == 0 || account.gap_ns < account.pinned_ns / 8) return false;
  const bool always_ran = plan_.counting.entries.back().pinned;
  const std::uint64_t slack_ns = account.enabled_ns / 500 + threads_ * slack_per_thread_ns;
  const bool overlaps = account.pinned_ns > account.gap_ns + slack_ns + skew_ns_;
  const bool exact = always_ran && !overlaps && account.gap_ns <= account.pinned_ns + slack_ns;

  // An observation for no single thread takes what the others leave.
  std::vector<std::pair<Reading*, Reading>> pairs;
  Reading* rest = nullptr;
  for (Observation& observation : observations) {
    if (observation.event != event) continue;
    const pid_t thread = observation.place.thread ? observation.place.thread->id : 0;
    if (thread == 0 && rest == nullptr) {
      rest = &observation.reading;
      continue;
    }
    const auto own = pinned.extract(thread);
    pairs.emplace_back(&observation.reading, own ? own.mapped() : Reading{});
  }
  if (rest != nullptr) pairs.emplace_back(rest, Reading{});
  for (const auto& entry : pinned) {
    if (rest != nullptr) pairs.back().second += entry.second;
  }
  for (auto& [own, more] : pairs) {
    const bool covered = exact && (more.running_ns > 0 || own->running_ns > 0);
    if (!covered && own->running_ns + more.running_ns >= own->enabled_ns) {
      estimate_gap(*own, more);
      continue;
    }
    *own += more;
    if (covered && own->enabled_ns <= own->running_ns + slack_ns + skew_ns_)
      own->running_ns = own->enabled_ns;
  }
  return true;
}

}  // namespace pm
