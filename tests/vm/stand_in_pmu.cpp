// For LD_PRELOAD: makes an x86 PMU behave as one that no test machine has, by the name in TEST_PMU.
//   apple     refuses events that lack exclude_guest
//   guest     refuses events with an offcore filter, as if it could not access that register
//   filtered  counts only cycles and instructions, and reads zero for the rest
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>

// The C library's is variadic, which x86-64 calls in the same way.
extern "C" long syscall(long number, void* first, long a, long b, long c, long d, long e) {
  const auto real = reinterpret_cast<decltype(&syscall)>(::dlsym(RTLD_NEXT, "syscall"));
  const char* variable = std::getenv("TEST_PMU");
  if (number != SYS_perf_event_open || first == nullptr || variable == nullptr)
    return real(number, first, a, b, c, d, e);

  perf_event_attr attr = *static_cast<perf_event_attr*>(first);
  const bool generic = attr.type == PERF_TYPE_HARDWARE;
  const bool core = generic || attr.type == PERF_TYPE_HW_CACHE || attr.type == PERF_TYPE_RAW;
  const std::string_view pmu = core ? variable : "";
  if ((pmu == "apple" && attr.exclude_guest == 0) || (pmu == "guest" && attr.config1 != 0)) {
    errno = pmu == "apple" ? EOPNOTSUPP : ENXIO;
    return -1;
  }
  if (pmu == "filtered" && (!generic || attr.config > PERF_COUNT_HW_INSTRUCTIONS))
    attr.exclude_user = attr.exclude_kernel = 1;
  return real(number, &attr, a, b, c, d, e);
}
