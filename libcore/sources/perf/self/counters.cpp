#include "sources/perf/self/counters.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <ctime>

#include "base/text.h"
#include "os/descriptors.h"
#include "perf_event/counter.h"
#include "perf_event/ring.h"
#include "process/usage.h"

namespace pm {
namespace {

bool is_account(const ThreadEntry& entry) {
  return entry.way == ThreadEntry::Way::usage || entry.way == ThreadEntry::Way::cpu_clock;
}

bool is_time(const ThreadEntry& entry) { return entry.scale != 1; }

std::uint64_t thread_cpu_ns() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

UniqueFd open_entry(const ThreadEntry& entry, int leader, bool grouped) {
  perf_event_attr attr{};
  std::memcpy(&attr, entry.attr.data(), std::min(sizeof attr, sizeof entry.attr));
  const bool leads = leader < 0;
  // A member that joins a running group may not count until the thread's next context switch.
  attr.disabled = leads ? 1 : 0;
  attr.pinned = leads && entry.pinned ? 1 : 0;
  attr.exclusive = 0;
  attr.read_format = leads && grouped ? PERF_FORMAT_GROUP : 0;
#if defined(__aarch64__)
  if (entry.user_readable) attr.config1 |= 2U;
#endif
  // pm-stat keeps a pinned counter open, which would leave the next program's no room.
  attr.remove_on_exec = entry.pinned ? 1 : 0;
  UniqueFd fd = open_tried_counter(attr, {0}, leader);
  if (!fd && errno == EINVAL && entry.pinned) {
    attr.remove_on_exec = 0;
    fd = open_tried_counter(attr, {0}, leader);
  }
  if (!fd && (errno == EACCES || errno == EPERM) && entry.may_narrow) {
    attr.exclude_kernel = attr.exclude_hv = 1;
    fd = open_tried_counter(attr, {0}, leader);
  }
  return fd;
}

}  // namespace

Problem thread_counter_problem(int error) {
  switch (error) {
    case error_displaced:
      return {"other pinned counters left a thread's own no room on the PMU",
              "count fewer events, or stop what else uses the PMU"};
    case error_unreachable:
      return {"a thread could not share its hardware counters with pm-stat",
              "keep pm-stat running, in the command's network namespace"};
    case EMFILE:
      return {"the threads' own counters need more descriptors than the hard limit allows",
              "raise it with ulimit -Hn, or count fewer events"};
    case EBADF:
      return {"the program closed the descriptors of its thread's counters",
              "close descriptors before the first region or event set"};
    case ENOSPC:
      return {"the CPU has too few debug registers to watch this for the thread as well"};
    default:
      return {"a thread could not open, start or read its own counter: " + error_text(error),
              "the program needs the same right to perf_event_open as pm-stat"};
  }
}

ThreadCounters::ThreadCounters(const ThreadPlan& plan)
    : groups_(plan.groups()),
      fds_(plan.entries.size()),
      pages_(plan.entries.size()),
      process_{::getpid()} {
  const std::span entries{plan.entries};
  for (std::size_t first = 0; first < entries.size();) {
    const ThreadEntry& leader = entries[first];
    Group& group = groups_[leader.group];
    group.members =
        static_cast<std::uint32_t>(std::ranges::count(entries, leader.group, &ThreadEntry::group));
    group.entries = entries.subspan(first, group.members);
    group.word = leader.group_word;
    group.first_count_word = leader.word;
    group.bytes = (group.members == 1 ? 3 : group.members + 3) * sizeof(std::uint64_t);
    if (!is_account(leader)) open(group, first);
    first += group.members;
  }
}

ThreadCounters::~ThreadCounters() {
  // A forked child does not get these mappings, and may have others in their place.
  if (::getpid() != process_) return;
  for (CounterPage* page : pages_) {
    if (page != nullptr) ::munmap(const_cast<perf_event_mmap_page*>(page), page_bytes());
  }
}

void ThreadCounters::open(Group& group, std::size_t first_entry) {
  const HighDescriptorScope high_descriptors;
  for (std::size_t i = 0; i < group.members; ++i) {
    UniqueFd& fd = fds_[first_entry + i];
    fd = open_entry(group.entries[i], group.fd, group.members > 1);
    if (!fd) return close(group, errno);
    if (i == 0) group.fd = fd.get();
  }
  if (*counter_register_way != '\0' && group.entries[0].user_readable)
    map_pages(group, first_entry);
}

// Past perf_event_mlock_kb there are no more pages, and the kernel is asked instead.
void ThreadCounters::map_pages(Group& group, std::size_t first_entry) {
  for (std::size_t i = first_entry; i < first_entry + group.members; ++i) {
    void* page = ::mmap(nullptr, page_bytes(), PROT_READ, MAP_SHARED, fds_[i].get(), 0);
    if (page == MAP_FAILED) return;
    pages_[i] = static_cast<CounterPage*>(page);
  }
  group.pages = &pages_[first_entry];
}

void ThreadCounters::close(Group& group, int error) {
  if (group.fd >= 0) ::ioctl(group.fd, PERF_EVENT_IOC_DISABLE, 0);
  const auto first = static_cast<std::size_t>(group.entries.data() - groups_[0].entries.data());
  for (std::size_t i = 0; i < group.members; ++i) fds_[first + i].reset();
  group.fd = -1;
  group.pages = nullptr;
  group.error = error;
  failed_ = true;
}

void ThreadCounters::enable() {
  for (Group& group : groups_) {
    if (group.fd < 0) continue;
    group.error = TEMP_FAILURE_RETRY(::ioctl(group.fd, PERF_EVENT_IOC_ENABLE, 0)) == 0 ? 0 : errno;
    // The program may have a file of its own under that number by now.
    if (group.error == ENOTTY) group.error = EBADF;
    failed_ = failed_ || group.error != 0;
  }
}

void ThreadCounters::disable() {
  for (const Group& group : groups_) {
    if (group.fd >= 0) ::ioctl(group.fd, PERF_EVENT_IOC_DISABLE, 0);
  }
}

void ThreadCounters::read_otherwise(Group& group, std::uint64_t* words, long got) {
  while (got == -EINTR) got = read_directly(group.fd, words + group.word, group.bytes);
  if (got == group.bytes) return;
  if (group.entries[0].way == ThreadEntry::Way::cpu_clock) {
    std::fill_n(words + group.word, group.members, thread_cpu_ns());
  } else if (group.entries[0].way == ThreadEntry::Way::usage) {
    // The kernel divides the CPU time as of its last update, which reading the clock brings about.
    if (std::ranges::any_of(group.entries, is_time)) thread_cpu_ns();
    rusage raw{};
    ::getrusage(RUSAGE_THREAD, &raw);
    const Usage usage{raw};
    for (const ThreadEntry& entry : group.entries)
      words[entry.word] = usage[static_cast<Account>(entry.account)].value_or(0);
  } else if (group.error == 0) {
    // A pinned counter that found no room reads as empty.
    group.error = group.entries[0].pinned ? error_displaced : EBADF;
    if (got < 0) group.error = static_cast<int>(-got);
    failed_ = true;
  }
}

}  // namespace pm
