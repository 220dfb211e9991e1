/* Uses every macro of likwid-marker.h. pm-stat must count page-faults alone. */
#define LIKWID_PERFMON
#include <likwid-marker.h>

#include "check.h"

int main(void) {
  LIKWID_MARKER_INIT;
  LIKWID_MARKER_THREADINIT;
  CHECK(LIKWID_MARKER_REGISTER("pages") == 0);
  CHECK(LIKWID_MARKER_START("pages") == 0 && LIKWID_MARKER_STOP("pages") == 0);
  CHECK(LIKWID_MARKER_RESET("pages") == 0);
  LIKWID_MARKER_SWITCH;

  CHECK(LIKWID_MARKER_START("overlapping") == 0 && LIKWID_MARKER_START("pages") == 0);
  touch_1000_pages();
  CHECK(LIKWID_MARKER_STOP("overlapping") == 0 && LIKWID_MARKER_STOP("pages") == 0);
  CHECK(LIKWID_MARKER_START("pages") == 0 && LIKWID_MARKER_STOP("pages") == 0);

  double events[8], seconds = 0;
  int event_count = 8, calls = 0;
  LIKWID_MARKER_GET("pages", &event_count, events, &seconds, &calls);
  CHECK(event_count == 1 && is_1000_faults(events[0]) && seconds > 0 && calls == 2);
  LIKWID_MARKER_CLOSE;
  return 0;
}
