// Event sets on known work. Each scenario prints JSON, and takes its events from TEST_EVENTS.
#include <pm/rates.h>

#include <atomic>

#include "work.h"

namespace {

std::atomic<long> allocations = 0;

// It is made before any static of the library's.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const std::string early_name = []() -> std::string {
  const char* names = std::getenv("EARLY_EVENTS");
  pm_event_set* set = nullptr;
  if (names == nullptr) return "";
  std::string found =
      pm_event_set_open(&set, names) < 0 ? pm_last_error() : pm_event_set_name(set, 0);
  pm_event_set_close(set);
  return found;
}();

const char* events_to_test() { return std::getenv("TEST_EVENTS"); }

void print_values(const pm::EventValues& values) {
  std::printf("{\"counts\": [");
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::printf("%s%s", i == 0 ? "" : ", ",
                values[i].available() ? std::to_string(values[i].count()).c_str() : "null");
  }
  std::printf("], \"coverage\": %f}\n", values[0].coverage());
}

// Takes turns, and how many times to yield between them.
void loop(const Numbers& numbers) {
  pm::EventSet events{events_to_test()};
  events.start();
  for (long i = 0; i < numbers.at(1); ++i) {
    run_loop(numbers.at(0) / numbers.at(1));
    ::usleep(1);
  }
  print_values(events.read());
}

// Takes fresh pages. Prints the values, and then which of them are of user space only.
void domains(const Numbers& numbers) {
  pm::EventSet events{events_to_test()};
  events.start();
  touch_pages(numbers.at(0));
  print_values(events.stop());
  for (std::size_t i = 0; i < events.size(); ++i) std::printf("%d ", events.user_only(i) ? 1 : 0);
}

// What reads add to the first event, for C and for C++.
void read_cost(const Numbers& numbers) {
  pm_event_set* set = nullptr;
  std::vector<pm_value> values(PM_MAX_VALUES);
  if (pm_event_set_open(&set, events_to_test()) < 0) throw pm::Error{pm_last_error()};
  const long reads = numbers.at(0);
  pm_event_set_start(set);
  for (long i = 0; i < reads; ++i) pm_event_set_read(set, values.data(), PM_MAX_VALUES);
  pm_event_set_close(set);

  pm::EventSet events{events_to_test()};
  events.start();
  for (long i = 1; i < reads; ++i) static_cast<void>(events.read());
  const std::int64_t count = events.read()[0].count();
  std::printf("{\"c\": %ld, \"c++\": %ld}\n", values[0].count / reads, count / reads);
}

void threads(const Numbers& numbers) {
  pm::EventSet process = pm::EventSet::for_process(events_to_test());
  process.start();
  std::atomic<long> sum = 0;
  in_threads(numbers.at(0), [&](long /*i*/) {
    pm::EventSet own{events_to_test()};
    own.start();
    touch_pages(numbers.at(1));
    sum += own.stop()[0].count();
  });
  std::printf("{\"threads\": %ld, \"process\": %ld}\n", sum.load(), process.read()[0].count());
}

// Two sets of all the counters, of which only one runs at a time.
void take_turns(const Numbers& numbers) {
  pm::EventSet first{events_to_test()};
  pm::EventSet second{events_to_test()};
  pm::EventValues sums;
  for (pm::EventSet* set : {&first, &second, &first, &second}) {
    set->start();
    run_loop(numbers.at(0));
    set->accumulate(sums);
    set->stop();
  }
  print_values(sums);
}

// Takes stretches and turns.
void accumulates(const Numbers& numbers) {
  pm::EventSet events{events_to_test()};
  pm::EventValues sums;
  events.start();
  for (long i = 0; i < numbers.at(0); ++i) {
    run_loop(numbers.at(1));
    events.accumulate(sums);
  }
  print_values(sums);
}

void rates(const Numbers& numbers) {
  pm_rate first{};
  pm_rate second{};
  pm_rate third{};
  if (pm_rate_ipc(&first) < 0) throw pm::Error{pm_last_error()};
  run_loop(numbers.at(0));
  pm_rate_ipc(&second);
  run_loop(numbers.at(0));
  pm_rate_ipc(&third);
  const int mixed = pm_rate_flops(&first);
  std::printf("{\"totals\": [%ld, %ld, %ld], \"ipc\": %f, \"mixed\": %d, \"counters\": %d}\n",
              first.total, second.total, third.total, third.rate, mixed, pm_hardware_counters());
}

// For the thread, and then for the process.
void count_allocations(const Numbers& /*numbers*/) {
  for (const bool thread : {true, false}) {
    pm::EventSet events =
        thread ? pm::EventSet{events_to_test()} : pm::EventSet::for_process(events_to_test());
    events.start();
    const long before = allocations;
    for (int i = 0; i < 100; ++i) {
      touch_pages(1);
      static_cast<void>(events.read());
    }
    std::printf("%ld\n", allocations - before);
  }
}

// For the thread, and then for the process: a read, a stop, and a second start and stop.
void pages(const Numbers& numbers) {
  for (const bool thread : {true, false}) {
    pm::EventSet events =
        thread ? pm::EventSet{events_to_test()} : pm::EventSet::for_process(events_to_test());
    events.start();
    touch_pages(numbers.at(0));
    print_values(events.read());
    touch_pages(numbers.at(0));
    print_values(events.stop());
    touch_pages(numbers.at(0));
    events.start();
    touch_pages(numbers.at(0));
    print_values(events.stop());
  }
}

void sleeps(const Numbers& numbers) {
  pm::EventSet events = numbers.at(1) == 0 ? pm::EventSet{events_to_test()}
                                           : pm::EventSet::for_process(events_to_test());
  events.start();
  for (long i = 0; i < numbers.at(0); ++i) ::usleep(500);
  print_values(events.read());
}

}  // namespace

#ifndef PM_SANITIZED
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}
#endif

int main(int argc, char** argv) {
  return run_scenario({{"loop", loop},
                       {"domains", domains},
                       {"read-cost", read_cost},
                       {"threads", threads},
                       {"take-turns", take_turns},
                       {"rates", rates},
                       {"accumulates", accumulates},
                       {"sleeps", sleeps},
                       {"pages", pages},
                       {"early", [](const Numbers&) { std::puts(early_name.c_str()); }},
                       {"allocations", count_allocations}},
                      argc, argv);
}
