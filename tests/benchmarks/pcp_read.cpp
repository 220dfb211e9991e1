// Prints the median nanoseconds of an event set's read of a PCP metric, and of a bare pmFetch.
#include <pcp/pmapi.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include "pm/pm.h"

namespace {

template <typename Call>
void time_calls(std::vector<double>& times_ns, const Call& call) {
  for (int i = 0; i < 50; ++i) {
    const auto begin = std::chrono::steady_clock::now();
    if (!call()) std::abort();
    times_ns.push_back(static_cast<double>((std::chrono::steady_clock::now() - begin).count()));
  }
}

double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace

// Takes a metric without instances. The host is PM_PCP_HOST.
int main(int argc, char** argv) {
  const char* host = std::getenv("PM_PCP_HOST");
  if (argc != 2 || host == nullptr) return 2;
  const char* metric = argv[1];
  pm_event_set* set = nullptr;
  pmID id = 0;
  // The set connects first, as it would in a program that has no context of its own.
  if (pm_event_set_open(&set, (std::string{"pcp::"} + metric).c_str()) < 0 ||
      pm_event_set_start(set) < 0)
    return 1;
  const int sets_context = pmWhichContext();
  const int bare_context = pmNewContext(PM_CONTEXT_HOST, host);
  if (bare_context < 0 || pmLookupName(1, &metric, &id) < 0) return 1;

  std::vector<double> own;
  std::vector<double> bare;
  for (int turn = 0; turn < 400; ++turn) {
    pmUseContext(sets_context);
    time_calls(own, [&] {
      pm_value value;
      return pm_event_set_read(set, &value, 1) == 1 && value.status == PM_COUNTED;
    });
    pmUseContext(bare_context);
    time_calls(bare, [&] {
      pmResult* result = nullptr;
      if (pmFetch(1, &id, &result) < 0) return false;
      pmFreeResult(result);
      return true;
    });
  }
  std::printf("%.0f %.0f\n", median(own), median(bare));
  pm_event_set_close(set);
}
