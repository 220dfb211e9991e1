// Regions of every shape, with known counts.
#define LIKWID_PERFMON
#include <fcntl.h>
#include <likwid-marker.h>
#include <pm/pm.h>
#include <pm/region.h>
#include <pthread.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include <array>
#include <barrier>
#include <csignal>
#include <random>

#include "work.h"

namespace {

void pages_in(const std::string& name, long pages) {
  const pm::Region region{name};
  touch_pages(pages);
}

void nested(const Numbers& /*numbers*/) {
  pages_in("zeta", 100);
  pm_region_begin("outer");
  touch_pages(1000);
  for (int i = 0; i < 3; ++i) {
    pages_in("inner", 200);
    pages_in("zeta", 50);
  }
  pm_region_end("outer");
  pages_in("alpha", 100);
}

void threads(const Numbers& numbers) {
  in_threads(numbers.at(0), [](long i) {
    ::pthread_setname_np(::pthread_self(), ("worker" + std::to_string(i)).c_str());
    for (int call = 0; call < 4; ++call) {
      const pm::Region region{"work"};
      touch_pages(250 * (i + 1));
      std::this_thread::yield();
    }
  });
}

// All are inside the region at once, and the program can then still open a file.
void crowd(const Numbers& numbers) {
  std::barrier all{numbers.at(0), []() noexcept {
                     if (::open("/dev/null", O_RDONLY) < 0) std::abort();
                   }};
  in_threads(numbers.at(0), [&](long /*i*/) {
    const pm::Region region{"crowd"};
    touch_pages(3);
    all.arrive_and_wait();
  });
}

void names(const Numbers& /*numbers*/) {
  const std::string stem = std::string(290, 'n') + R"(, "quoted")";
  for (const std::string& name : {stem + "1", stem + "2"}) pages_in(name, 1);
  for (const char* name : {"a/b", "a\\", "\x1b[31mred", "\xff\xfe", "=1+1"}) pages_in(name, 1);
  const pm::Region a{"a"};
  pages_in("b", 1);
}

void many_names(const Numbers& numbers) {
  std::array<char, 32> name{};
  for (int round = 0; round < 2; ++round) {
    for (long i = 0; i < numbers.at(0); ++i) {
      std::snprintf(name.data(), name.size(), "r%ld", i);
      pm_region_begin(name.data());
      pm_region_end(name.data());
    }
  }
}

void mistakes(const Numbers& /*numbers*/) {
  for (int i = 0; i < 3; ++i) std::printf("%d ", pm_region_end("stray"));
  std::printf("%d %d\n", pm_region_begin(nullptr), pm_region_end(nullptr));
  pages_in("later", 100);
  pm_region_begin("outer");
  pm_region_begin("forgotten");
  pm_region_end("outer");
  std::thread{[] { pm_region_begin("in thread"); }}.join();
  pm_region_begin("open");
  touch_pages(300);
}

void deep(const Numbers& numbers) {
  for (long i = 0; i < numbers.at(0); ++i) pm_region_begin("r");
  for (long i = 0; i < numbers.at(0); ++i) pm_region_end("r");
  pages_in("after", 1);
}

void forks(const Numbers& /*numbers*/) {
  pages_in("before", 500);
  const pm::Region around{"around"};
  if (::fork() == 0) {
    pages_in("child", 700);
    pm_region_end("around");
    pages_in("both", 100);
    std::exit(0);
  }
  ::wait(nullptr);
  if (::fork() == 0) ::_exit(0);
  ::wait(nullptr);
}

void dies(const Numbers& numbers) {
  for (int i = 0; i < 10; ++i) pages_in("done", 100);
  pages_in("again", 100);
  const pm::Region again{"again"};
  const pm::Region never{"never"};
  run_loop(5'000'000);
  std::signal(SIGSEGV, SIG_DFL);
  std::raise(static_cast<int>(numbers.at(0)));
}

// Takes a seed, and how many words of the shared memory's first pages to overwrite.
void scribbles(const Numbers& numbers) {
  nested({});
  const int id = pm_counter_register(PM_COUNTER_PER_WORKER, "tasks", PM_COUNTER_DOUBLE, "help");
  pm_counter_add_double_at(id, 3, 1);
  pm_region_end("stray");
  const char* address = std::getenv("PM_SHARED_MEMORY");
  if (address == nullptr) std::abort();
  auto* words = static_cast<std::uint32_t*>(::shmat(std::stoi(address), nullptr, 0));
  std::mt19937 random{static_cast<unsigned>(numbers.at(0))};
  for (long i = 0; i < numbers.at(1); ++i) {
    const auto value = static_cast<std::uint32_t>(random());
    words[random() % 900] = std::array{value, value % 64 * 64, value % 9, ~0U}.at(random() % 4);
  }
  ::_exit(0);
}

void markers(const Numbers& /*numbers*/) {
  LIKWID_MARKER_INIT;
  LIKWID_MARKER_REGISTER("unused");
  LIKWID_MARKER_START("first");
  touch_pages(9000);
  LIKWID_MARKER_STOP("first");
  LIKWID_MARKER_RESET("first");
  LIKWID_MARKER_START("first");
  touch_pages(1000);
  LIKWID_MARKER_START("second");
  touch_pages(2000);
  LIKWID_MARKER_STOP("first");
  touch_pages(4000);
  LIKWID_MARKER_STOP("second");
  std::array<double, 4> events{};
  int count = events.size();
  int calls = -1;
  double seconds = -1;
  LIKWID_MARKER_GET("second", &count, events.data(), &seconds, &calls);
  std::printf("[%d, %.0f, %d, %f]\n", count, events[0], calls, seconds);
  LIKWID_MARKER_CLOSE;
}

// Takes threads, calls and turns. A thread without regions runs as much as each of the others.
void loops(const Numbers& numbers) {
  in_threads(numbers.at(0) + 1, [&](long i) {
    ::pthread_setname_np(::pthread_self(), i == 0 ? "plain" : "marked");
    if (i == 0) return run_loop(numbers.at(1) * numbers.at(2));
    for (long call = 0; call < numbers.at(1); ++call) {
      const pm::Region region{"loop"};
      run_loop(numbers.at(2));
    }
  });
}

// What `outer` counts beyond its loop is the cost of the empty regions.
void empty(const Numbers& numbers) {
  const pm::Region outer{"outer"};
  for (long i = 0; i < numbers.at(0); ++i) {
    pm_region_begin("empty");
    pm_region_end("empty");
  }
}

void execs(const Numbers& /*numbers*/) {
  pm_region_begin("first program");
  run_loop(1'000'000);
  pm_region_end("first program");
  ::execl("/proc/self/exe", "with_regions", "empty", "10", nullptr);
}

// As a daemon does, it closes all descriptors and opens a file, which must stay its own.
void closes(const Numbers& numbers) {
  pages_in("before", 10);
  if (numbers.at(0) != 0 && ::fork() != 0) {
    ::wait(nullptr);
    return;
  }
  ::closefrom(3);
  const int file = ::open("/proc/self/exe", O_RDONLY);
  pages_in("after", 10);
  std::printf("%ld\n", ::lseek(file, 0, SEEK_CUR));
}

void in_turn(const Numbers& /*numbers*/) {
  for (int i = 0; i < 3; ++i) std::thread{pages_in, "turns", 1000}.join();
  pages_in("single", 1000);
  for (int i = 0; i < 50000; ++i) const pm::Region region{"brief"};
}

// Takes whether the threads enter the region themselves.
void beside(const Numbers& numbers) {
  const pm::Region outer{"outer"};
  in_threads(2, [&](long /*thread*/) {
    if (numbers.at(0) != 0) pm_region_begin("inner");
    run_loop(300'000'000);
    if (numbers.at(0) != 0) pm_region_end("inner");
  });
}

void sleeps(const Numbers& numbers) {
  const pm::Region region{"sleep"};
  for (long i = 0; i < numbers.at(0); ++i) ::usleep(1000);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario({{"nested", nested},
                       {"threads", threads},
                       {"crowd", crowd},
                       {"names", names},
                       {"many-names", many_names},
                       {"mistakes", mistakes},
                       {"deep", deep},
                       {"forks", forks},
                       {"dies", dies},
                       {"scribbles", scribbles},
                       {"markers", markers},
                       {"loops", loops},
                       {"empty", empty},
                       {"execs", execs},
                       {"sleeps", sleeps},
                       {"closes", closes},
                       {"beside", beside},
                       {"in-turn", in_turn}},
                      argc, argv);
}
