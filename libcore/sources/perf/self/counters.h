// A thread's own counters, read without allocation or lock, and where possible without the kernel.
#pragma once

#include <cerrno>
#include <span>
#include <vector>

#include "os/unique_fd.h"
#include "sources/perf/self/machine_reads.h"
#include "sources/perf/self/plan.h"

namespace pm {

// The errors that are not a system call's.
inline constexpr int error_displaced = -1;
inline constexpr int error_unreachable = -2;
Problem thread_counter_problem(int error);

class ThreadCounters {
 public:
  struct Group {
    // Set if every member may be read from user space.
    CounterPage* const* pages = nullptr;
    // The leader's. Negative for accounts, and after an error.
    int fd = -1;
    std::uint32_t word = 0;
    std::uint32_t first_count_word = 0;
    std::uint32_t members = 0;
    std::uint32_t bytes = 0;
    // An errno value, or one of the above.
    int error = 0;
    // For the reader: the difference of the two times when it last had them exactly.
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

  // Each writes the group's words of a snapshot. This one serves only the counted thread, and of
  // the two times it may give just the difference.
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
  // `got` is what the kernel's read gave, if there was one.
  void read_otherwise(Group& group, std::uint64_t* words, long got);

  std::vector<Group> groups_;
  // By entry.
  std::vector<UniqueFd> fds_;
  std::vector<CounterPage*> pages_;
  pid_t process_;
  bool failed_ = false;
};

}  // namespace pm
