/* A program written for PAPI's high-level calls. It writes papi_hl_output/run.PID.json. */
#include <papi.h>
#include <stdio.h>

int main(void) {
  double sum = 0;
  if (PAPI_hl_region_begin("sum") != PAPI_OK) return 1;
  for (int i = 1; i <= 1000000; ++i) sum += 1.0 / i;
  PAPI_hl_region_end("sum");
  printf("%.4f\n", sum);
  return 0;
}
