// Programs that each have one reason to be slow: with_waits NAME SECONDS [COUNT]
#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "pm/pm.h"

namespace {

using Seconds = std::chrono::duration<double>;

double cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

void for_cpu_time(double seconds, const std::function<void()>& step) {
  for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) step();
}

void compute(double seconds) {
  for_cpu_time(seconds, [] {
    for (int i = 0; i < 100'000; ++i) asm volatile("");
  });
}

void rest(double seconds) { std::this_thread::sleep_for(Seconds{seconds}); }

void touch_pages(std::size_t bytes) {
  void* const pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(pages, bytes, MADV_NOHUGEPAGE);
  for (std::size_t at = 0; at < bytes; at += 4096) static_cast<volatile char*>(pages)[at] = 1;
  munmap(pages, bytes);
}

std::jthread named(const char* name, const std::function<void()>& work) {
  return std::jthread{[=] {
    pthread_setname_np(pthread_self(), name);
    work();
  }};
}

void in_threads(int count, const char* name, const std::function<void()>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) threads.push_back(named(name, work));
}

void in_child(const std::function<void()>& work) {
  if (fork() != 0) return;
  work();
  _exit(0);
}

void reap_all() {
  while (wait(nullptr) > 0) continue;
}

void in_region(const char* name, const std::function<void()>& work) {
  pm_region_begin(name);
  work();
  pm_region_end(name);
}

void read_zeros(double seconds) {
  const int zeros = open("/dev/zero", O_RDONLY);
  std::vector<char> block(std::size_t{1} << 20);
  for_cpu_time(seconds, [&] {
    if (read(zeros, block.data(), block.size()) < 0) std::abort();
  });
}

// Takes a word from each line of its input, and answers when it has done that.
void serve(double seconds, int count) {
  const std::map<std::string, std::function<void()>> orders{
      {"compute\n", [=] { compute(seconds); }},
      {"nap\n",
       [=] {
         for (int i = 0; i < count; ++i) rest(0.001);
       }},
      {"child\n", [=] { in_child([=] { compute(seconds); }), reap_all(); }},
      {"children\n",
       [=] {
         for (int i = 0; i < count; ++i) in_child([=] { compute(seconds / count); }), reap_all();
       }},
      {"threads\n",
       [=] {
         for (int i = 0; i < count; ++i) in_threads(1, "brief", [=] { compute(seconds / count); });
       }},
      {"unwaited\n",
       [=] {
         std::signal(SIGCHLD, SIG_IGN);
         for (int i = 0; i < count; ++i) in_child([=] { compute(seconds / count); }), reap_all();
       }},
      {"grow\n", [] { static const std::vector<char> held(std::size_t{64} << 20, 1); }}};
  std::array<char, 32> line{};
  while (std::puts("ready") >= 0 && std::fflush(stdout) == 0 &&
         std::fgets(line.data(), line.size(), stdin) != nullptr)
    orders.at(line.data())();
}

// SIGCHLD is ignored by default. It must not end an endless wait, nor draw out one with a timeout.
void wait_beside_children(double seconds, int timeout_ms) {
  std::array<int, 2> ends{};
  const int waiter = epoll_create1(0);
  epoll_event event{.events = EPOLLIN, .data = {}};
  if (pipe(ends.data()) != 0 || epoll_ctl(waiter, EPOLL_CTL_ADD, ends[0], &event) != 0)
    std::abort();
  for (int i = 1; i <= 8; ++i) in_child([=] { rest(seconds * i / 8); });
  close(ends[1]);
  const auto start = std::chrono::steady_clock::now();
  const int result = epoll_wait(waiter, &event, 1, timeout_ms);
  std::printf("%d %.3f\n", result, Seconds{std::chrono::steady_clock::now() - start}.count());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const double seconds = std::strtod(argv[2], nullptr);
  const int count = argc > 3 ? static_cast<int>(std::strtol(argv[3], nullptr, 10)) : 1;
  const auto computes = [=] { compute(seconds); };
  const auto rests = [=] { rest(seconds); };
  const std::map<std::string, std::function<void()>> programs{
      {"compute", computes},
      {"rest", rests},
      {"kernel", [=] { read_zeros(seconds); }},
      {"faults", [=] { for_cpu_time(seconds, [] { touch_pages(std::size_t{4} << 20); }); }},
      {"crowd", [=] { in_threads(count, "rival", computes); }},
      {"idlers",
       [=] {
         const auto worker = named("worker", computes);
         in_threads(count, "idler", rests);
       }},
      {"halves", [=] { computes(), rests(); }},
      {"brief-threads",
       [=] {
         for (int i = 0; i < count; ++i) in_threads(2, "brief", [=] { computes(), rests(); });
       }},
      {"brief-children",
       [=] {
         for (int i = 0; i < count; ++i) in_child(rests), in_child(rests), reap_all();
       }},
      {"regions",
       [=] {
         in_region("compute", computes);
         in_region("rest", rests);
         in_threads(2, "rival", [=] { in_region("crowd", computes); });
       }},
      {"exec-in-thread",
       [=] {
         in_threads(1, "execs",
                    [=] { computes(), execl(argv[0], argv[0], "compute", argv[2], nullptr); });
       }},
      {"unwaited", [=] { std::signal(SIGCHLD, SIG_IGN), in_child(computes), reap_all(); }},
      {"epoll", [=] { wait_beside_children(seconds, count); }},
      {"serve", [=] { serve(seconds, count); }}};
  programs.at(argv[1])();
}
