// PAPI's rates, which need no set-up and cover the time since a thread's last call.
#include <utility>

#include "event_set.h"

namespace pm::papi {
namespace {

struct RateCounter {
  std::vector<int> codes;
  PapiSet set;
  long long real_ns = 0;
  long long cpu_ns = 0;
};
thread_local std::unique_ptr<RateCounter> rate_counter;

// Gives the events' increases. Asking for other events starts again.
std::vector<long long> next_period(const std::vector<int>& codes, float* real_s, float* cpu_s) {
  std::vector<long long> counts(codes.size());
  given(real_s) = given(cpu_s) = 0;
  const bool goes_on = rate_counter && rate_counter->codes == codes;
  if (goes_on) {
    rate_counter->set.accumulate(counts.data());
  } else {
    rate_counter.reset();
    auto counter = std::make_unique<RateCounter>(RateCounter{codes});
    for (const int code : codes) counter->set.add(code);
    counter->set.start();
    rate_counter = std::move(counter);
  }
  const auto seconds_since = [goes_on](long long& last_ns, long long now_ns) {
    const long long passed_ns = now_ns - std::exchange(last_ns, now_ns);
    return goes_on ? static_cast<float>(passed_ns) / 1e9F : 0;
  };
  *real_s = seconds_since(rate_counter->real_ns, PAPI_get_real_nsec());
  *cpu_s = seconds_since(rate_counter->cpu_ns, PAPI_get_virt_nsec());
  return counts;
}

float ratio(long long count, double divisor) {
  return divisor > 0 ? static_cast<float>(static_cast<double>(count) / divisor) : 0;
}

template <typename Body>
int rate_call(const Body& body) {
  PAPI_library_init(PAPI_VER_CURRENT);
  return call(body);
}

int per_cpu_second(int code, bool is_allowed, float* real_s, float* cpu_s, long long* count,
                   float* rate) {
  return rate_call([&] {
    require(is_allowed, PAPI_ENOEVNT);
    given(count) = next_period({code}, real_s, cpu_s)[0];
    given(rate) = ratio(*count, *cpu_s * 1e6);
  });
}

}  // namespace
}  // namespace pm::papi

using namespace pm::papi;

// NOLINTBEGIN(readability-identifier-naming)
int PAPI_ipc(float* real_s, float* cpu_s, long long* instructions, float* per_cycle) {
  return rate_call([&] {
    const auto counts = next_period({PAPI_TOT_INS, PAPI_TOT_CYC}, real_s, cpu_s);
    given(instructions) = counts[0];
    given(per_cycle) = ratio(counts[0], static_cast<double>(counts[1]));
  });
}

int PAPI_epc(int code, float* real_s, float* cpu_s, long long* reference_cycles, long long* cycles,
             long long* events, float* per_cycle) {
  return rate_call([&] {
    std::vector<int> codes{code == 0 ? PAPI_TOT_INS : code, PAPI_TOT_CYC};
    // As in PAPI, reference cycles are zero on a CPU that has none.
    static const bool has_reference = PAPI_query_event(PAPI_REF_CYC) == PAPI_OK;
    if (has_reference) codes.push_back(PAPI_REF_CYC);
    const auto counts = next_period(codes, real_s, cpu_s);
    given(events) = counts[0];
    given(cycles) = counts[1];
    given(reference_cycles) = has_reference ? counts[2] : 0;
    given(per_cycle) = ratio(counts[0], static_cast<double>(counts[1]));
  });
}

int PAPI_flips_rate(int code, float* real_s, float* cpu_s, long long* instructions,
                    float* millions_a_second) {
  const bool is_allowed = code == PAPI_FP_INS || code == PAPI_VEC_SP || code == PAPI_VEC_DP;
  return per_cpu_second(code, is_allowed, real_s, cpu_s, instructions, millions_a_second);
}

int PAPI_flops_rate(int code, float* real_s, float* cpu_s, long long* operations,
                    float* millions_a_second) {
  const bool is_allowed = code == PAPI_FP_OPS || code == PAPI_SP_OPS || code == PAPI_DP_OPS;
  return per_cpu_second(code, is_allowed, real_s, cpu_s, operations, millions_a_second);
}

int PAPI_rate_stop() { return std::exchange(rate_counter, nullptr) ? PAPI_OK : PAPI_ENOEVNT; }
// NOLINTEND(readability-identifier-naming)
