// Calls the library in threads that have been cancelled. Each must get through its calls, and end
// at its own next cancellation point or as it returns.
#include <pm/listing.h>
#include <pm/rates.h>
#include <pm/topology.h>
#include <pthread.h>

#include "work.h"

namespace {

void regions() {
  pm_region_begin("cancelled");
  touch_pages(100);
  pm_region_end("cancelled");
}

void c_event_set() {
  pm_event_set* set = nullptr;
  std::vector<pm_value> values(PM_MAX_VALUES);
  if (pm_event_set_open_process(&set, "page-faults,proc::cpu-time,sys::busy-time", 0) < 0) return;
  pm_event_set_start(set);
  pm_event_set_read(set, values.data(), PM_MAX_VALUES);
  pm_event_set_accumulate(set, values.data(), PM_MAX_VALUES);
  pm_event_set_reset(set);
  pm_event_set_stop(set, values.data(), PM_MAX_VALUES);
  pm_event_set_start(set);
  pm_event_set_close(set);
}

void cpp_event_set() {
  pm::EventSet events{"page-faults,sys::busy-time"};
  events.start();
  static_cast<void>(events.read());
  events = pm::EventSet{"task-clock"};
  events.start();
}

void counters() {
  const int id = pm_counter_register(PM_COUNTER_GLOBAL, "steps", PM_COUNTER_INT64, "");
  const auto listener = [](const pm_counter_sample*, int, void*) { ::usleep(1); };
  const int handle = pm_counter_listen(&id, 1, listener, nullptr);
  pm_counter_publish(PM_COUNTER_GLOBAL, 0);
  pm_counter_unlisten(handle);
  pm_counter_list_all(stderr);
}

void machine() {
  pm_rate rate{};
  pm_rate_ipc(&rate);
  pm_hardware_counters();
  static_cast<void>(pm::list_events("proc::*"));
  static_cast<void>(pm::select_cpus("0"));
  static_cast<void>(pm::nominal_clock_hz());
}

struct Trial {
  void (*calls)();
  bool tests_for_cancellation;
  bool got_through = false;
};

void* run_cancelled(void* argument) {
  Trial& trial = *static_cast<Trial*>(argument);
  ::pthread_cancel(::pthread_self());
  trial.calls();
  trial.got_through = true;
  if (trial.tests_for_cancellation) ::pthread_testcancel();
  return nullptr;
}

// Takes whether the threads end at a cancellation point, and prints how many ended as they should.
void cancel(const Numbers& numbers) {
  int sound = 0;
  for (const auto calls : {regions, c_event_set, cpp_event_set, counters, machine}) {
    Trial trial{calls, numbers.at(0) != 0};
    pthread_t thread{};
    void* result = nullptr;
    if (::pthread_create(&thread, nullptr, run_cancelled, &trial) != 0) return;
    ::pthread_join(thread, &result);
    if (trial.got_through && (result == PTHREAD_CANCELED) == trial.tests_for_cancellation) ++sound;
  }
  std::printf("%d\n", sound);
}

}  // namespace

int main(int argc, char** argv) { return run_scenario({{"cancel", cancel}}, argc, argv); }
