// Times the library beside a bare read() and PAPI, for tests/benchmarks/library.py. It prints the
// median nanoseconds of each call as JSON. In the VM a nanosecond is an instruction.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <pm/pm.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <stdexcept>

#include "work.h"

namespace {

using Clock = std::chrono::steady_clock;
// Makes so many calls.
using Batch = std::function<void(long)>;

template <typename Call>
Batch batch_of(Call call) {
  return [call](long calls) {
    for (long i = 0; i < calls; ++i) call();
  };
}

// They take turns, so that drift hits all alike.
void print_medians(const std::map<std::string, Batch>& batches, long rounds, long calls) {
  std::map<std::string, std::vector<double>> times;
  for (long round = 0; round < rounds; ++round) {
    for (const auto& [name, batch] : batches) {
      const auto start = Clock::now();
      batch(calls);
      const std::chrono::duration<double, std::nano> taken = Clock::now() - start;
      times[name].push_back(taken.count() / static_cast<double>(calls));
    }
  }
  const char* separator = "{";
  for (auto& [name, own] : times) {
    std::sort(own.begin(), own.end());
    std::printf("%s\"%s\": %f", separator, name.c_str(), own[own.size() / 2]);
    separator = ", ";
  }
  std::printf("}\n");
}

template <typename Function>
Function* papi(const char* name) {
  static void* const library = ::dlopen(std::getenv("PAPI_LIBRARY"), RTLD_NOW);
  void* function = library == nullptr ? nullptr : ::dlsym(library, name);
  if (function == nullptr) throw std::runtime_error{::dlerror()};
  return reinterpret_cast<Function*>(function);
}

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error{std::string{what} + " failed"};
}

Batch bare_read(bool hardware) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
  attr.config = hardware ? std::uint64_t{PERF_COUNT_HW_INSTRUCTIONS}
                         : std::uint64_t{PERF_COUNT_SW_PAGE_FAULTS};
  attr.exclude_kernel = 1;
  const int fd = static_cast<int>(::syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));
  require(fd >= 0, "perf_event_open");
  return batch_of([fd] {
    std::uint64_t count = 0;
    if (::read(fd, &count, sizeof count) < 0) std::abort();
  });
}

// Each takes rounds and calls. These two then take whether to count instructions, and PAPI's
// version.
void reads(const Numbers& numbers) {
  const bool hardware = numbers.at(2) != 0;
  pm_event_set* set = nullptr;
  require(pm_event_set_open(&set, hardware ? "instructions" : "page-faults") == 0 &&
              pm_event_set_start(set) == 0,
          "pm_event_set_start");
  const int version = static_cast<int>(numbers.at(3));
  int papi_set = -1;
  require(papi<int(int)>("PAPI_library_init")(version) == version &&
              papi<int(int*)>("PAPI_create_eventset")(&papi_set) == 0 &&
              papi<int(int, const char*)>("PAPI_add_named_event")(
                  papi_set, std::getenv("PAPI_EVENTS")) == 0 &&
              papi<int(int)>("PAPI_start")(papi_set) == 0,
          "PAPI_start");
  print_medians({{"bare", bare_read(hardware)},
                 {"pm", batch_of([set] {
                    pm_value value;
                    pm_event_set_read(set, &value, 1);
                  })},
                 {"papi", batch_of([papi_set, read = papi<int(int, long long*)>("PAPI_read")] {
                    long long value = 0;
                    read(papi_set, &value);
                  })}},
                numbers.at(0), numbers.at(1));
}

void regions(const Numbers& numbers) {
  auto* begin = papi<int(const char*)>("PAPI_hl_region_begin");
  auto* end = papi<int(const char*)>("PAPI_hl_region_end");
  require(begin("region") == 0 && end("region") == 0, "PAPI_hl_region_begin");
  print_medians({{"bare", bare_read(numbers.at(2) != 0)},
                 {"pm", batch_of([] {
                    pm_region_begin("region");
                    pm_region_end("region");
                  })},
                 {"papi", batch_of([begin, end] {
                    begin("region");
                    end("region");
                  })}},
                numbers.at(0), numbers.at(1));
  // PAPI would go on to write a file with every call.
  std::fflush(stdout);
  ::_exit(0);
}

void additions(const Numbers& numbers) {
  static std::atomic<std::int64_t> shared;
  const int id = pm_counter_register(PM_COUNTER_GLOBAL, "additions", PM_COUNTER_INT64, nullptr);
  const auto in_two_threads = [](const Batch& batch) -> Batch {
    return [batch](long calls) { in_threads(2, [&](long /*thread*/) { batch(calls); }); };
  };
  print_medians(
      {{"bare", in_two_threads(batch_of([] { shared.fetch_add(1, std::memory_order_relaxed); }))},
       {"pm", in_two_threads(batch_of([id] { pm_counter_add_int64(id, 1); }))}},
      numbers.at(0), numbers.at(1));
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario({{"reads", reads}, {"regions", regions}, {"additions", additions}}, argc,
                      argv);
}
