// What some of a target's threads used during a time, and how much of that time was watched.
#pragma once

#include <algorithm>

#include "process/usage.h"

namespace pm {

// The kernel adds these up for a process, with its ended threads. The rest come thread by thread.
inline constexpr Accounts process_accounts =
    cpu_time_accounts | fault_accounts | memory_accounts | Accounts{Account::lifetime_ns};

template <typename Number>
class PerAccount {
 public:
  Number& operator[](Account account) { return numbers_.at(static_cast<std::size_t>(account)); }
  Number operator[](Account account) const {
    return numbers_.at(static_cast<std::size_t>(account));
  }

 private:
  std::array<Number, account_count> numbers_{};
};

struct Share {
  // Sums of lifetimes. A task that ends between two looks is taken to have ended halfway.
  struct Lifetimes {
    std::uint64_t watched_ns = 0;
    std::uint64_t missed_ns = 0;
  };

  // Increases, except for the levels of memory_accounts.
  PerAccount<std::uint64_t> amounts;
  Accounts unreadable;
  // An unknown amount of these went with children that nobody waited for.
  Accounts lost;
  Lifetimes threads;
  Lifetimes processes;
  // The CPU time of the threads that were looked at, and of all. The gap shows what was missed.
  std::uint64_t watched_cpu_ns = 0;
  std::uint64_t all_cpu_ns = 0;
  // That of the processes that were looked at, and of the children that they waited for.
  std::uint64_t collected_cpu_ns = 0;
  std::uint64_t traced_births = 0;
  // Those that waited for a child, whose CPU time they have only in ticks. It does not add up.
  std::size_t parents = 0;
  // Whether even a gap that late ticks could explain is real.
  bool gap_is_certain = false;
  bool has_unseen_children = false;

  // Adds the `accounts` of `more`, and all that it says about coverage.
  void add(const Share& more, Accounts accounts) {
    accounts.for_each([&](Account account) {
      amounts[account] = memory_accounts.has(account)
                             ? std::max(amounts[account], more.amounts[account])
                             : amounts[account] + more.amounts[account];
    });
    unreadable |= more.unreadable & accounts;
    lost |= more.lost & accounts;
    for (const auto kind : {&Share::threads, &Share::processes}) {
      (this->*kind).watched_ns += (more.*kind).watched_ns;
      (this->*kind).missed_ns += (more.*kind).missed_ns;
    }
    watched_cpu_ns += more.watched_cpu_ns;
    all_cpu_ns += more.all_cpu_ns;
    collected_cpu_ns += more.collected_cpu_ns;
    traced_births += more.traced_births;
    gap_is_certain = gap_is_certain || more.gap_is_certain;
    has_unseen_children = has_unseen_children || more.has_unseen_children;
  }
};

}  // namespace pm
