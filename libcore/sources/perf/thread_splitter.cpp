#include "sources/perf/thread_splitter.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "os/process.h"
#include "os/text.h"
#include "sources/perf/counter.h"
#include "sources/perf/opener.h"

namespace pm {
namespace {

// Each kind of ring shares this much, which is half of the usual limit on locked memory.
constexpr std::size_t ring_budget_bytes = std::size_t{4} << 20;
constexpr std::size_t largest_ring_bytes = std::size_t{1} << 20;

std::size_t pages_for_each(std::size_t rings) {
  const std::size_t bytes =
      std::min(ring_budget_bytes / std::max<std::size_t>(rings, 1), largest_ring_bytes);
  return std::bit_floor(std::max<std::size_t>(bytes / page_bytes(), 1));
}

perf_event_attr tracker_attributes(const Target& target) {
  perf_event_attr attr = unprivileged_software_event(PERF_COUNT_SW_DUMMY);
  follow_tasks(attr, target.kind == TargetKind::command ? Trigger::at_exec : Trigger::at_once);
  attr.task = attr.comm = attr.sample_id_all = attr.use_clockid = 1;
  attr.sample_type = PERF_SAMPLE_TIME;
  attr.clockid = CLOCK_MONOTONIC;
  return attr;
}

Thread several_threads() { return {.name = "(several threads)"}; }

// One reading from those of a family's counters.
Reading merged(const std::vector<Reading>& readings, const Family& family) {
  TimeShare share = family.share.restarted();
  const std::uint64_t enabled_ns = std::ranges::min(readings, {}, &Reading::enabled_ns).enabled_ns;
  const bool wants_all = family.can_multiplex && family.presence_clocks.empty();
  Reading sum;
  for (const Reading& part : share.advance(readings, wants_all ? enabled_ns : 0)) sum += part;
  if (family.presence_clocks.empty()) return sum;

  // Only the whole lineage's time on these cores is known, so its threads share its loss evenly.
  std::uint64_t running_ns = 0;
  for (const Reading& total : family.totals) running_ns += total.running_ns;
  const std::uint64_t lost_ns = family.share.lost_ns();
  sum.enabled_ns += sum.running_ns == 0
                        ? std::min<std::uint64_t>(lost_ns, 1)
                        : rescale(lost_ns, sum.running_ns, std::max(running_ns, sum.running_ns));
  return sum;
}

}  // namespace

ThreadSplitter::ThreadSplitter(const Target& target, const std::vector<pid_t>& roots,
                               const std::vector<Family>& families, const Sysroot& root)
    : families_{families}, endings_by_family_(families.size()) {
  open_count_channels();
  open_trackers(target, roots, online_cpus(root));
  map_rings();
  for (const pid_t task : roots) {
    std::optional<Thread> thread;
    if (target.kind == TargetKind::process)
      thread = {task, target.pid, thread_name(target.pid, task)};
    ledger_.add_root(task, thread);
  }
}

// An ending thread writes its counts under its root counter's lock, so one ring serves a counter on
// all CPUs; two counters in one ring would corrupt it. An inherited counter cannot map a ring, so
// a plain event owns each. That event also keeps the kernel from swapping the root's counters with
// a child's, which would lose the child's record.
void ThreadSplitter::open_count_channels() {
  const perf_event_attr attr = unprivileged_software_event(PERF_COUNT_SW_DUMMY);
  for (std::size_t index = 0; index < families_.size(); ++index) {
    const Family& family = families_[index];
    for (std::size_t i = 0; family.task >= 0 && i < family.counters.size(); ++i) {
      UniqueFd owner = open_counter(attr, {family.task});
      if (!owner) continue;
      count_channels_.push_back({{owner.get(), family.counters[i].fd.get()}, {}, index, i});
      helpers_.push_back(std::move(owner));
    }
  }
}

// Births and names are written without a lock, so each CPU needs its own ring for them.
void ThreadSplitter::open_trackers(const Target& target, const std::vector<pid_t>& roots,
                                   const CpuList& cpus) {
  const perf_event_attr attr = tracker_attributes(target);
  for (const int cpu : cpus) {
    Channel channel;
    for (const pid_t task : roots) {
      UniqueFd tracker = open_counter(attr, {task, cpu});
      if (!tracker) {
        tracks_all_ = tracks_all_ && errno == ESRCH;
        continue;
      }
      channel.events.push_back(tracker.get());
      helpers_.push_back(std::move(tracker));
    }
    if (!channel.events.empty()) change_channels_.push_back(std::move(channel));
  }
}

void ThreadSplitter::map_rings() {
  const auto map_all = [](std::vector<Channel>& channels, std::size_t pages) {
    return std::ranges::all_of(channels, [pages](Channel& channel) {
      return static_cast<bool>(channel.ring =
                                   Ring{channel.events[0], std::max<std::size_t>(pages, 1)});
    });
  };
  // Shrink until the limit on locked memory allows them all, or else keep those that it allows.
  auto change_pages = pages_for_each(change_channels_.size());
  auto count_pages = pages_for_each(count_channels_.size());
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
  // A thread whose counts do not arrive stays in its root's sum.
  std::ranges::for_each(count_channels_, connect);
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
  ending.readings.resize(families_[channel.family].counters.size());
  ending.records.resize(ending.readings.size());
  ending.readings[channel.counter] += field_at<Reading>(record, 8);
  ++ending.records[channel.counter];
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
                [this](const ThreadChange& change) { ledger_.apply(change); });
  pending_.erase(pending_.begin(), unsafe);
}

