#include "process/usage.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/rescale.h"
#include "base/text.h"
#include "os/files.h"
#include "process/process.h"

namespace pm {
namespace {

std::uint64_t to_ns(const timeval& time) {
  return static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_usec * 1000);
}

// Once the first thread has ended, only the others show the process's memory. Zero if none does.
std::uint64_t peak_through_other_threads(pid_t pid) {
  for (const pid_t thread : threads_of(pid)) {
    const auto status = read_file(fmt::format("/proc/{}/task/{}/status", pid, thread));
    if (const auto peak = keyed_number(status, "VmHWM:", 1024)) return *peak;
  }
  return 0;
}

// Over the lines of io.stat, which read "8:0 rbytes=N wbytes=N …".
std::optional<std::uint64_t> sum_after(const std::optional<std::string>& text,
                                       std::string_view key) {
  if (!text) return std::nullopt;
  std::uint64_t sum = 0;
  for (auto at = text->find(key); at != std::string::npos; at = text->find(key, at + 1))
    sum += std::strtoull(text->c_str() + at + key.size(), nullptr, 10);
  return sum;
}

std::optional<std::uint64_t> sum_of(std::optional<std::uint64_t> a,
                                    std::optional<std::uint64_t> b) {
  return a && b ? std::optional{*a + *b} : std::nullopt;
}

}  // namespace

Usage::Usage(const rusage& usage) {
  Usage& self = *this;
  self[Account::user_ns] = to_ns(usage.ru_utime);
  self[Account::system_ns] = to_ns(usage.ru_stime);
  self[Account::cpu_ns] = to_ns(usage.ru_utime) + to_ns(usage.ru_stime);
  self[Account::minor_faults] = usage.ru_minflt;
  self[Account::major_faults] = usage.ru_majflt;
  self[Account::faults] = usage.ru_minflt + usage.ru_majflt;
  self[Account::voluntary_switches] = usage.ru_nvcsw;
  self[Account::involuntary_switches] = usage.ru_nivcsw;
  self[Account::switches] = usage.ru_nvcsw + usage.ru_nivcsw;
  self[Account::read_bytes] = usage.ru_inblock * 512;
  self[Account::write_bytes] = usage.ru_oublock * 512;
  self[Account::max_rss_bytes] = usage.ru_maxrss * 1024;
}

Usage& Usage::operator+=(const Usage& other) {
  for (std::size_t i = 0; i < account_count; ++i) {
    auto& own = accounts_[i];
    const auto& added = other.accounts_[i];
    if (!own || !added) {
      own.reset();
    } else if (static_cast<Account>(i) == Account::max_rss_bytes) {
      own = std::max(*own, *added);
    } else {
      *own += *added;
    }
  }
  return *this;
}

Usage& Usage::operator-=(const Usage& earlier) {
  for (std::size_t i = 0; i < account_count; ++i) {
    auto& own = accounts_[i];
    if (own && static_cast<Account>(i) != Account::max_rss_bytes) {
      *own -= std::min(*own, earlier.accounts_[i].value_or(0));
    }
  }
  return *this;
}

