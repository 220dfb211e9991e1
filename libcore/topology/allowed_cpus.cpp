#include "topology/allowed_cpus.h"

#include <sched.h>

#include <algorithm>

#include "base/text.h"

namespace pm {

std::optional<CpuList> allowed_cpus(const Sysroot& root) {
  if (!root.folder().empty()) {
    const std::string status = root.read("/proc/self/status").value_or("");
    const auto list = find_field(status, "Cpus_allowed_list");
    auto cpus = list ? parse_cpu_list(*list) : std::nullopt;
    if (cpus) std::ranges::sort(*cpus);
    return cpus;
  }
  std::vector<cpu_set_t> mask(cpu_limit / CPU_SETSIZE);
  const std::size_t size = mask.size() * sizeof(cpu_set_t);
  if (::sched_getaffinity(0, size, mask.data()) != 0) return std::nullopt;
  const auto count = static_cast<std::size_t>(CPU_COUNT_S(size, mask.data()));
  CpuList cpus;
  for (std::size_t cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, size, mask.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

}  // namespace pm
