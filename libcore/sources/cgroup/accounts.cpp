#include "sources/cgroup/accounts.h"

#include <filesystem>

#include "base/text.h"
#include "os/files.h"

namespace pm {
namespace {

// Version 2 has "QUOTA PERIOD" in one file, with "max" for none. Version 1 has two, with -1.
std::optional<double> quota_in(const std::string& folder) {
  const auto file = [&](const char* name) { return read_file(folder + name).value_or(""); };
  const std::string text =
      file("/cpu.max") + file("/cpu.cfs_quota_us") + file("/cpu.cfs_period_us");
  const auto numbers = words(text);
  if (numbers.size() != 2) return std::nullopt;
  const auto quota = parse_unsigned(numbers[0]);
  const auto period = parse_unsigned(numbers[1]);
  if (!quota || period.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(*quota) / static_cast<double>(*period);
}

std::variant<CgroupNumber, Problem> throttling(const Cgroup& cgroup, CgroupAccount account) {
  CgroupNumber number;
  std::vector<std::string> quotas;
  std::string folder =
      std::filesystem::path{cgroup.cpu_folder + "/"}.lexically_normal().parent_path();
  for (; !folder.empty() && path_exists(folder + "/cgroup.procs");
       folder.erase(std::min(folder.rfind('/'), folder.size() - 1))) {
    const auto cpus = quota_in(folder);
    if (!cpus) continue;
    number.paths.push_back(folder + "/cpu.stat");
    quotas.push_back(fmt::format("{:.3g} CPUs for {}", *cpus, folder));
  }
  if (quotas.empty()) return Problem{"the cgroup has no CPU quota, so nothing throttles it"};
  number.caveat = "The CPU quota is " + join(quotas, ", and ");
  if (account != CgroupAccount::throttled_ns) {
    number.key = account == CgroupAccount::periods ? "nr_periods " : "nr_throttled ";
  } else if (cgroup.cpu_folder == cgroup.unified_folder) {
    number.key = "throttled_usec ";
    number.factor = 1000;
  } else {
    number.key = "throttled_time ";
  }
  return number;
}

std::variant<CgroupNumber, Problem> if_readable(const std::string& folder, CgroupNumber number,
                                                Problem otherwise) {
  number.paths[0].insert(0, folder);
  if (folder.empty() || number.read().empty()) return otherwise;
  return number;
}

}  // namespace

std::vector<std::uint64_t> CgroupNumber::read() const {
  std::vector<std::uint64_t> numbers;
  for (const std::string& path : paths) {
    const std::string text = read_file(path).value_or("");
    const auto at = text.find(key);
    if (at == std::string::npos) return {};
    const auto rest = words(std::string_view{text}.substr(at + key.size()));
    const auto number = rest.empty() ? std::nullopt : parse_unsigned(rest.front());
    if (!number) return {};
    numbers.push_back(*number * factor);
  }
  return numbers;
}

std::variant<CgroupNumber, Problem> find_account(const Cgroup& cgroup, CgroupAccount account) {
  // The first line of such a file is about the times when any task stalled, in microseconds.
  const auto pressure = [&](const char* file) {
    return if_readable(cgroup.unified_folder, {{file}, "total=", 1000},
                       {"the kernel keeps no pressure for this cgroup",
                        "it needs cgroup version 2, and CONFIG_PSI or the boot option psi=1"});
  };
  switch (account) {
    case CgroupAccount::cpu_pressure_ns:
      return pressure("/cpu.pressure");
    case CgroupAccount::memory_pressure_ns:
      return pressure("/memory.pressure");
    case CgroupAccount::io_pressure_ns:
      return pressure("/io.pressure");
    case CgroupAccount::memory_bytes:
      return if_readable(
          cgroup.memory_folder,
          {.paths = {cgroup.memory_folder == cgroup.unified_folder ? "/memory.current"
                                                                   : "/memory.usage_in_bytes"}},
          {"the cgroup has no memory controller", "proc::rss gives its processes' memory"});
    default:
      return throttling(cgroup, account);
  }
}

}  // namespace pm
