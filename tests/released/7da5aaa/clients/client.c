/* Calls every function of pm.h. */
#include <math.h>
#include <pm/pm.h>
#include <string.h>

#include "check.h"

#define SAME(text, expected) (strcmp(text, expected) == 0)

static void use_regions(void) {
  CHECK(pm_region_begin("outer") == PM_OK);
  for (int i = 0; i < 3; ++i)
    CHECK(pm_region_begin("inner") == PM_OK && pm_region_end("inner") == PM_OK);
  CHECK(pm_region_end("outer") == PM_OK);
  CHECK(pm_region_end("never begun") == PM_ERROR_USAGE);
}

#define USE_COUNTERS(TYPE, T, CODE)                                                              \
  do {                                                                                           \
    const int whole = pm_counter_register(PM_COUNTER_GLOBAL, #TYPE, CODE, NULL);                 \
    const int parts = pm_counter_register(PM_COUNTER_PER_WORKER, #TYPE ".each", CODE, "");       \
    const int peak = pm_counter_register(PM_COUNTER_GLOBAL, #TYPE ".peak", CODE, "");            \
    const int peaks = pm_counter_register(PM_COUNTER_PER_WORKER, #TYPE ".peaks", CODE, "");      \
    T value = 0;                                                                                 \
    CHECK(pm_counter_set_##TYPE(whole, 5) == PM_OK && pm_counter_add_##TYPE(whole, 2) == PM_OK); \
    CHECK(pm_counter_get_##TYPE(whole, &value) == PM_OK && value == 7);                          \
    CHECK(pm_counter_set_##TYPE##_at(parts, 0, 10) == PM_OK);                                    \
    CHECK(pm_counter_add_##TYPE##_at(parts, 3, 20) == PM_OK);                                    \
    CHECK(pm_counter_get_##TYPE##_at(parts, 3, &value) == PM_OK && value == 20);                 \
    CHECK(pm_counter_get_##TYPE(parts, &value) == PM_OK && value == 30);                         \
    CHECK(pm_counter_max_##TYPE(peak, 9) == PM_OK && pm_counter_max_##TYPE(peak, 4) == PM_OK);   \
    CHECK(pm_counter_get_##TYPE(peak, &value) == PM_OK && value == 9);                           \
    CHECK(pm_counter_max_##TYPE##_at(peaks, 0, 6) == PM_OK);                                     \
    CHECK(pm_counter_max_##TYPE##_at(peaks, 1, 8) == PM_OK);                                     \
    CHECK(pm_counter_get_##TYPE(peaks, &value) == PM_OK && value == 8);                          \
    CHECK(pm_counter_type_of(whole) == CODE && pm_counter_type_name_to_id(#TYPE) == CODE);       \
    CHECK(SAME(pm_counter_type_id_to_name(CODE), #TYPE));                                        \
  } while (0)

static void use_registry(void) {
  const char* const scopes[] = {"global", "per_worker", "per_codelet"};
  for (int scope = PM_COUNTER_GLOBAL; scope <= PM_COUNTER_PER_CODELET; ++scope) {
    CHECK(pm_counter_scope_name_to_id(scopes[scope]) == scope);
    CHECK(SAME(pm_counter_scope_id_to_name(scope), scopes[scope]));
  }
  const int queued = pm_counter_register_level(PM_COUNTER_PER_CODELET, "queued", PM_COUNTER_INT64,
                                               "Tasks that wait");
  const int codelet = pm_codelet_register("sort");
  CHECK(codelet >= 0 && pm_codelet_register("sort") == codelet);
  CHECK(pm_counter_add_int64_at(queued, codelet, 5) == PM_OK);
  CHECK(pm_counter_add_int64_at(queued, codelet, -2) == PM_OK);
  CHECK(pm_counter_add_double_at(queued, codelet, 1) == PM_ERROR_USAGE);
  CHECK(pm_counter_name_to_id("queued") == queued && SAME(pm_counter_id_to_name(queued), "queued"));
  CHECK(pm_counter_scope_of(queued) == PM_COUNTER_PER_CODELET);
  CHECK(SAME(pm_counter_help(queued), "Tasks that wait"));
  CHECK(pm_counter_count(PM_COUNTER_PER_CODELET) == 1);
  CHECK(pm_counter_nth_to_id(PM_COUNTER_PER_CODELET, 0) == queued);
  CHECK(pm_counter_id_to_name(-1) == NULL);

  char* text = NULL;
  size_t size = 0;
  FILE* stream = open_memstream(&text, &size);
  CHECK(pm_counter_list(stream, PM_COUNTER_PER_CODELET) == PM_OK && fflush(stream) == 0);
  CHECK(strstr(text, "Tasks that wait") && !strstr(text, "int32.each"));
  CHECK(pm_counter_list_all(stream) == PM_OK && fclose(stream) == 0 && strstr(text, "int32.each"));
  free(text);
}

static void keep_sample(const pm_counter_sample* samples, int count, void* context) {
  CHECK(count == 1);
  *(pm_counter_sample*)context = samples[0];
}

static void use_listeners(void) {
  const int id = pm_counter_name_to_id("int64.each");
  pm_counter_sample kept = {0};
  const int handle = pm_counter_listen(&id, 1, keep_sample, &kept);
  CHECK(handle >= 0 && pm_counter_publish(PM_COUNTER_PER_WORKER, 3) == PM_OK);
  CHECK(kept.id == id && kept.index == 3 && kept.number == 20 && kept.count == 20);
  CHECK(pm_counter_unlisten(handle) == PM_OK);
  CHECK(pm_counter_publish(PM_COUNTER_PER_WORKER, 0) == PM_OK && kept.index == 3);
}

static void use_thread_set(int steps) {
  pm_event_set* set = NULL;
  CHECK(pm_event_set_open(&set, "no-such-event") == PM_ERROR_USAGE);
  CHECK(strstr(pm_last_error(), "no-such-event") != NULL);
  CHECK(pm_event_set_open(&set, "page-faults,app::steps,elapsed,app::absent") == PM_OK);
  CHECK(pm_event_set_size(set) == 4 && SAME(pm_event_set_name(set, 1), "app::steps"));
  CHECK(SAME(pm_event_set_unit(set, 0), "") && SAME(pm_event_set_unit(set, 2), "s"));

  pm_value values[PM_MAX_VALUES] = {0}, sums[4] = {0};
  CHECK(pm_event_set_read(set, values, PM_MAX_VALUES) == PM_ERROR_USAGE);
  CHECK(pm_event_set_start(set) == PM_OK);
  touch_1000_pages();
  pm_counter_add_int64(steps, 3);
  CHECK(pm_event_set_read(set, values, PM_MAX_VALUES) == 4);
  CHECK(is_1000_faults(values[0].number));
  CHECK(values[1].status == PM_COUNTED && values[1].count == 3 && values[1].number == 3);
  CHECK(values[1].coverage == 1 && values[1].reason == NULL);
  CHECK(values[2].count > 0 && fabs(values[2].number * 1e9 - (double)values[2].count) < 1);
  CHECK(values[3].status == PM_UNAVAILABLE && isnan(values[3].number) && values[3].reason[0]);

  CHECK(pm_event_set_accumulate(set, sums, 4) == 4 && sums[1].count == 3);
  pm_counter_add_int64(steps, 4);
  CHECK(pm_event_set_accumulate(set, sums, 4) == 4 && sums[1].count == 7);
  pm_counter_add_int64(steps, 5);
  CHECK(pm_event_set_reset(set) == PM_OK);
  pm_counter_add_int64(steps, 6);
  CHECK(pm_event_set_stop(set, values, PM_MAX_VALUES) == 4 && values[1].count == 6);
  pm_event_set_close(set);
  pm_event_set_close(NULL);
}

static void use_wider_sets(void) {
  pm_event_set *process = NULL, *cpus = NULL;
  pm_value values[2];
  CHECK(pm_event_set_open_process(&process, "page-faults", 0) == PM_OK);
  CHECK(pm_event_set_open_cpus(&cpus, "cpu-clock,elapsed", "N:0") == PM_OK);
  CHECK(pm_event_set_start(cpus) == PM_OK && pm_event_set_start(process) == PM_OK);
  touch_1000_pages();
  CHECK(pm_event_set_stop(process, values, 2) == 1 && is_1000_faults(values[0].number));
  CHECK(pm_event_set_stop(cpus, values, 2) == 2 && values[1].number > 0);
  /* Not every user may count a CPU. */
  CHECK(values[0].status == PM_UNAVAILABLE ? values[0].reason[0] : values[0].number > 0);
  pm_event_set_close(process);
  pm_event_set_close(cpus);
}

static void use_rate(int (*next)(pm_rate*)) {
  pm_rate rate = {.total = -1, .elapsed_s = -1, .rate = -1, .coverage = -1};
  const int status = next(&rate);
  if (status == PM_OK) {
    CHECK(pm_hardware_counters() > 0 && rate.total == 0 && rate.elapsed_s == 0 && rate.rate == 0);
    CHECK(pm_rate_stop() == PM_OK);
  } else {
    CHECK(status == PM_ERROR_UNAVAILABLE);
  }
}

int main(void) {
  int major = 0, minor = 0, patch = 0;
  CHECK(sscanf(pm_version(), "%d.%d.%d", &major, &minor, &patch) == 3);
  use_regions();
  USE_COUNTERS(int32, int32_t, PM_COUNTER_INT32);
  USE_COUNTERS(int64, int64_t, PM_COUNTER_INT64);
  USE_COUNTERS(float, float, PM_COUNTER_FLOAT);
  USE_COUNTERS(double, double, PM_COUNTER_DOUBLE);
  use_registry();
  use_listeners();
  const int steps = pm_counter_register(PM_COUNTER_GLOBAL, "steps", PM_COUNTER_INT64, NULL);
  use_thread_set(steps);
  use_wider_sets();
  use_rate(pm_rate_ipc);
  use_rate(pm_rate_flips);
  use_rate(pm_rate_flops);
  return 0;
}
