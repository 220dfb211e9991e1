// Small programs with known counts, for the x86 machines: work MODE [ARGUMENT]. A count can be
// written as 2e7. With REGIONS set in the environment, each loop is the region "spin".
#include "work.h"

#include <fcntl.h>
#include <pm/pm.h>
#include <pthread.h>
#include <sched.h>

#include <array>
#include <stdexcept>

namespace {

long count_of(const char* text) { return static_cast<long>(std::stod(text)); }

// QEMU runs a long turn several times faster for each instruction than a short one.
void run_instructions(long count) {
#if defined(__x86_64__)
  constexpr long turn = 64;
  long turns = count / turn;
  count %= turn;
  if (turns > 0)
    asm volatile("1: .rept 62\n nop\n .endr\n sub $1, %0\n jnz 1b" : "+r"(turns) : : "cc");
#endif
  if (count >= 2) run_loop(count / 2);
}

void spin(long instructions) {
  static const bool regions = std::getenv("REGIONS") != nullptr;
  if (regions) pm_region_begin("spin");
  run_instructions(instructions);
  if (regions) pm_region_end("spin");
}

void move_to(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  if (::sched_setaffinity(0, sizeof set, &set) != 0) throw std::runtime_error{"cannot move"};
}

// A million instructions on CPU 0, and then the given number on CPU 1.
void migrate(const char* instructions) {
  move_to(0);
  spin(1'000'000);
  move_to(1);
  spin(count_of(instructions));
}

// One thread runs the given number of instructions, and another twice as many.
void spin_in_threads(const char* instructions) {
  in_threads(2, [count = count_of(instructions)](long index) { spin((index + 1) * count); });
}

// Prints the name, value and reason of each value of an event set around 1e8 instructions.
void read_set(const char* names) {
  pm_event_set* set = nullptr;
  if (pm_event_set_open(&set, names) < 0 || pm_event_set_start(set) < 0)
    throw std::runtime_error{pm_last_error()};
  spin(100'000'000);
  std::array<pm_value, PM_MAX_VALUES> values{};
  const int count = pm_event_set_stop(set, values.data(), PM_MAX_VALUES);
  for (int i = 0; i < count; ++i) {
    const pm_value& value = values.at(static_cast<std::size_t>(i));
    std::printf("%s %g %s\n", pm_event_set_name(set, i), value.number,
                value.reason ? value.reason : "");
  }
  pm_event_set_close(set);
}

// Closes the library's descriptors in a region, and opens a file under their numbers.
void reopen(const char* file) {
  constexpr int first = 3;
  constexpr int count = 600;
  pm_region_begin("before");
  pm_region_end("before");
  pm_region_begin("reopen");
  ::closefrom(first);
  for (int i = 0; i < count; ++i) ::open(file, O_RDONLY);
  touch_pages(10);
  pm_region_end("reopen");
  for (int fd = first; fd < first + count; ++fd) {
    if (::lseek(fd, 0, SEEK_CUR) > 0) std::printf("someone else read descriptor %d\n", fd);
  }
}

void cancel_a_thread(const char*) {
  spin(1000);
  std::thread thread{[] {
    for (;; ::pthread_testcancel()) spin(1000);
  }};
  ::pthread_cancel(thread.native_handle());
  thread.join();
}

// The process grows by 40 MiB after its main thread has ended.
void end_main_thread(const char*) {
  std::thread{[] {
    ::usleep(500'000);
    const std::vector<char> memory(std::size_t{40} << 20, 1);
    asm volatile("" : : "r"(memory.data()) : "memory");
    ::usleep(400'000);
  }}.detach();
  ::usleep(300'000);
  ::pthread_exit(nullptr);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)(const char*)> modes{
      {"spin", [](const char* instructions) { spin(count_of(instructions)); }},
      {"migrate", migrate},
      {"threads", spin_in_threads},
      {"set", read_set},
      {"reopen", reopen},
      {"cancel", cancel_a_thread},
      {"main-ends", end_main_thread},
  };
  modes.at(argc > 1 ? argv[1] : "")(argc > 2 ? argv[2] : "");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
