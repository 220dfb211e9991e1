/* Two OpenMP kernels that state their work, for a roofline. Run it under pm-stat. */
#include <pm/pm.h>
#include <stdio.h>
#include <stdlib.h>

enum { size = 1 << 24, rounds = 10, degree = 64 };

static void triad(double* a, const double* b, const double* c) {
#pragma omp parallel for simd
  for (int i = 0; i < size; ++i) a[i] = b[i] + 3 * c[i];
}

static void polynomial(double* a) {
#pragma omp parallel for simd
  for (int i = 0; i < size; ++i) {
    double sum = 1;
#pragma GCC unroll 64
    for (int power = 0; power < degree; ++power) sum = sum * a[i] + 1e-3;
    a[i] = sum;
  }
}

int main(void) {
  const int flops = pm_counter_register(PM_COUNTER_GLOBAL, "flops.dp", PM_COUNTER_DOUBLE, NULL);
  const int bytes = pm_counter_register(PM_COUNTER_GLOBAL, "memory.bytes", PM_COUNTER_DOUBLE, NULL);
  double* a = malloc((size_t)3 * size * sizeof *a);
  if (a == NULL) return 1;
  double* b = a + size;
  double* c = b + size;
#pragma omp parallel for
  for (int i = 0; i < size; ++i) a[i] = b[i] = c[i] = 0.125;

  for (int round = 0; round < rounds; ++round) {
    pm_region_begin_process("triad");
    triad(a, b, c);
    pm_counter_add_double(flops, 2.0 * size);
    pm_counter_add_double(bytes, 32.0 * size); /* The store first reads its line. */
    pm_region_end("triad");

    pm_region_begin_process("polynomial");
    polynomial(a);
    pm_counter_add_double(flops, 2.0 * degree * size);
    pm_counter_add_double(bytes, 16.0 * size);
    pm_region_end("polynomial");
  }
  printf("%.3f\n", a[size / 2]);
  free(a);
  return 0;
}
