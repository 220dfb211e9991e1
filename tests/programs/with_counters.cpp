// Application counters with known values.
#include <pm/counter.h>
#include <sys/wait.h>

#include <csignal>
#include <limits>

#include "work.h"

namespace {

using Count = pm::AppCounter<std::int64_t>;

void kinds(const Numbers& /*numbers*/) {
  Count{PM_COUNTER_GLOBAL, "large", "Past 2^53"}.add(9'007'199'254'740'993);
  Count{PM_COUNTER_GLOBAL, "negative"}.add(-5);
  pm::AppCounter<double>{PM_COUNTER_GLOBAL, "real"}.add(0.25);
  pm::AppCounter<float>{PM_COUNTER_GLOBAL, "nan"}.set(std::numeric_limits<float>::quiet_NaN());
  const Count unused{PM_COUNTER_GLOBAL, "unused"};
  Count{PM_COUNTER_GLOBAL, "odd, \"name\""}.add(1);
  const pm::AppCounter<std::int32_t> level{PM_COUNTER_GLOBAL, "level"};
  const Count peak{PM_COUNTER_PER_WORKER, "peak"};
  for (const int value : {3, 42, 7}) {
    level.set(value);
    peak.max_at(0, value);
    peak.max_at(5, -value);
  }
  const Count work{PM_COUNTER_PER_CODELET, "work"};
  work.add_at(pm_codelet_register("gemm"), 10);
  work.add_at(pm_codelet_register("trsm"), 20);
  work.add_at(7, 30);
}

// Takes threads and additions. A listener reads meanwhile.
void threads(const Numbers& numbers) {
  const Count all{PM_COUNTER_GLOBAL, "all"};
  const Count each{PM_COUNTER_PER_WORKER, "each"};
  const Count busy = Count::level(PM_COUNTER_GLOBAL, "busy");
  long heard = 0;
  const int id = each.id();
  pm_counter_listen(
      &id, 1,
      [](const pm_counter_sample* samples, int /*count*/, void* sum) {
        *static_cast<long*>(sum) += samples[0].count;
      },
      &heard);
  in_threads(numbers.at(0), [&](long worker) {
    busy.add(1);
    for (long i = 0; i < numbers.at(1); ++i) {
      all.add(1);
      each.add_at(static_cast<int>(worker), 2);
    }
    busy.add(-1);
    pm_counter_publish(PM_COUNTER_PER_WORKER, static_cast<int>(worker));
  });
  std::printf("[%ld, %ld, %ld]\n", all.value(), each.value(), heard);
}

// The counters come late, and the level falls.
void slowly(const Numbers& /*numbers*/) {
  ::usleep(60'000);
  const Count tasks{PM_COUNTER_PER_WORKER, "tasks"};
  const Count queue{PM_COUNTER_GLOBAL, "queue"};
  for (int i = 0; i < 20; ++i) {
    tasks.add_at(i % 2, 5);
    queue.set(20 - i);
    touch_pages(500);
    ::usleep(10'000);
  }
}

// Takes which codelet to register first, and how often to start again.
void codelets(const Numbers& numbers) {
  const Count work{PM_COUNTER_PER_CODELET, "work"};
  work.add_at(pm_codelet_register(numbers.at(0) == 0 ? "gemm" : "trsm"), 100 + numbers.at(0));
  Count{PM_COUNTER_GLOBAL, "level"}.set(8);
  if (numbers.at(1) > 0) ::execl("/proc/self/exe", "with_counters", "codelets", "1", "0", nullptr);
}

void forks(const Numbers& /*numbers*/) {
  const Count tasks{PM_COUNTER_GLOBAL, "tasks"};
  tasks.add(1000);
  if (::fork() == 0) {
    tasks.add(30);
    std::printf("%ld ", tasks.value());
    std::fflush(stdout);
    std::raise(SIGKILL);
  }
  ::wait(nullptr);
  tasks.add(4);
  std::printf("%ld\n", tasks.value());
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario({{"kinds", kinds},
                       {"threads", threads},
                       {"slowly", slowly},
                       {"forks", forks},
                       {"codelets", codelets}},
                      argc, argv);
}
