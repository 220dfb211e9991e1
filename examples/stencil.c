/* A five-point stencil under OpenMP, with a region in each thread.
 *   cc -O2 -fopenmp stencil.c $(pkg-config --cflags --libs pm) -o stencil
 *   pm-stat --pin 0-1 --per thread ./stencil */
#include <pm/pm.h>
#include <stdio.h>

enum { side = 2048, sweeps = 20 };
typedef double Grid[side][side];

static Grid grids[2];

static void sweep(Grid from, Grid to) {
  /* With nowait, a thread's region leaves out its wait for the others. */
#pragma omp for nowait
  for (int i = 1; i < side - 1; ++i) {
    for (int j = 1; j < side - 1; ++j)
      to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) / 4;
  }
}

int main(void) {
  pm_region_begin("fill");
  for (int i = 0; i < side; ++i) {
    for (int j = 0; j < side; ++j) grids[0][i][j] = grids[1][i][j] = i == 0;
  }
  pm_region_end("fill");

  for (int step = 0; step < sweeps; ++step) {
    double(*from)[side] = grids[step % 2];
    double(*to)[side] = grids[1 - step % 2];
#pragma omp parallel
    {
      pm_region_begin("sweep");
      sweep(from, to);
      pm_region_end("sweep");
    }
  }
  printf("%g\n", grids[sweeps % 2][1][side / 2]);
  return 0;
}
