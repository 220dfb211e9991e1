#include "stat/pinning.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/text.h"

namespace pm {

void pin_openmp_threads(std::vector<std::string>& environment, const CpuList& cpus) {
  // The runtimes' own variables would win over the standard ones.
  constexpr std::array<std::string_view, 5> replaced{
      "OMP_PLACES", "OMP_PROC_BIND", "GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET"};
  std::erase_if(environment, [&](const std::string& entry) {
    return std::ranges::count(replaced, split(entry, '=').front()) > 0;
  });
  std::vector<std::string> places;
  for (const int cpu : cpus) places.push_back(fmt::format("{{{}}}", cpu));
  environment.push_back("OMP_PLACES=" + join(places, ","));
  environment.emplace_back("OMP_PROC_BIND=close");
  if (std::getenv("OMP_NUM_THREADS") == nullptr)
    environment.push_back(fmt::format("OMP_NUM_THREADS={}", cpus.size()));
}

}  // namespace pm
