// The calls of papi.h that make, change and read event sets.
#include <array>
#include <atomic>

#include "event_set.h"

namespace pm::papi {
namespace {

// A fixed table lets a read find its set without a lock.
constexpr int event_set_limit = 16384;
constinit std::array<std::atomic<PapiSet*>, event_set_limit> event_sets{};

// PAPI gives the number that succeeded, unless that is none.
int for_each_code(const int* codes, int count, int set, int (*take)(int, int)) {
  if (codes == nullptr || count <= 0) return PAPI_EINVAL;
  for (int i = 0; i < count; ++i) {
    if (const int result = take(set, codes[i]); result != PAPI_OK) return i == 0 ? result : i;
  }
  return PAPI_OK;
}

}  // namespace

PapiSet& event_set(int number) {
  PapiSet* set = number < 0 || number >= event_set_limit ? nullptr : event_sets.at(number).load();
  if (set == nullptr) throw Failure{PAPI_ENOEVST};
  return *set;
}

void forget_event_sets() {
  for (auto& set : event_sets) {
    if (set != nullptr) delete set.exchange(nullptr);
  }
}

}  // namespace pm::papi

using namespace pm::papi;

// NOLINTBEGIN(readability-identifier-naming)
int PAPI_create_eventset(int* set) {
  return call([&] {
    require(given(set) == PAPI_NULL, PAPI_EINVAL);
    const auto lock = lock_library();
    auto* free =
        std::ranges::find(event_sets, nullptr, [](const auto& each) { return each.load(); });
    require(free != event_sets.end(), PAPI_ENOMEM);
    *free = new PapiSet;
    *set = static_cast<int>(free - event_sets.begin());
  });
}

int PAPI_cleanup_eventset(int set) {
  return call([&] { event_set(set).clear(); });
}

int PAPI_destroy_eventset(int* set) {
  return call([&] {
    require(!event_set(given(set)).is_running(), PAPI_EISRUN);
    require(event_set(*set).codes().empty(), PAPI_EINVAL);
    delete event_sets.at(*set).exchange(nullptr);
    *set = PAPI_NULL;
  });
}

int PAPI_add_event(int set, int code) {
  return call([&] { event_set(set).add(code); });
}
int PAPI_remove_event(int set, int code) {
  return call([&] { event_set(set).remove(code); });
}
int PAPI_add_named_event(int set, const char* name) {
  return call([&] { event_set(set).add(code_of(&given(name))); });
}
int PAPI_remove_named_event(int set, const char* name) {
  return call([&] { event_set(set).remove(code_of(&given(name))); });
}
int PAPI_add_events(int set, int* codes, int count) {
  return for_each_code(codes, count, set, PAPI_add_event);
}
int PAPI_remove_events(int set, int* codes, int count) {
  return for_each_code(codes, count, set, PAPI_remove_event);
}

int PAPI_num_events(int set) {
  return call([&] { return event_set(set).codes().size(); });
}

int PAPI_list_events(int set, int* codes, int* count) {
  return call([&] {
    const std::vector<int>& all = event_set(set).codes();
    require(given(count) == 0 || (*count > 0 && codes != nullptr), PAPI_EINVAL);
    // A count of zero asks how many there are.
    const int given_count = std::min(*count, static_cast<int>(all.size()));
    std::copy_n(all.begin(), given_count, codes);
    *count = *count == 0 ? static_cast<int>(all.size()) : given_count;
  });
}

int PAPI_state(int set, int* state) {
  return call([&] {
    const PapiSet& own = event_set(set);
    given(state) = (own.is_running() ? PAPI_RUNNING : PAPI_STOPPED) |
                   (own.options().is_multiplexed ? PAPI_MULTIPLEXING : 0) |
                   (own.options().pid ? PAPI_ATTACHED : 0) |
                   (own.options().cpu ? PAPI_CPU_ATTACHED : 0);
  });
}

int PAPI_start(int set) {
  return call([&] { event_set(set).start(); });
}
int PAPI_read(int set, long long* values) {
  return call([&] { event_set(set).read(&given(values)); });
}
int PAPI_accum(int set, long long* values) {
  return call([&] { event_set(set).accumulate(&given(values)); });
}
int PAPI_reset(int set) {
  return call([&] { event_set(set).reset(); });
}
int PAPI_stop(int set, long long* values) {
  return call([&] { event_set(set).stop(values); });
}

int PAPI_read_ts(int set, long long* values, long long* cycles) {
  return call([&] {
    event_set(set).read(&given(values));
    given(cycles) = PAPI_get_real_cyc();
  });
}
// NOLINTEND(readability-identifier-naming)
