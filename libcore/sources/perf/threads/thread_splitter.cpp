#include "sources/perf/threads/thread_splitter.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/immortal.h"
#include "base/text.h"
#include "perf_event/counter.h"
#include "process/process.h"
#include "sources/perf/counting/opener.h"

namespace pm {
namespace {

// Each of the two kinds of ring gets half of the usual limits on locked memory: 8 MiB for a
// process, and 516 KiB more for each CPU.
std::size_t pages_for_each(std::size_t rings, std::size_t cpus) {
  constexpr std::size_t largest_ring_bytes = std::size_t{512} << 10;
  const std::size_t budget_bytes = (std::size_t{4} << 20) + cpus * (std::size_t{256} << 10);
  const std::size_t bytes =
      std::min(budget_bytes / std::max<std::size_t>(rings, 1), largest_ring_bytes);
  return std::bit_floor(std::max<std::size_t>(bytes / page_bytes(), 1));
}

perf_event_attr tracker_attributes(const Target& target) {
  perf_event_attr attr = unprivileged_software_event(PERF_COUNT_SW_DUMMY);
  follow_tasks(attr, {target.kind == TargetKind::command ? Trigger::at_exec : Trigger::at_once});
  attr.task = attr.comm = attr.sample_id_all = attr.use_clockid = 1;
  attr.sample_type = PERF_SAMPLE_TIME;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

Thread several_threads() { return {.name = "(several threads)"}; }

// A thread's reading, from the sum of what it left on each of the family's counters.
Reading thread_reading(Reading sum, const Family& family, const Reading& family_total) {
  const std::uint64_t lost_ns = family_total.enabled_ns - family_total.running_ns;
  if (lost_ns == 0) {
    sum.enabled_ns = sum.running_ns;
  } else if (!family.wanted_by_clocks) {
    sum.enabled_ns = std::max(sum.running_ns, sum.enabled_ns / family.counters.size());
  } else {
    // Only the whole lineage's time on these cores is known, so its threads share the loss evenly.
    sum.enabled_ns = sum.running_ns == 0
                         ? 1
                         : rescale(sum.running_ns, family_total.enabled_ns,
                                   std::max(family_total.running_ns, sum.running_ns));
  }
  return sum;
}

}  // namespace

std::optional<bool> kernel_records_ended_threads(int cpu) {
  perf_event_attr attr = unprivileged_software_event(PERF_COUNT_SW_DUMMY);
  const UniqueFd guard = open_counter(attr, {0});
  follow_tasks(attr, {Trigger::at_once, Descendants::recorded});
  const UniqueFd counter = open_counter(attr, {0, cpu});
  if (!counter) return std::nullopt;
  Ring ring{counter.get(), 1};
  const pid_t child = fork_unnoticed();
  if (child == 0) ::_exit(0);
  if (child > 0) wait_for(child);
  bool recorded = false;
  ring.drain([&recorded](std::uint32_t type, std::string_view) {
    recorded = recorded || type == PERF_RECORD_READ;
  });
  return recorded;
}

ThreadSplitter::ThreadSplitter(const Target& target, const std::vector<pid_t>& roots,
                               const CounterSet& counters, bool recorded)
    : families_{counters.families},
      recorded_{recorded},
      forgets_{target.forgets_ended_threads},
      endings_by_family_(families_.size()) {
  open_count_channels();
  open_trackers(target, roots);
  map_rings(target.cpus.size());
  for (const pid_t task : roots) {
    std::optional<Thread> thread;
    if (target.kind == TargetKind::process)
      thread = {task, target.pid, thread_name(target.pid, task)};
    thread_table_.add_root(task, thread);
  }
}

// An ending thread writes to the rings of all CPUs, under the lock of each ring's counter. Two
// counters that shared a ring would corrupt it.
void ThreadSplitter::open_count_channels() {
  for (std::size_t index = 0; index < families_.size(); ++index) {
    const Family& family = families_[index];
    for (const Counter& counter : family.counters) {
      if (family.task >= 0 && counter.cpu != any_cpu)
        count_channels_.push_back({{counter.fd.get()}, {}, index});
    }
  }
}

// Births and names are written without a lock, so each CPU needs its own ring for them.
void ThreadSplitter::open_trackers(const Target& target, const std::vector<pid_t>& roots) {
  const perf_event_attr attr = tracker_attributes(target);
  for (const int cpu : target.cpus) {
    Channel channel;
    for (const pid_t task : roots) {
      UniqueFd tracker = open_counter(attr, {task, cpu});
      if (!tracker) {
        tracks_all_ = tracks_all_ && errno == ESRCH;
        continue;
      }
      channel.events.push_back(tracker.get());
      trackers_.push_back(std::move(tracker));
    }
    if (!channel.events.empty()) change_channels_.push_back(std::move(channel));
  }
}

void ThreadSplitter::map_rings(std::size_t cpus) {
  const auto map_all = [](std::vector<Channel>& channels, std::size_t pages) {
    return std::ranges::all_of(channels, [pages](Channel& channel) {
      return static_cast<bool>(channel.ring =
                                   Ring{channel.events[0], std::max<std::size_t>(pages, 1)});
    });
  };
  // Shrink until the limit on locked memory allows them all, or else keep those that it allows.
  auto change_pages = pages_for_each(change_channels_.size(), cpus);
  auto count_pages = pages_for_each(count_channels_.size(), cpus);
  while (!(map_all(change_channels_, change_pages) && map_all(count_channels_, count_pages)) &&
         std::max(change_pages, count_pages) > 1) {
    for (auto* channels : {&change_channels_, &count_channels_}) {
      for (Channel& channel : *channels) channel.ring = {};
    }
    change_pages /= 2;
    count_pages /= 2;
  }
  const auto connect = [](const Channel& channel) {
    return channel.ring &&
           std::all_of(channel.events.begin() + 1, channel.events.end(), [&](int event) {
             return ::ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, channel.events[0]) == 0;
           });
  };
  for (const Channel& channel : change_channels_) tracks_all_ = connect(channel) && tracks_all_;
}

void ThreadSplitter::note_change(std::uint32_t type, std::string_view record) {
  if (record.size() < 24) return;
  ThreadChange change{.time_ns = field_at<std::uint64_t>(record, record.size() - 8),
                      .pid = field_at<pid_t>(record, 0)};
  if (type == PERF_RECORD_COMM) {
    change.kind = ThreadChange::Kind::renamed;
    change.thread = field_at<pid_t>(record, 4);
    change.name = record.substr(8, record.find('\0', 8) - 8);
  } else if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
    change.kind = type == PERF_RECORD_FORK ? ThreadChange::Kind::born : ThreadChange::Kind::ended;
    change.thread = field_at<pid_t>(record, 8);
    change.parent = field_at<pid_t>(record, 12);
  } else {
    return;
  }
  newest_change_ns_ = std::max(newest_change_ns_, change.time_ns);
  pending_.push_back(std::move(change));
}

