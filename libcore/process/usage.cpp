#include "process/usage.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/text.h"
#include "os/files.h"
#include "process/process.h"

namespace pm {
namespace {

std::uint64_t to_ns(const timeval& time) {
  return static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_usec * 1000);
}

std::optional<std::uint64_t> process_cpu_ns(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &time) != 0) return {};
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// The number after `key` on a line of "key number …".
std::optional<std::uint64_t> keyed_number(const std::optional<std::string>& text,
                                          std::string_view key, std::uint64_t factor = 1) {
  if (!text) return std::nullopt;
  for (const auto line : split(*text, '\n')) {
    if (!line.starts_with(key)) continue;
    const auto parts = words(line);
    const auto number =
        parts.size() > 1 && parts[0] == key ? parse_unsigned(parts[1]) : std::nullopt;
    if (number) return *number * factor;
  }
  return std::nullopt;
}

// Once the first thread has ended, only the others show the process's memory. Zero if none does.
std::uint64_t peak_through_other_threads(pid_t pid) {
  for (const pid_t thread : threads_of(pid)) {
    const auto status = read_file(fmt::format("/proc/{}/task/{}/status", pid, thread));
    if (const auto peak = keyed_number(status, "VmHWM:", 1024)) return *peak;
  }
  return 0;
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

std::optional<Usage> process_usage(pid_t pid, Reaped children, UsageDetail detail) {
  const auto file = [pid](const char* name) {
    return read_file(fmt::format("/proc/{}/{}", pid, name));
  };
  const auto stat = file("stat");
  if (!stat) return process_exists(pid) ? std::optional{Usage{}} : std::nullopt;
  // The numbers below are those of proc(5). The third field follows the name in parentheses, which
  // can hold anything.
  const auto fields = words(std::string_view{*stat}.substr(stat->rfind(')') + 1));
  if (fields.size() < 15) return std::nullopt;
  const auto own = [&](std::size_t number) {
    return parse_unsigned(fields[number - 3]).value_or(0);
  };
  const auto reaped = [&](std::size_t number) {
    return children == Reaped::included ? own(number) : 0;
  };

  Usage usage;
  usage.reaped_faults = own(11);
  usage[Account::minor_faults] = own(10) + reaped(11);
  usage[Account::major_faults] = own(12) + reaped(13);
  usage[Account::faults] = own(10) + reaped(11) + own(12) + reaped(13);
  usage[Account::user_ns] = (own(14) + reaped(16)) * tick_ns();
  usage[Account::system_ns] = (own(15) + reaped(17)) * tick_ns();
  usage[Account::cpu_ns] = process_cpu_ns(pid).value_or((own(14) + own(15)) * tick_ns()) +
                           (reaped(16) + reaped(17)) * tick_ns();
  // A process that is ending has no memory left to report, and /proc has no peak of reaped
  // children.
  if (detail.peak && reaped(11) == 0) {
    const auto status = file("status");
    if (!status) return process_exists(pid) ? std::optional{Usage{}} : std::nullopt;
    const auto peak = keyed_number(status, "VmHWM:", 1024);
    usage[Account::max_rss_bytes] = peak ? *peak : peak_through_other_threads(pid);
  }
  if (detail.storage) {
    const auto io = file("io");
    usage[Account::read_bytes] = keyed_number(io, "read_bytes:");
    usage[Account::write_bytes] = keyed_number(io, "write_bytes:");
  }
  return usage;
}

Usage cgroup_usage(const std::string& folder) {
  const auto cpu = read_file(folder + "/cpu.stat");
  const auto memory = read_file(folder + "/memory.stat");
  Usage usage;
  usage[Account::cpu_ns] = keyed_number(cpu, "usage_usec", 1000);
  usage[Account::user_ns] = keyed_number(cpu, "user_usec", 1000);
  usage[Account::system_ns] = keyed_number(cpu, "system_usec", 1000);
  usage[Account::faults] = keyed_number(memory, "pgfault");
  usage[Account::major_faults] = keyed_number(memory, "pgmajfault");
  return usage;
}

std::uint64_t tick_ns() {
  return 1'000'000'000 / static_cast<std::uint64_t>(::sysconf(_SC_CLK_TCK));
}

}  // namespace pm
