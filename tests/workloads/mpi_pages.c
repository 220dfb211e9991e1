// Rank N touches 10,000 * (N + 1) fresh pages. The test builds it with each MPI's compiler.
#include <mpi.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const long pages = 10000L * (rank + 1);
  const long page_bytes = getpagesize();
  char* memory =
      mmap(NULL, pages * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) MPI_Abort(MPI_COMM_WORLD, 1);
  madvise(memory, pages * page_bytes, MADV_NOHUGEPAGE);
  for (long page = 0; page < pages; ++page) memory[page * page_bytes] = 1;

  long all = 0;
  MPI_Reduce(&pages, &all, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%d ranks touched %ld pages\n", ranks, all);
  return MPI_Finalize();
}