void ThreadSplitter::note_counts(const Channel& channel, std::string_view record) {
  Ending& ending = endings_by_family_[channel.family][field_at<pid_t>(record, 4)];
  ending.sum += field_at<Reading>(record, 8);
  ++ending.records;
}

void ThreadSplitter::drain() {
  // A change may depend on one that another CPU wrote after its ring was drained. Changes as old
  // as those of the previous round cannot.
  const std::uint64_t safe_until_ns = newest_change_ns_;
  for (Channel& channel : change_channels_) {
    channel.ring.drain(
        [this](std::uint32_t type, std::string_view record) { note_change(type, record); });
  }
  for (Channel& channel : count_channels_) {
    channel.ring.drain([&](std::uint32_t type, std::string_view record) {
      if (type == PERF_RECORD_READ) note_counts(channel, record);
    });
  }
  std::ranges::stable_sort(pending_, {}, &ThreadChange::time_ns);
  const auto unsafe = std::ranges::upper_bound(pending_, safe_until_ns, {}, &ThreadChange::time_ns);
  std::for_each(pending_.begin(), unsafe,
                [this](const ThreadChange& change) { thread_table_.apply(change); });
  pending_.erase(pending_.begin(), unsafe);
}

void ThreadSplitter::settle() {
  drain();
  if (!pending_.empty()) drain();
}

