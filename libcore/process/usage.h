// The kernel's accounting of processes and cgroups, which needs no permission.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "os/cgroup.h"

namespace pm {

enum class Account {
  cpu_ns,
  user_ns,
  system_ns,
  faults,
  minor_faults,
  major_faults,
  switches,
  voluntary_switches,
  involuntary_switches,
  read_bytes,
  write_bytes,
  max_rss_bytes,
  // Programs that were linked with a released library know the numbers of those above.
  queued_ns,
  blocked_ns,
  rss_bytes,
  // Of processes, however many threads they have.
  lifetime_ns,
};
inline constexpr std::size_t account_count = 16;

class Accounts {
 public:
  constexpr Accounts(std::initializer_list<Account> accounts = {}) {
    for (const Account account : accounts) bits_ |= 1U << static_cast<unsigned>(account);
  }

  [[nodiscard]] constexpr bool empty() const { return bits_ == 0; }
  [[nodiscard]] constexpr bool has(Account account) const { return has_any({account}); }
  [[nodiscard]] constexpr bool has_any(Accounts others) const {
    return (bits_ & others.bits_) != 0;
  }
  constexpr Accounts operator|(Accounts others) const { return Accounts{bits_ | others.bits_}; }
  constexpr Accounts operator&(Accounts others) const { return Accounts{bits_ & others.bits_}; }
  constexpr Accounts operator-(Accounts others) const { return Accounts{bits_ & ~others.bits_}; }
  constexpr Accounts& operator|=(Accounts others) { return *this = *this | others; }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (unsigned rest = bits_; rest != 0; rest &= rest - 1)
      visit(static_cast<Account>(std::countr_zero(rest)));
  }

 private:
  explicit constexpr Accounts(unsigned bits) : bits_{bits} {}

  unsigned bits_ = 0;
};

inline constexpr Accounts mode_accounts{Account::user_ns, Account::system_ns};
inline constexpr Accounts cpu_time_accounts = mode_accounts | Accounts{Account::cpu_ns};
inline constexpr Accounts fault_accounts{Account::faults, Account::minor_faults,
                                         Account::major_faults};
inline constexpr Accounts switch_accounts{Account::switches, Account::voluntary_switches,
                                          Account::involuntary_switches};
inline constexpr Accounts storage_accounts{Account::read_bytes, Account::write_bytes};
inline constexpr Accounts wait_accounts{Account::queued_ns, Account::blocked_ns};
inline constexpr Accounts memory_accounts{Account::max_rss_bytes, Account::rss_bytes};

// An account is empty where it is not known.
class Usage {
 public:
  Usage() = default;
  explicit Usage(const rusage& usage);

  std::optional<std::uint64_t>& operator[](Account account) {
    return accounts_.at(static_cast<std::size_t>(account));
  }
  const std::optional<std::uint64_t>& operator[](Account account) const {
    return accounts_.at(static_cast<std::size_t>(account));
  }

  // Totals add up, the peak is the larger one, and what either side lacks stays unknown.
  Usage& operator+=(const Usage& other);
  // Leaves the peak alone, and stops at zero.
  Usage& operator-=(const Usage& earlier);

 private:
  std::array<std::optional<std::uint64_t>, account_count> accounts_{};
};

// Of each process that has waited for a child, those children's page faults. They are exact, and so
// show when its CPU time has gained theirs, which /proc rounds down to ticks.
using ReapedFaults = std::map<pid_t, std::uint64_t>;

// A live process, with the children that it has waited for. Context switches are
// unknown: /proc drops those of a thread when it ends. So is what cannot be read. Nothing if the
// process is gone.
std::optional<Usage> process_usage(pid_t pid, Accounts wanted, ReapedFaults* reaped);

// As getrusage() does, it splits the exact CPU time in the ratio that the ticks found.
void split_by_mode(Usage& usage, std::optional<std::uint64_t> user,
                   std::optional<std::uint64_t> both);

// What the cgroup's controllers keep of `wanted`, for it and the cgroups under it.
Usage cgroup_usage(const Cgroup& cgroup, Accounts wanted);

// The length of the clock ticks that /proc counts time in.
std::uint64_t tick_ns();

}  // namespace pm
