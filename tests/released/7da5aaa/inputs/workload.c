/* The program behind the saved results: regions in two threads, and counters of every kind. */
#include <pm/pm.h>
#include <pthread.h>

static void* work(void* unused) {
  const int tasks =
      pm_counter_register(PM_COUNTER_PER_WORKER, "tasks", PM_COUNTER_INT64, "Tasks run");
  pm_region_begin("work");
  for (int worker = 0; worker < 2; ++worker) {
    pm_region_begin("in/out");
    pm_counter_add_int64_at(tasks, worker, (INT64_C(1) << 53) + 1);
    pm_region_end("in/out");
  }
  pm_region_end("work");
  return unused;
}

int main(void) {
  pthread_t thread;
  work(NULL);
  if (pthread_create(&thread, NULL, work, NULL) != 0 || pthread_join(thread, NULL) != 0) return 1;
  pm_counter_set_double(pm_counter_register(PM_COUNTER_GLOBAL, "load", PM_COUNTER_DOUBLE, NULL),
                        0.75);
  pm_counter_max_int32_at(
      pm_counter_register(PM_COUNTER_PER_CODELET, "longest", PM_COUNTER_INT32, NULL),
      pm_codelet_register("sort"), 9);
  return pm_region_begin("never ended");
}
