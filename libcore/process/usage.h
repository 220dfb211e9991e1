// The kernel's accounting of processes and cgroups, which needs no permission.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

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
};
inline constexpr std::size_t account_count = 12;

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

  // From process_usage(): the minor faults of the children that the process has waited for. Every
  // child has some, so a rise shows that one has ended.
  std::uint64_t reaped_faults = 0;

 private:
  std::array<std::optional<std::uint64_t>, account_count> accounts_{};
};

// What to read beyond times and faults; each costs another file.
struct UsageDetail {
  bool peak = false;
  bool storage = false;
};

enum class Reaped { left_out, included };

// A live process, with or without the children that it has waited for. Context switches are
// unknown: /proc drops those of a thread when it ends. So is what cannot be read. Nothing if the
// process is gone.
std::optional<Usage> process_usage(pid_t pid, Reaped children, UsageDetail detail);

// `folder` is in the version 2 hierarchy.
Usage cgroup_usage(const std::string& folder);

// The length of the clock ticks that /proc counts time in.
std::uint64_t tick_ns();

}  // namespace pm
