/* Marks the phases of a computation. Run it under pm-stat. */
#include <pm/pm.h>
#include <stdlib.h>

enum { size = 1 << 21, sweeps = 10 };

int main(void) {
  double* grid = malloc(size * sizeof *grid);
  if (grid == NULL) return 1;

  pm_region_begin("fill");
  for (int i = 0; i < size; ++i) grid[i] = i % 7;
  pm_region_end("fill");

  pm_region_begin("solve");
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    pm_region_begin("sweep");
    for (int i = 1; i < size - 1; ++i) grid[i] = (grid[i - 1] + grid[i + 1]) / 2;
    pm_region_end("sweep");
  }
  pm_region_end("solve");

  printf("%.3f\n", grid[size / 2]);
  free(grid);
  return 0;
}
