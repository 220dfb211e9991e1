// A thread's own counters, read without allocation or lock, and where possible without the kernel.
#pragma once

#include <span>
#include <vector>

#include "os/unique_fd.h"
#include "perf_event/diagnosis.h"
#include "perf_event/direct_reads.h"
#include "sources/perf/self/plan.h"

namespace pm {

class ThreadCounters {
 public:
  struct Group {
    // Set if every member may be read from user space.
    CounterPage* const* pages = nullptr;
    // The leader's descriptor. Negative for process accounting, and after an error.
    int fd = -1;
    // Where the group's read starts in a snapshot, and where its counts do.
    std::uint32_t word = 0;
    std::uint32_t first_count_word = 0;
    std::uint32_t members = 0;
    std::uint32_t bytes = 0;
    // As thread_counter_problem() takes it.
    int error = 0;
    // Kept for the caller: enabled less running time, as of its last read from the kernel.
    std::uint64_t known_lost_ns = 0;
    std::span<const ThreadEntry> entries;
  };

  // Opens the plan for the calling thread, stopped. The plan must outlive it.
  explicit ThreadCounters(const ThreadPlan& plan);
  ThreadCounters(const ThreadCounters&) = delete;
  ThreadCounters& operator=(const ThreadCounters&) = delete;
  ~ThreadCounters();

  void enable();
  void disable();
  void close(Group& group, int error);

  [[nodiscard]] std::span<Group> groups() { return groups_; }
  [[nodiscard]] std::span<const Group> groups() const { return groups_; }
  // Negative if the entry has none.
  [[nodiscard]] int fd_of(std::size_t entry) const { return fds_[entry].get(); }
  // Whether a group has met an error since the last call.
  bool take_failure() { return failed_ && std::exchange(failed_, false); }

  // These three write the group's words of a snapshot. Only the counted thread may read registers,
  // which give the time lost to multiplexing as the enabled time, and zero as the running time.
  [[gnu::always_inline]] void read_quickly(Group& group, std::uint64_t* words) {
    if (group.pages == nullptr || !read_registers(group, words)) read_from_kernel(group, words);
  }
  [[gnu::always_inline]] void read_from_kernel(Group& group, std::uint64_t* words) {
    const long got = group.fd < 0 ? 0 : read_directly(group.fd, words + group.word, group.bytes);
    if (got != group.bytes) [[unlikely]]
      read_otherwise(group, words, got);
  }
  [[gnu::always_inline]] static bool read_registers(const Group& group, std::uint64_t* words) {
    std::uint64_t* count = words + group.first_count_word;
    std::uint64_t lost_ns = 0;
    CounterPage* const* page = group.pages;
    do {
      if (!read_from_page(**page, *count++, lost_ns)) return false;
    } while (++page != group.pages + group.members);
    words[group.word + 1] = lost_ns;
    words[group.word + 2] = 0;
    return true;
  }

 private:
  void open(Group& group, std::size_t first_entry);
  void map_pages(Group& group, std::size_t first_entry);
  // For process accounting, and for a read() that failed with the result `got`.
  void read_otherwise(Group& group, std::uint64_t* words, long got);

  std::vector<Group> groups_;
  // By entry.
  std::vector<UniqueFd> fds_;
  std::vector<CounterPage*> pages_;
  pid_t process_;
  bool failed_ = false;
};

}  // namespace pm
