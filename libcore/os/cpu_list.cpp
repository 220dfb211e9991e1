#include "os/cpu_list.h"

#include <sched.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "pm/error.h"

namespace pm {

std::optional<CpuList> parse_cpu_list(std::string_view text) {
  CpuList cpus;
  if (trim(text).empty()) return cpus;
  for (const auto range : split(text, ',')) {
    const auto ends = split(range, '-');
    const auto first = parse_unsigned(ends.front());
    const auto last = parse_unsigned(ends.back());
    if (ends.size() > 2 || !first || !last || *first > *last || *last >= cpu_limit ||
        cpus.size() + (*last - *first) >= cpu_limit) {
      return std::nullopt;
    }
    for (auto cpu = *first; cpu <= *last; ++cpu) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

std::string format_cpu_list(const CpuList& cpus) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(cpus[first])
                                   : fmt::format("{}-{}", cpus[first], cpus[last]));
  }
  return join(ranges, ",");
}

CpuList online_cpus(const Sysroot& root) {
  const std::string_view file = "/sys/devices/system/cpu/online";
  auto cpus = parse_cpu_list(root.read(file).value_or(""));
  if (!cpus || cpus->empty()) {
    throw Error{fmt::format("cannot read the online CPUs from {}", root.path(file)),
                "mount sysfs on /sys"};
  }
  return *cpus;
}

CpuList offline_cpus(const Sysroot& root) {
  const auto present = parse_cpu_list(root.read("/sys/devices/system/cpu/present").value_or(""));
  CpuList offline;
  if (present && !present->empty())
    std::ranges::set_difference(*present, online_cpus(root), std::back_inserter(offline));
  return offline;
}

void set_affinity(pid_t pid, const CpuList& cpus) {
  std::vector<cpu_set_t> mask(cpu_limit / CPU_SETSIZE);
  const std::size_t size = mask.size() * sizeof(cpu_set_t);
  for (const int cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), size, mask.data());
  // The kernel silently drops the CPUs that the cpuset forbids, so read the result back.
  if (::sched_setaffinity(pid, size, mask.data()) != 0 ||
      ::sched_getaffinity(pid, size, mask.data()) != 0) {
    const std::string cause =
        errno == EINVAL ? "they are offline or outside the cpuset" : error_text(errno);
    throw Error{fmt::format("cannot pin to CPUs {}: {}", format_cpu_list(cpus), cause),
                "pm-topology shows the CPUs that this process may use"};
  }
  for (const int cpu : cpus) {
    if (!CPU_ISSET_S(static_cast<std::size_t>(cpu), size, mask.data())) {
      throw Error{fmt::format("cannot pin to CPU {}: it is offline or outside the cpuset", cpu),
                  "pm-topology shows the CPUs that this process may use"};
    }
  }
}

}  // namespace pm