void ThreadSplitter::settle() {
  drain();
  if (!pending_.empty()) drain();
}

void ThreadSplitter::start() {
  settle();
  const auto ended = ledger_.take_ended();
  ledger_.retire(ended);
  ended_before_start_.insert(ended.begin(), ended.end());
}

void ThreadSplitter::before_read() {
  // All that these threads did was in the previous read.
  ledger_.retire(ended_before_read_);
  settle();
  ended_before_read_ = ledger_.take_ended();
  ++reads_;
}

void ThreadSplitter::after_read() { settle(); }

bool ThreadSplitter::knows_all_threads() const {
  return tracks_all_ && std::ranges::none_of(change_channels_, [](const Channel& channel) {
           return channel.ring.overflowed();
         });
}

Thread ThreadSplitter::owner_of_increase(pid_t root) {
  const auto sole = knows_all_threads() ? ledger_.sole_thread(root) : std::nullopt;
  shared_an_increase_ = shared_an_increase_ || !sole;
  return sole ? ledger_.thread(*sole) : several_threads();
}

LineageCounts ThreadSplitter::counts_of(std::size_t family) const {
  LineageCounts counts{.total = merged(families_[family].totals, families_[family])};
  for (const auto& [thread, ending] : endings_by_family_[family]) {
    counts.endings[thread] = std::ranges::min(ending.records);
    if (counts.endings[thread] > 0)
      counts.ended[thread] = merged(ending.readings, families_[family]);
  }
  return counts;
}

void ThreadSplitter::split_totals(Samples& whole, Notes& notes) {
  static const Problem unsettled{
      "the kernel gives a thread's own counts only when it ends, so this one's are under (several "
      "threads)",
      "measure until the threads end, or attach with -p once they have all started"};
  static const Problem dropped{
      "the kernel lost records of ending threads, whose counts are under (several threads)",
      "raise the limit on locked memory (ulimit -l), or count fewer events"};
  const bool lost =
      !knows_all_threads() || std::ranges::any_of(count_channels_, [](const Channel& channel) {
        return !channel.ring || channel.ring.overflowed();
      });
  if (lost) notes.push_back("Threads may be missing: " + dropped.text());
  if (reads_ > 1 && shared_an_increase_) {
    notes.emplace_back(
        "In the timeline, threads that started during the measurement share a row with the one "
        "that "
        "started them; the totals have a row for each that ended.");
  }

  for (std::size_t index = 0; index < families_.size(); ++index) {
    const Family& family = families_[index];
    if (family.task < 0 || family.totals.size() != family.counters.size()) continue;
    const auto& lineage = ledger_.lineage(family.task);
    for (const auto& [id, reading] :
         share_among_threads(counts_of(index), lineage, knows_all_threads())) {
      if (ended_before_start_.contains(id) && reading == Reading{}) continue;
      whole.push_back({.event = family.event,
                       .place = {.thread = id == 0 ? several_threads() : ledger_.thread(id)},
                       .reading = reading.value_or(Reading{}),
                       .problem = reading ? nullptr
                                  : lost  ? &dropped
                                          : &unsettled,
                       .counted_elsewhere = !reading});
    }
  }
}

}  // namespace pm
