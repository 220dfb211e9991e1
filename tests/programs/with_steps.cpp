// Carries out its arguments one after another, so that a test decides who is in which region when.
//
// A step is [WHO:]VERB=ARGUMENT, such as 1:begin=solve. WHO is the main thread if it is left out, 1
// or 2 for two more threads, `both` for those two at once, `new` for a thread that ends with the
// step, and `child` for a process that does. repeat=N carries out all later steps N times.
#define LIKWID_PERFMON
#include <likwid-marker.h>
#include <pm/counter.h>
#include <pm/region.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <fstream>
#include <span>

#include "work.h"

namespace {

using Text = const std::string&;

long number_in(Text text) { return static_cast<long>(std::stod(text)); }

// Under PM_SYSROOT, a made-up socket 0 draws 100 W during this time alone, and socket 1 draws 10 W.
void pass_milliseconds(Text length) {
  std::this_thread::sleep_for(std::chrono::milliseconds{number_in(length)});
  const char* root = std::getenv("PM_SYSROOT");
  for (int socket = 0; root != nullptr && socket < 2; ++socket) {
    std::fstream file{std::string{root} +
                      "/sys/class/powercap/intel-rapl:" + std::to_string(socket) + "/energy_uj"};
    long microjoules = 0;
    file >> microjoules;
    file.clear();
    // One write of a number that is no shorter, so that a reader never finds the file empty.
    file.seekp(0) << microjoules + number_in(length) * (socket == 0 ? 100'000 : 10'000);
  }
}

void move_to_cpu(Text cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(number_in(cpu), &set);
  if (::sched_setaffinity(0, sizeof set, &set) != 0) std::abort();
}

template <typename Type>
std::function<void(Text)> adding_to(const char* counter) {
  return [counter](Text amount) {
    pm::AppCounter<Type>{PM_COUNTER_GLOBAL, counter}.add(static_cast<Type>(number_in(amount)));
  };
}

void carry_out(Text verb, Text argument) {
  static const std::map<std::string, std::function<void(Text)>> verbs{
      {"begin", [](Text name) { pm_region_begin(name.c_str()); }},
      {"process", [](Text name) { pm_region_begin_process(name.c_str()); }},
      {"end", [](Text name) { pm_region_end(name.c_str()); }},
      {"start", [](Text name) { LIKWID_MARKER_START(name.c_str()); }},
      {"stop", [](Text name) { LIKWID_MARKER_STOP(name.c_str()); }},
      {"reset", [](Text name) { LIKWID_MARKER_RESET(name.c_str()); }},
      {"scoped",
       [](Text pages) {
         const pm::ProcessRegion region{"scoped"};
         in_threads(2, [&](long /*index*/) { touch_pages(number_in(pages)); });
       }},
      {"pass", pass_milliseconds},
      {"cpu", move_to_cpu},
      {"pages", [](Text count) { touch_pages(number_in(count)); }},
      {"spin", [](Text instructions) { run_loop(number_in(instructions) / 2); }},
      {"flops", adding_to<double>("flops.dp")},
      {"bytes", adding_to<std::int64_t>("memory.bytes")},
      {"tasks", adding_to<std::int64_t>("tasks")},
      {"signal", [](Text number) { std::raise(static_cast<int>(number_in(number))); }},
      {"signal-parent",
       [](Text number) { ::kill(::getppid(), static_cast<int>(number_in(number))); }},
      {"print", [](Text text) { std::puts(text.c_str()); }}};
  verbs.at(verb)(argument);
}

// Unlike std::binary_semaphore, it never spins, which would add to the counts.
class Semaphore {
 public:
  Semaphore() { ::sem_init(&semaphore_, 0, 0); }
  void release() { ::sem_post(&semaphore_); }
  void acquire() { TEMP_FAILURE_RETRY(::sem_wait(&semaphore_)); }

 private:
  sem_t semaphore_{};
};

// A thread that lasts from its first step to the end of the program.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (!thread_.joinable()) return;
    give({});
    thread_.join();
  }

  void give(std::function<void()> step) {
    step_ = std::move(step);
    if (!thread_.joinable()) thread_ = std::thread{&Worker::work, this};
    given_.release();
  }
  void wait() { done_.acquire(); }

 private:
  void work() {
    for (given_.acquire(); step_; given_.acquire()) {
      step_();
      done_.release();
    }
  }

  std::function<void()> step_;
  Semaphore given_;
  Semaphore done_;
  std::thread thread_;
};

// NOLINTNEXTLINE(misc-no-recursion): once for each repeat.
void carry_out_all(std::span<char*> steps, std::array<Worker, 2>& workers) {
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::string text = steps[i];
    const std::size_t equals = text.find('=');
    const std::size_t verb_at = text.rfind(':', equals) + 1;
    const std::string who = text.substr(0, verb_at);
    const std::string verb = text.substr(verb_at, equals - verb_at);
    const auto step = [&, argument = text.substr(equals + 1)] { carry_out(verb, argument); };
    if (verb == "repeat") {
      for (long turn = number_in(text.substr(equals + 1)); turn > 0; --turn)
        carry_out_all(steps.subspan(i + 1), workers);
      return;
    }
    if (who.empty()) {
      step();
    } else if (who == "new:") {
      std::thread{step}.join();
    } else if (who == "child:") {
      if (::fork() == 0) {
        step();
        ::_exit(0);
      }
      ::wait(nullptr);
    } else {
      const auto chosen = std::span{workers}.subspan(who == "2:" ? 1 : 0, who == "both:" ? 2 : 1);
      for (Worker& worker : chosen) worker.give(step);
      for (Worker& worker : chosen) worker.wait();
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::array<Worker, 2> workers;
  carry_out_all({argv + 1, argv + argc}, workers);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
