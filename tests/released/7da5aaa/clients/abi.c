/* The constants, layouts and function types that compiled callers of pm.h rely on, for 64-bit
 * Linux. */
#include <likwid-marker.h>
#include <pm/pm.h>

#define HOLDS(condition) _Static_assert(condition, #condition)
#define IS(name, ...) HOLDS(__builtin_types_compatible_p(__typeof__(name), __VA_ARGS__))
#define MEMBER(record, member, offset, type) \
  HOLDS(offsetof(record, member) == offset); \
  IS(((record*)0)->member, type)

HOLDS(PM_OK == 0 && PM_ERROR_USAGE == -1 && PM_ERROR_UNAVAILABLE == -2 && PM_ERROR_MEMORY == -3);
HOLDS(PM_COUNTED == 0 && PM_ESTIMATED == 1 && PM_UNAVAILABLE == 2);
HOLDS(PM_COUNTER_GLOBAL == 0 && PM_COUNTER_PER_WORKER == 1 && PM_COUNTER_PER_CODELET == 2);
HOLDS(PM_COUNTER_INT32 == 0 && PM_COUNTER_INT64 == 1);
HOLDS(PM_COUNTER_FLOAT == 2 && PM_COUNTER_DOUBLE == 3);
HOLDS(PM_MAX_VALUES == 128);
HOLDS(sizeof(enum pm_status) == 4 && sizeof(enum pm_value_status) == 4);
HOLDS(sizeof(enum pm_counter_scope) == 4 && sizeof(enum pm_counter_type) == 4);

HOLDS(sizeof(struct pm_value) == 40);
MEMBER(pm_value, number, 0, double);
MEMBER(pm_value, count, 8, int64_t);
MEMBER(pm_value, coverage, 16, double);
MEMBER(pm_value, reason, 24, const char*);
MEMBER(pm_value, status, 32, enum pm_value_status);

HOLDS(sizeof(struct pm_rate) == 32);
MEMBER(pm_rate, total, 0, int64_t);
MEMBER(pm_rate, elapsed_s, 8, double);
MEMBER(pm_rate, rate, 16, double);
MEMBER(pm_rate, coverage, 24, double);

HOLDS(sizeof(struct pm_counter_sample) == 24);
MEMBER(pm_counter_sample, id, 0, int);
MEMBER(pm_counter_sample, index, 4, int);
MEMBER(pm_counter_sample, number, 8, double);
MEMBER(pm_counter_sample, count, 16, int64_t);

IS(pm_last_error, const char*(void));
IS(pm_version, const char*(void));
IS(pm_region_begin, int(const char*));
IS(pm_region_end, int(const char*));

IS(pm_event_set_open, int(struct pm_event_set**, const char*));
IS(pm_event_set_open_process, int(pm_event_set**, const char*, int));
IS(pm_event_set_open_cpus, int(pm_event_set**, const char*, const char*));
IS(pm_event_set_close, void(pm_event_set*));
IS(pm_event_set_size, int(const pm_event_set*));
IS(pm_event_set_name, const char*(const pm_event_set*, int));
IS(pm_event_set_unit, const char*(const pm_event_set*, int));
IS(pm_event_set_start, int(pm_event_set*));
IS(pm_event_set_read, int(pm_event_set*, pm_value*, int));
IS(pm_event_set_stop, int(pm_event_set*, pm_value*, int));
IS(pm_event_set_accumulate, int(pm_event_set*, pm_value*, int));
IS(pm_event_set_reset, int(pm_event_set*));
IS(pm_hardware_counters, int(void));

IS(pm_rate_ipc, int(pm_rate*));
IS(pm_rate_flips, int(pm_rate*));
IS(pm_rate_flops, int(pm_rate*));
IS(pm_rate_stop, int(void));

#define COUNTER_FUNCTIONS(TYPE, T)                  \
  IS(pm_counter_add_##TYPE, int(int, T));           \
  IS(pm_counter_set_##TYPE, int(int, T));           \
  IS(pm_counter_max_##TYPE, int(int, T));           \
  IS(pm_counter_get_##TYPE, int(int, T*));          \
  IS(pm_counter_add_##TYPE##_at, int(int, int, T)); \
  IS(pm_counter_set_##TYPE##_at, int(int, int, T)); \
  IS(pm_counter_max_##TYPE##_at, int(int, int, T)); \
  IS(pm_counter_get_##TYPE##_at, int(int, int, T*))
COUNTER_FUNCTIONS(int32, int32_t);
COUNTER_FUNCTIONS(int64, int64_t);
COUNTER_FUNCTIONS(float, float);
COUNTER_FUNCTIONS(double, double);

IS(pm_counter_register, int(int, const char*, int, const char*));
IS(pm_counter_register_level, int(int, const char*, int, const char*));
IS(pm_codelet_register, int(const char*));
IS(pm_counter_scope_name_to_id, int(const char*));
IS(pm_counter_scope_id_to_name, const char*(int));
IS(pm_counter_type_name_to_id, int(const char*));
IS(pm_counter_type_id_to_name, const char*(int));
IS(pm_counter_name_to_id, int(const char*));
IS(pm_counter_id_to_name, const char*(int));
IS(pm_counter_count, int(int));
IS(pm_counter_nth_to_id, int(int, int));
IS(pm_counter_scope_of, int(int));
IS(pm_counter_type_of, int(int));
IS(pm_counter_help, const char*(int));
IS(pm_counter_list, int(FILE*, int));
IS(pm_counter_list_all, int(FILE*));
IS(pm_counter_listener, void (*)(const pm_counter_sample*, int, void*));
IS(pm_counter_listen, int(const int*, int, pm_counter_listener, void*));
IS(pm_counter_unlisten, int(int));
IS(pm_counter_publish, int(int, int));

IS(likwid_markerInit, void(void));
IS(likwid_markerThreadInit, void(void));
IS(likwid_markerNextGroup, void(void));
IS(likwid_markerClose, void(void));
IS(likwid_markerRegisterRegion, int(const char*));
IS(likwid_markerStartRegion, int(const char*));
IS(likwid_markerStopRegion, int(const char*));
IS(likwid_markerResetRegion, int(const char*));
IS(likwid_markerGetRegion, void(const char*, int*, double*, double*, int*));

/* Without LIKWID_PERFMON the macros drop their arguments, so these need no declaration. */
int main(void) {
  LIKWID_MARKER_START(undeclared);
  LIKWID_MARKER_STOP(undeclared);
  return 0;
}
