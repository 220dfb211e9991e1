#include "sources/perf/self/counters.h"

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "os/descriptors.h"
#include "perf_event/opener.h"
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

}  // namespace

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
  if (::getpid() == process_) std::ranges::for_each(pages_, unmap_counter_page);
}

void ThreadCounters::open(Group& group, std::size_t first_entry) {
  const HighDescriptorScope high_descriptors;
  for (std::size_t i = 0; i < group.members; ++i) {
    OpenResult opened = open_event(thread_counter_spec(group.entries[i], group.fd, group.members));
    if (!opened.fd) return close(group, opened.failure.error);
    if (i == 0) group.fd = opened.fd.get();
    fds_[first_entry + i] = std::move(opened.fd);
  }
  if (*counter_register_way != '\0' && group.entries[0].user_readable)
    map_pages(group, first_entry);
}

// A group that lacks a page for any member is read with read().
void ThreadCounters::map_pages(Group& group, std::size_t first_entry) {
  for (std::size_t i = first_entry; i < first_entry + group.members; ++i) {
    pages_[i] = map_counter_page(fds_[i].get());
    if (pages_[i] == nullptr) return;
  }
  group.pages = &pages_[first_entry];
}

void ThreadCounters::close(Group& group, int error) {
  if (group.fd >= 0) disable_counter(group.fd);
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
    group.error = enable_counter(group.fd);
    // The program may have a file of its own under that number by now.
    if (group.error == ENOTTY) group.error = EBADF;
    failed_ = failed_ || group.error != 0;
  }
}

void ThreadCounters::disable() {
  for (const Group& group : groups_) {
    if (group.fd >= 0) disable_counter(group.fd);
  }
}

void ThreadCounters::read_otherwise(Group& group, std::uint64_t* words, long got) {
  while (got == -EINTR) got = read_directly(group.fd, words + group.word, group.bytes);
  if (got == group.bytes) return;
  if (group.entries[0].way == ThreadEntry::Way::cpu_clock) {
    std::fill_n(words + group.word, group.members, thread_cpu_ns());
  } else if (group.entries[0].way == ThreadEntry::Way::usage) {
    // getrusage() splits the CPU time of the kernel's last update. Reading the clock forces one.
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
