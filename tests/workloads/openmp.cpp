// Prints each OpenMP thread's number, its CPU, and how many CPUs it may use. Then runs its
// argument, if any, as a shell command.
#include <sched.h>

#include <cstdio>
#include <cstdlib>

// clang-tidy has no omp.h unless LLVM's own runtime is installed.
extern "C" int omp_get_thread_num();

int main(int argc, char** argv) {
#pragma omp parallel
  {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    std::printf("%d %d %d\n", omp_get_thread_num(), sched_getcpu(), CPU_COUNT(&allowed));
  }
  // NOLINTNEXTLINE(bugprone-command-processor): the test gives the command.
  return argc > 1 ? std::system(argv[1]) : 0;
}
