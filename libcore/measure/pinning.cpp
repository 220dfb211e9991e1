#include "measure/pinning.h"

#include <cstdlib>

#include "os/text.h"

namespace pm {

void export_openmp_places(const CpuList& cpus) {
  std::vector<std::string> places;
  for (const int cpu : cpus) places.push_back(fmt::format("{{{}}}", cpu));
  ::setenv("OMP_PLACES", join(places, ",").c_str(), 1);
  ::setenv("OMP_PROC_BIND", "close", 1);
  ::setenv("OMP_NUM_THREADS", std::to_string(cpus.size()).c_str(), 0);
  // The runtimes' own variables would win over the standard ones.
  for (const char* name : {"GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET"}) ::unsetenv(name);
}

}  // namespace pm