std::optional<Usage> process_usage(pid_t pid, Accounts wanted, ReapedFaults* reaped) {
  const auto file = [pid](const char* name) {
    return read_file(fmt::format("/proc/{}/{}", pid, name));
  };
  const auto stat = file("stat");
  if (!stat) return process_exists(pid) ? std::optional{Usage{}} : std::nullopt;
  const StatFields fields{stat};
  if (!fields[17]) return std::nullopt;
  const auto field = [&](std::size_t number) { return fields[number].value_or(0); };
  if (reaped != nullptr && field(11) > 0) (*reaped)[pid] = field(11);

  Usage usage;
  usage[Account::minor_faults] = field(10) + field(11);
  usage[Account::major_faults] = field(12) + field(13);
  usage[Account::faults] = field(10) + field(11) + field(12) + field(13);
  usage[Account::user_ns] = (field(14) + field(16)) * tick_ns();
  usage[Account::system_ns] = (field(15) + field(17)) * tick_ns();
  usage[Account::cpu_ns] =
      process_clock_ns(pid, CpuClock::exact).value_or((field(14) + field(15)) * tick_ns()) +
      (field(16) + field(17)) * tick_ns();
  // A process that is ending has no memory left to report, and /proc has no peak of reaped
  // children.
  if (wanted.has(Account::max_rss_bytes) && field(11) == 0) {
    const auto status = file("status");
    if (!status) return process_exists(pid) ? std::optional{Usage{}} : std::nullopt;
    const auto peak = keyed_number(status, "VmHWM:", 1024);
    usage[Account::max_rss_bytes] = peak ? *peak : peak_through_other_threads(pid);
  }
  if (wanted.has_any(storage_accounts)) {
    const auto io = file("io");
    usage[Account::read_bytes] = keyed_number(io, "read_bytes:");
    usage[Account::write_bytes] = keyed_number(io, "write_bytes:");
  }
  return usage;
}

void split_by_mode(Usage& usage, std::optional<std::uint64_t> user,
                   std::optional<std::uint64_t> both) {
  const auto cpu_ns = usage[Account::cpu_ns];
  if (!cpu_ns || !user || !both) return;
  usage[Account::user_ns] = *both <= *user ? *cpu_ns : rescale(*cpu_ns, *user, *both);
  usage[Account::system_ns] = *cpu_ns - *usage[Account::user_ns];
}

Usage cgroup_usage(const Cgroup& cgroup, Accounts wanted) {
  const auto file = [&](Accounts accounts, const std::string& folder, const char* name) {
    return wanted.has_any(accounts) && !folder.empty() ? read_file(folder + name) : std::nullopt;
  };
  Usage usage;
  const auto cpu = file(cpu_time_accounts, cgroup.unified_folder, "/cpu.stat");
  usage[Account::cpu_ns] = keyed_number(cpu, "usage_usec", 1000);
  usage[Account::user_ns] = keyed_number(cpu, "user_usec", 1000);
  usage[Account::system_ns] = keyed_number(cpu, "system_usec", 1000);
  if (cgroup.unified_folder.empty()) {
    const auto ticks = file(cpu_time_accounts, cgroup.cpuacct_folder, "/cpuacct.stat");
    const auto user = keyed_number(ticks, "user");
    const auto total = file(cpu_time_accounts, cgroup.cpuacct_folder, "/cpuacct.usage");
    if (total) usage[Account::cpu_ns] = parse_unsigned(trim(*total));
    split_by_mode(usage, user, sum_of(user, keyed_number(ticks, "system")));
  }

  const auto memory =
      file(fault_accounts | Accounts{Account::rss_bytes}, cgroup.memory_folder, "/memory.stat");
  // Version 1 names the sums over the cgroups below total_*.
  const auto of_memory = [&](const char* in_version_2, const char* in_version_1) {
    const bool is_version_2 = cgroup.memory_folder == cgroup.unified_folder;
    return keyed_number(memory, is_version_2 ? in_version_2 : in_version_1);
  };
  usage[Account::faults] = of_memory("pgfault", "total_pgfault");
  usage[Account::major_faults] = of_memory("pgmajfault", "total_pgmajfault");
  usage[Account::rss_bytes] =
      sum_of(of_memory("anon", "total_rss"), of_memory("file_mapped", "total_mapped_file"));

  // Version 1 is left out: it gives what is written back from the page cache to the root cgroup.
  const auto storage = file(storage_accounts, cgroup.unified_folder, "/io.stat");
  usage[Account::read_bytes] = sum_after(storage, " rbytes=");
  usage[Account::write_bytes] = sum_after(storage, " wbytes=");
  return usage;
}

std::uint64_t tick_ns() {
  return 1'000'000'000 / static_cast<std::uint64_t>(::sysconf(_SC_CLK_TCK));
}

}  // namespace pm
