// Prints each OpenMP thread's number, its CPU, and how many CPUs it may use.
#include <sched.h>

#include <cstdio>

// clang-tidy has no omp.h unless LLVM's own runtime is installed.
extern "C" int omp_get_thread_num();

int main() {
#pragma omp parallel
  {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    std::printf("%d %d %d\n", omp_get_thread_num(), sched_getcpu(), CPU_COUNT(&allowed));
  }
}
