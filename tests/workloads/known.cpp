// Does an amount of work that is known beforehand. Run it bare for its modes.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>

namespace {

alignas(8) volatile long watched;
int sink = -1;
long first;
long second;
long third;
pthread_barrier_t barrier;
volatile std::sig_atomic_t signals_seen;

using Body = void* (*)(void*);

long number_in(void* argument) { return reinterpret_cast<long>(argument); }

pthread_t start(Body body, long number) {
  pthread_t thread{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (pthread_create(&thread, nullptr, body, reinterpret_cast<void*>(number)) != 0) std::abort();
  return thread;
}

void write_times(long count) {
  for (long i = 0; i < count; ++i) {
    if (write(sink, "", 1) != 1) std::abort();
  }
}

void* store(void*) {
  for (long i = 0; i < first; ++i) watched = i;
  return nullptr;
}

// Exactly two instructions a turn.
void loop(long turns) {
#ifdef __aarch64__
  asm volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(turns) : : "cc");
#else
  asm volatile("1: dec %0\n jnz 1b" : "+r"(turns) : : "cc");
#endif
}

void move_to(long cpu) {
  cpu_set_t one{};
  CPU_SET(cpu, &one);
  if (sched_setaffinity(0, sizeof one, &one) != 0) std::abort();
}

void say_ready() {
  std::puts("ready");
  std::fflush(stdout);
}

void name_self(long number) {
  std::array<char, 32> name{};
  std::snprintf(name.data(), name.size(), "worker%ld", number);
  prctl(PR_SET_NAME, name.data());
}

void* named_writer(void* argument) {
  name_self(number_in(argument));
  write_times(first * number_in(argument));
  return nullptr;
}

void* named_looper(void* argument) {
  name_self(number_in(argument));
  loop(first * number_in(argument));
  return nullptr;
}

void run_workers(Body body) {
  std::array<pthread_t, 64> threads{};
  for (long i = 0; i < second; ++i) threads[i] = start(body, i + 1);
  for (long i = 0; i < second; ++i) pthread_join(threads[i], nullptr);
}

void stores() {
  for (long i = 0; i < third; ++i) {
    if (fork() == 0) {
      store(nullptr);
      _exit(0);
    }
  }
  run_workers(store);
  store(nullptr);
  while (wait(nullptr) > 0) continue;
}

void pages() {
  const long size = sysconf(_SC_PAGESIZE);
  void* memory =
      mmap(nullptr, (first + 1) * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, (first + 1) * size, MADV_NOHUGEPAGE);
  for (long i = 0; i < first; ++i) static_cast<volatile char*>(memory)[i * size] = 1;
}

void spin() {
  timespec used{};
  while (used.tv_sec * 1000 + used.tv_nsec / 1'000'000 < first) {
    loop(200'000);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  }
}

void short_threads() {
  std::array<pthread_t, 10> threads{};
  for (long i = 0; i < first / 10; ++i) {
    for (auto& thread : threads) {
      thread = start(
          [](void*) -> void* {
            write_times(3);
            return nullptr;
          },
          0);
    }
    for (const auto thread : threads) pthread_join(thread, nullptr);
  }
}

// Two threads wait for a line, and a third starts after it. All write. The third then ends, and the
// process when the input does.
void attachable() {
  pthread_barrier_init(&barrier, nullptr, 3);
  const Body old_thread = [](void* argument) -> void* {
    name_self(number_in(argument));
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    write_times(first * number_in(argument));
    pthread_barrier_wait(&barrier);
    pause();
    return nullptr;
  };
  start(old_thread, 1);
  start(old_thread, 2);
  pthread_barrier_wait(&barrier);
  say_ready();
  std::getchar();
  pthread_barrier_wait(&barrier);
  pthread_join(start(named_writer, 3), nullptr);
  pthread_barrier_wait(&barrier);
  while (std::getchar() != EOF) continue;
}

void batches() {
  do {
    short_threads();
    say_ready();
  } while (std::getchar() != EOF);
}

void* named_storer(void* argument) {
  name_self(number_in(argument));
  for (long i = 0; i < number_in(argument); ++i) store(nullptr);
  return nullptr;
}

// Its child holds the pages for a while, and is then reaped.
void mixed() {
  usleep(third * 1000);
  run_workers(named_storer);
  store(nullptr);
  if (fork() == 0) {
    first = 2000;
    pages();
    usleep(third * 1000);
    _exit(0);
  }
  wait(nullptr);
}

void count_signals() {
  for (const int number : {SIGINT, SIGTERM})
    std::signal(number, [](int) { signals_seen = signals_seen + 1; });
  usleep(30'000);
  say_ready();
  while (signals_seen == 0) usleep(1000);
  for (int i = 0; i < 150; ++i) usleep(1000);
  std::printf("%d\n", static_cast<int>(signals_seen));
}

// The child of a fork starts with its parent's memory, and an exec replaces it.
void fork_and_exec() {
  loop(first);
  pid_t child = 0;
  if (posix_spawnp(&child, "no-such-program", nullptr, nullptr, environ, environ) == 0)
    wait(nullptr);
  child = fork();
  loop(first);
  if (child == 0) _exit(0);
  if (wait(nullptr) != child || wait(nullptr) != -1) std::abort();
  // A folder passes the test for being executable, and its exec fails.
  execl("/", "/", nullptr);
  std::array<char, 32> turns{};
  std::snprintf(turns.data(), turns.size(), "%ld", first);
  std::array<char, 5> mode{"loop"};
  const std::array<char*, 4> words{program_invocation_name, mode.data(), turns.data(), nullptr};
  if (second == 0) execv(words[0], words.data());
  fexecve(open(words[0], O_RDONLY), words.data(), environ);
}

struct Mode {
  std::string_view usage;
  void (*run)();
};

constexpr std::array modes{
    Mode{"address", [] { std::printf("%p\n", const_cast<long*>(&watched)); }},
    Mode{"stores N THREADS CHILDREN: N stores in each, and in the main thread", stores},
    Mode{"writes N", [] { write_times(first); }},
    Mode{"pages N", pages},
    Mode{"loop N: 2N instructions", [] { loop(first); }},
    Mode{"family N BY_FD: that loop four times, around a fork and an exec", fork_and_exec},
    Mode{"spin MS: of CPU time", spin},
    Mode{"sleeps N",
         [] {
           for (long i = 0; i < first; ++i) usleep(200);
         }},
    Mode{"hops N CPU CPU: N writes on the first, then 2N on the second",
         [] {
           move_to(second);
           write_times(first);
           move_to(third);
           write_times(2 * first);
         }},
    Mode{"loop-hops N CPU CPU: likewise, with turns of the loop",
         [] {
           move_to(second);
           loop(first);
           move_to(third);
           loop(2 * first);
         }},
    Mode{"workers N THREADS: worker K makes K times N writes, and then the main thread 7",
         [] {
           run_workers(named_writer);
           write_times(7);
         }},
    Mode{"loopers N THREADS: worker K makes K times N turns", [] { run_workers(named_looper); }},
    Mode{"short-threads N: of 3 writes each", short_threads},
    Mode{"batches N: as short-threads N, and again for each byte of input", batches},
    Mode{"mixed N THREADS MS: worker K makes K times N stores, the main thread N, a child 2000 "
         "pages",
         mixed},
    Mode{"attachable N: as workers N 3, on a line of input", attachable},
    Mode{"main-ends N: another thread goes on to touch N pages, and waits for the input's end",
         [] {
           start(
               [](void*) -> void* {
                 usleep(100'000);
                 pages();
                 say_ready();
                 while (std::getchar() != EOF) continue;
                 return nullptr;
               },
               0);
           pthread_exit(nullptr);
         }},
    Mode{"signals: prints how many SIGINT and SIGTERM came", count_signals},
};

}  // namespace

int main(int argc, char** argv) {
  sink = open("/dev/null", O_WRONLY);
  first = argc > 2 ? std::atol(argv[2]) : 0;
  second = argc > 3 ? std::atol(argv[3]) : 0;
  third = argc > 4 ? std::atol(argv[4]) : 0;
  for (const Mode& mode : modes) {
    if (argc < 2 || mode.usage.substr(0, mode.usage.find_first_of(" :")) != argv[1]) continue;
    mode.run();
    return 0;
  }
  for (const Mode& mode : modes) std::fprintf(stderr, "%s\n", mode.usage.data());
  return 2;
}