void ThreadSplitter::start() {
  settle();
  const auto ended = thread_table_.take_ended();
  thread_table_.retire(ended);
  if (forgets_) return thread_table_.forget(ended);
  ended_before_start_.insert(ended.begin(), ended.end());
}

void ThreadSplitter::before_read() {
  // All that these threads did was in the previous read.
  thread_table_.retire(ended_before_read_);
  if (forgets_) thread_table_.forget(ended_before_read_);
  settle();
  ended_before_read_ = thread_table_.take_ended();
  ++reads_;
}

void ThreadSplitter::after_read() { settle(); }

bool ThreadSplitter::knows_all_threads() const {
  return tracks_all_ && std::ranges::none_of(change_channels_, [](const Channel& channel) {
           return channel.ring.overflowed();
         });
}

Thread ThreadSplitter::owner_of_increase(pid_t root) {
  const auto sole = knows_all_threads() ? thread_table_.sole_thread(root) : std::nullopt;
  if (!sole) shared_roots_.insert(root);
  // Nothing will tell later what the thread did meanwhile, so its own running total ends here.
  if (forgets_ && shared_roots_.contains(root)) return several_threads();
  return sole ? thread_table_.thread(*sole) : several_threads();
}

LineageCounts ThreadSplitter::counts_of(std::size_t index) const {
  const Family& family = families_[index];
  LineageCounts counts;
  for (const Reading& total : family.totals) counts.total += total;
  counts.total.enabled_ns = counts.total.running_ns + family.share.lost_ns();
  for (const auto& [thread, ending] : endings_by_family_[index]) {
    if (ending.records % family.counters.size() != 0) continue;
    counts.endings[thread] = static_cast<unsigned>(ending.records / family.counters.size());
    counts.ended[thread] = thread_reading(ending.sum, family, counts.total);
  }
  return counts;
}

void ThreadSplitter::split_totals(Observations& whole, Notes& notes) {
  static const Problem& unsettled = immortal(Problem{
      "the kernel gives a thread's own counts only when it ends, so this one's are under (several "
      "threads)",
      "measure until the threads end, or attach with -p once they have all started"});
  static const Problem& unrecorded = immortal(Problem{
      "this kernel does not give an ended thread's own counts, so this one's are under (several "
      "threads)",
      "run it as pm-stat's command where ptrace is allowed, or attach with -p once its threads "
      "have all started"});
  static const Problem& dropped = immortal(
      Problem{"the kernel lost records of ending threads, whose counts are under (several threads)",
              "raise the limit on locked memory (ulimit -l), or count fewer events"});
  const bool lost =
      !knows_all_threads() || std::ranges::any_of(count_channels_, [](const Channel& channel) {
        return !channel.ring || channel.ring.overflowed();
      });
  if (lost) notes.push_back("Threads may be missing: " + dropped.text());
  if (reads_ > 1 && !shared_roots_.empty()) {
    notes.emplace_back(
        "In the timeline, threads that started during the measurement share a row with the one "
        "that "
        "started them.");
  }
  if (forgets_) return;

  const Problem* const why_not_own = lost ? &dropped : recorded_ ? &unsettled : &unrecorded;
  for (std::size_t index = 0; index < families_.size(); ++index) {
    const Family& family = families_[index];
    if (family.task < 0) continue;
    if (family.totals.empty()) {
      whole.push_back(merged_observation(family));
      continue;
    }
    const auto& lineage = thread_table_.lineage(family.task);
    for (const auto& [id, reading] :
         share_among_threads(counts_of(index), lineage, knows_all_threads())) {
      if (ended_before_start_.contains(id) && reading == Reading{}) continue;
      whole.push_back({.event = family.event,
                       .place = {.thread = id == 0 ? several_threads() : thread_table_.thread(id)},
                       .reading = reading.value_or(Reading{}),
                       .problem = reading ? nullptr : why_not_own,
                       .counted_elsewhere = !reading});
    }
  }
}

}  // namespace pm
