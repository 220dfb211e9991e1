// Programs whose profiles are known beforehand: profiled MODE [ARGUMENT...]
// It is built as an ordinary program is: optimised, and without frame pointers. Times are of the
// thread's own CPU clock, so a busy machine does not change the shares.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

// Such a function keeps its name and its frame, and is not merged with another of the same code.
#define KEPT [[gnu::noinline, gnu::used]]
#define NO_TAIL_CALL() asm volatile("# %c0" : : "i"(__LINE__) : "memory")

// NOLINTBEGIN(misc-use-internal-linkage, misc-no-recursion): the tests look these up by name.
namespace {

double ms_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

// Two instructions a turn, all in the caller's own code.
[[gnu::always_inline]] inline void turn(long turns) {
#if defined(__x86_64__)
  asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");  // the loop
#else
  asm volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");  // the loop
#endif
}

// A macro leaves no inlined frame, so the time is the named function's own.
#define SPIN(ms)                                                 \
  for (const double end = ms_on(CLOCK_THREAD_CPUTIME_ID) + (ms); \
       ms_on(CLOCK_THREAD_CPUTIME_ID) < end;)                    \
    for (long left = 400'000; left > 0; --left) asm volatile("" : "+r"(left))

void pause_ms(double ms) {
  const timespec time{static_cast<time_t>(ms / 1e3), static_cast<long>(ms * 1e6) % 1'000'000'000};
  nanosleep(&time, nullptr);
}

void touch(long pages) {
  const auto size = static_cast<std::size_t>(pages * sysconf(_SC_PAGESIZE));
  void* memory = mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (std::size_t at = 0; at < size; at += size / static_cast<std::size_t>(pages))
    static_cast<volatile char*>(memory)[at] = 1;
  munmap(memory, size);
}

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s (errno %d)\n", what, errno);
  std::_Exit(1);
}

}  // namespace

namespace grid {
struct Stencil {
  KEPT static void sweep(double ms, const std::string& /*a parameter*/) {
    SPIN(ms);  // the hot line
  }
};
template <int Order>
KEPT void smooth(double ms) {
  SPIN(ms);
}
}  // namespace grid

extern "C" {
KEPT void light(double ms) { SPIN(ms); }
KEPT void other(double ms) { SPIN(ms * 1.000001); }

KEPT void solve(double ms) {
  grid::Stencil::sweep(0.6 * ms, {});
  grid::smooth<2>(0.3 * ms);
  light(0.075 * ms);
  NO_TAIL_CALL();
}

KEPT void report(double ms) {
  light(0.025 * ms);
  NO_TAIL_CALL();
}

[[gnu::always_inline]] inline void inner_inline(double ms) { SPIN(ms); }
[[gnu::always_inline]] inline void outer_inline(double ms) { inner_inline(ms); }
KEPT void host_of_inlines(double ms) { outer_inline(ms); }

KEPT void descend(int depth, double ms) {
  depth > 1 ? descend(depth - 1, ms) : light(ms);
  NO_TAIL_CALL();
}

// 500 of these frames are eight times what the kernel copies.
KEPT void descend_widely(int depth, double ms) {
  std::array<char, 1024> room;  // NOLINT: it only takes room.
  depth > 1 ? descend_widely(depth - 1, ms) : light(ms);
  asm volatile("" : : "r"(room.data()) : "memory");
}

KEPT void first_phase(double ms) {
  descend_widely(500, ms);
  NO_TAIL_CALL();
}
KEPT void second_phase(double ms) {
  descend_widely(500, ms);
  NO_TAIL_CALL();
}

KEPT void touch_many(long pages) {
  touch(3 * pages);
  NO_TAIL_CALL();
}
KEPT void touch_few(long pages) {
  touch(pages);
  NO_TAIL_CALL();
}

KEPT void write_often(long count) {
  for (long i = 0; i < 3 * count; ++i) syscall(SYS_write, -1, "", 0);
}
KEPT void write_seldom(long count) {
  for (long i = 0; i < count; ++i) syscall(SYS_write, -1, "", 0);
}

KEPT void sleeper(double ms) {
  pause_ms(ms);
  NO_TAIL_CALL();
}

// alloca() makes its frame depend on the frame pointer, which /proc does not give.
KEPT void poller(int poll, double ms) {
  auto* event = static_cast<epoll_event*>(__builtin_alloca(sizeof(epoll_event) + 16UL * poll));
  require(epoll_wait(poll, event, 1, static_cast<int>(ms)) == 0, "epoll_wait failed");
}

KEPT void on_signal(int /*number*/) {
  light(5);
  NO_TAIL_CALL();
}
KEPT void interrupted(double ms) {
  for (int i = 0; i < static_cast<int>(ms / 5); ++i) std::raise(SIGUSR1);
  NO_TAIL_CALL();
}

KEPT void long_loop(long turns) { turn(3 * turns); }
KEPT void short_loop(long turns) { turn(turns); }

// These wait by the wall clock, each for its half of every millisecond.
KEPT void even_half() {
  while (static_cast<long>(ms_on(CLOCK_MONOTONIC) * 2) % 2 == 0) turn(1000);
}
KEPT void odd_half() {
  while (static_cast<long>(ms_on(CLOCK_MONOTONIC) * 2) % 2 == 1) turn(1000);
}

// Each bit of `path` chooses a function, so there are 2^depth distinct stacks.
KEPT void fork_right(unsigned path, int depth);
KEPT void fork_left(unsigned path, int depth) {
  depth == 0 ? turn(20'000) : (path % 2 == 0 ? fork_left : fork_right)(path / 2, depth - 1);
  NO_TAIL_CALL();
}
KEPT void fork_right(unsigned path, int depth) {
  depth == 0 ? turn(20'000) : (path % 2 == 0 ? fork_left : fork_right)(path / 2, depth - 1);
  NO_TAIL_CALL();
}
}
// NOLINTEND(misc-use-internal-linkage, misc-no-recursion)

namespace {

std::atomic<int> signals_seen{0};

// Each of these calls fails with EINTR after a ptrace stop, unless the tracer mends it.
void wait_often(double ms) {
  const int poll = epoll_create1(0);
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  const timeval brief{0, 100};
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof brief);
  sigset_t unsent{};
  sigaddset(&unsent, SIGUSR2);
  for (const double end = ms_on(CLOCK_MONOTONIC) + ms; ms_on(CLOCK_MONOTONIC) < end;) {
    for (int i = 0; i < 20; ++i) {
      const timespec instant{0, 1000};
      require(syscall(SYS_rt_sigtimedwait, &unsent, nullptr, &instant, 8) < 0 && errno == EAGAIN,
              "sigtimedwait was interrupted");
    }
    epoll_event event{};
    char byte = 0;
    require(epoll_wait(poll, &event, 1, 1) == 0, "epoll_wait was interrupted");
    require(recv(ends[0], &byte, 1, 0) < 0 && errno == EAGAIN, "recv was interrupted");
  }
}

// Each of these calls returns early after a ptrace stop, unless the tracer finishes it.
void transfer_much(double ms) {
  constexpr ssize_t size = 3 << 20;
  std::vector<char> sent(size);
  std::vector<char> got(size);
  std::array<int, 2> pipe_ends{};
  std::array<int, 2> socket_ends{};
  require(pipe(pipe_ends.data()) == 0, "pipe");
  socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends.data());
  const int zeros = open("/dev/zero", O_RDONLY);
  for (const double end = ms_on(CLOCK_MONOTONIC) + ms; ms_on(CLOCK_MONOTONIC) < end;) {
    require(getrandom(sent.data(), size, 0) == size, "getrandom was cut short");
    std::thread reader{[&] {
      for (int round = 0; round < 2; ++round) {
        require(read(zeros, got.data(), size) == size, "a read of /dev/zero was cut short");
        for (ssize_t done = 0; done < size;) done += read(pipe_ends[0], &got[done], size - done);
        require(got == sent, "the pipe's bytes differ");
      }
      require(recv(socket_ends[0], got.data(), size, MSG_WAITALL) == size, "recv was cut short");
      require(got == sent, "the socket's bytes differ");
    }};
    require(write(pipe_ends[1], sent.data(), size) == size, "write was cut short");
    const std::array<iovec, 2> halves{{{sent.data(), size / 2}, {&sent[size / 2], size / 2}}};
    require(writev(pipe_ends[1], halves.data(), 2) == size, "writev was cut short");
    require(send(socket_ends[1], sent.data(), size, 0) == size, "send was cut short");
    reader.join();
  }
}

// A write that has moved bytes raises no SIGPIPE when its reader goes.
void lose_readers(int count) {
  const std::vector<char> sent(8 << 20);
  std::vector<char> got(sent.size() / 2);
  for (int i = 0; i < count; ++i) {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    const std::jthread reader{
        [&] { recv(ends[1], got.data(), got.size(), MSG_WAITALL), close(ends[1]); }};
    require(write(ends[0], sent.data(), sent.size()) > 0 || errno == ECONNRESET, "write failed");
    close(ends[0]);
  }
}

// Real-time signals are queued, so each that is sent must arrive.
void count_signals(int count) {
  std::signal(SIGRTMIN, [](int) { ++signals_seen; });
  const pid_t parent = getpid();
  if (fork() == 0) {
    for (int i = 0; i < count; ++i) {
      while (sigqueue(parent, SIGRTMIN, {}) != 0) pause_ms(1);
      pause_ms(0.02);
    }
    std::_Exit(0);
  }
  while (waitpid(-1, nullptr, WNOHANG) == 0) turn(10'000);
  require(signals_seen == count, "signals were lost");
}

// The libraries are named FILE:FUNCTION, and a FILE that starts with - is deleted once it is open.
void run_plugins(double ms, const std::vector<std::string>& plugins) {
  for (const std::string& plugin : plugins) {
    const std::size_t start = plugin[0] == '-' ? 1 : 0;
    const std::string file = plugin.substr(start, plugin.find(':') - start);
    void* library = dlopen(file.c_str(), RTLD_NOW);
    require(library != nullptr, "dlopen");
    if (start == 1) unlink(file.c_str());
    const std::string function = plugin.substr(plugin.find(':') + 1);
    reinterpret_cast<void (*)(double)>(dlsym(library, function.c_str()))(ms);
    dlclose(library);
  }
}

void run_threads(double ms) {
  const auto named = [](const char* name, void (*work)(double), double its_ms) {
    pthread_setname_np(pthread_self(), name);
    work(its_ms);
  };
  const std::jthread big{named, "big", light, 0.75 * ms};
  const std::jthread small{named, "small", other, 0.25 * ms};
}

void run_in_rounds(int rounds, const std::function<void()>& work) {
  for (int round = 0; round < rounds; ++round) work();
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words{argv, argv + argc};
  const double n = argc > 2 ? std::atof(argv[2]) : 0;
  const auto whole = static_cast<long>(n);
  std::signal(SIGUSR1, on_signal);
  const std::map<std::string, std::function<void()>> modes{
      {"shares", [&] { run_in_rounds(2, [&] { solve(n / 2), report(n / 2); }); }},
      {"two", [&] { light(n), other(std::atof(argv[3])); }},
      {"inline", [&] { host_of_inlines(n); }},
      {"deep", [&] { descend(500, n); }},
      {"wide", [&] { first_phase(0.75 * n), second_phase(0.25 * n); }},
      {"faults",
       [&] { run_in_rounds(10, [&] { touch_many(whole / 40), touch_few(whole / 40); }); }},
      {"writes",
       [&] { run_in_rounds(10, [&] { write_often(whole / 40), write_seldom(whole / 40); }); }},
      {"waits", [&] { sleeper(0.5 * n), poller(epoll_create1(0), 0.3 * n), light(0.2 * n); }},
      {"handler", [&] { interrupted(n); }},
      {"loops", [&] { run_in_rounds(5, [&] { long_loop(whole / 20), short_loop(whole / 20); }); }},
      {"periodic", [&] { run_in_rounds(static_cast<int>(n), [] { even_half(), odd_half(); }); }},
      {"many-stacks",
       [&] {
         for (unsigned i = 0; i < whole; ++i) fork_left(i, std::atoi(argv[3]));
       }},
      {"threads", [&] { run_threads(n); }},
      {"plugins",
       [&] {
         run_plugins(n, {words.begin() + 3, words.end()});
       }},
      {"no-eintr", [&] { wait_often(n); }},
      {"transfers", [&] { transfer_much(n); }},
      {"lost-readers", [&] { lose_readers(static_cast<int>(n)); }},
      {"idle-threads",
       [&] {
         for (long i = 0; i < whole; ++i) std::thread{pause_ms, 1e6}.detach();
         light(std::atof(argv[3]));
       }},
      {"brief-calls",
       [&] {
         while (ms_on(CLOCK_THREAD_CPUTIME_ID) < n) turn(30'000);
       }},
      {"signals", [&] { count_signals(static_cast<int>(n)); }},
      // The child works, and then becomes the rest of the arguments.
      {"fork-exec",
       [&] {
         if (fork() == 0) other(n), execv(argv[3], argv + 3);
         wait(nullptr);
       }},
      // A thread calls exec while others run, and so on for as many times as are asked for.
      {"exec-in-thread", [&] {
         if (whole == 0) return;
         const std::string left = std::to_string(whole - 1);
         const std::jthread busy{light, 1e6};
         const std::jthread execs{
             [&] { other(0.3), execl(argv[0], argv[0], argv[1], left.c_str(), nullptr); }};
         light(1e6);
       }}};
  require(argc > 2 && modes.contains(words[1]), "usage: profiled MODE NUMBER [ARGUMENT...]");
  modes.at(words[1])();
}
