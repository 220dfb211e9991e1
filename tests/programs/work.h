// Work whose counts are known, and the choosing of a scenario, for the programs that use the
// library.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

// Exactly one page fault each, also under a sanitizer.
__attribute__((no_sanitize("address", "thread"))) inline void touch_pages(long count) {
  const long page_bytes = ::sysconf(_SC_PAGESIZE);
  const auto bytes = static_cast<std::size_t>(count * page_bytes);
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) std::abort();
  ::madvise(memory, bytes, MADV_NOHUGEPAGE);
  for (long page = 0; page < count; ++page)
    static_cast<volatile char*>(memory)[page * page_bytes] = 1;
  ::munmap(memory, bytes);
}

// Exactly two instructions a turn.
inline void run_loop(long turns) {
#if defined(__aarch64__)
  asm volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(turns) : : "cc");
#else
  asm volatile("1: dec %0\n jnz 1b" : "+r"(turns) : : "cc");
#endif
}

inline void in_threads(long count, const std::function<void(long)>& body) {
  std::vector<std::thread> threads;
  for (long i = 0; i < count; ++i) threads.emplace_back(body, i);
  for (std::thread& thread : threads) thread.join();
}

// A scenario takes the numbers that follow its name on the command line.
using Numbers = std::vector<long>;
using Scenarios = std::map<std::string, std::function<void(const Numbers&)>>;

inline int run_scenario(const Scenarios& scenarios, int argc, char** argv) noexcept {
  try {
    Numbers numbers;
    for (int i = 2; i < argc; ++i) numbers.push_back(std::stol(argv[i]));
    scenarios.at(argc > 1 ? argv[1] : "")(numbers);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
