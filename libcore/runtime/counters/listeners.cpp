#include "runtime/counters/listeners.h"

#include <mutex>
#include <new>

#include "base/text.h"
#include "model/reading.h"
#include "os/no_cancellation.h"
#include "pm/error.h"
#include "runtime/counters/thread_cells.h"

namespace pm {
namespace {

struct CounterListener {
  std::vector<const CounterDescription*> counters;
  pm_counter_listener function = nullptr;
  void* context = nullptr;
};

// A listener is the program's code, which may wait for another thread, so it must not run under the
// library's lock.
struct CounterListeners {
  CounterListeners() {
    ::pthread_atfork(nullptr, nullptr, [] { new (&all().mutex) std::recursive_mutex; });
  }
  static CounterListeners& all() {
    static CounterListeners& listeners = *new CounterListeners;
    return listeners;
  }

  std::recursive_mutex mutex;
  std::map<int, CounterListener> by_handle;
  std::atomic<bool> any = false;
  int next_handle = 0;
};

}  // namespace

int add_listener(std::span<const int> ids, pm_counter_listener function, void* context) {
  CounterListener listener{{}, function, context};
  for (const int id : ids) listener.counters.push_back(&counter_with_id(id));
  CounterListeners& listeners = CounterListeners::all();
  const std::lock_guard lock{listeners.mutex};
  listeners.by_handle.emplace(listeners.next_handle, std::move(listener));
  listeners.any = true;
  return listeners.next_handle++;
}

void remove_listener(int handle) {
  CounterListeners& listeners = CounterListeners::all();
  const std::lock_guard lock{listeners.mutex};
  if (listeners.by_handle.erase(handle) == 0) {
    throw UsageError{fmt::format("no listener has the handle {}", handle),
                     "use what pm_counter_listen() gave, once"};
  }
  listeners.any = !listeners.by_handle.empty();
}

void call_listeners(CounterScope scope, int index) {
  if (scope == CounterScope::global) {
    index = no_index;
  } else if (index < 0 || index >= app_index_limit) {
    throw UsageError{fmt::format("{} is no index of a worker or codelet", index),
                     fmt::format("give 0 to {}", app_index_limit - 1)};
  }
  CounterListeners& listeners = CounterListeners::all();
  if (!listeners.any) return;
  const NoCancellation no_cancellation;
  const std::lock_guard lock{listeners.mutex};
  // By handle, since a listener may add and remove others.
  const int end = listeners.next_handle;
  for (int handle = 0;; ++handle) {
    const auto next = listeners.by_handle.lower_bound(handle);
    if (next == listeners.by_handle.end() || next->first >= end) return;
    handle = next->first;
    std::vector<pm_counter_sample> samples;
    for (const CounterDescription* counter : next->second.counters) {
      if (counter->scope != scope) continue;
      const long double value = counter_value(counter->id, index);
      samples.push_back({counter->id, index, static_cast<double>(value), nearest_integer(value)});
    }
    if (samples.empty()) continue;
    add_to(own_cell(OwnCounter::listener_calls), 1);
    next->second.function(samples.data(), static_cast<int>(samples.size()), next->second.context);
  }
}

}  // namespace pm
