// Links OpenMP's runtime but has no parallel region, and runs a shell command from another thread.
#include <cstdlib>
#include <thread>

extern "C" int omp_get_max_threads();

int main(int argc, char** argv) {
  int status = 1;
  if (argc > 1 && omp_get_max_threads() > 0)
    // NOLINTNEXTLINE(bugprone-command-processor): the test gives the command.
    std::thread{[&] { status = std::system(argv[1]); }}.join();
  return status == 0 ? 0 : 1;
}
