/* LIKWID's marker macros, as regions for pm-stat. As there, they do nothing unless LIKWID_PERFMON
 * is defined. Markers do not nest: each has its plain name, and they may overlap. */
#ifndef LIKWID_MARKER_H
#define LIKWID_MARKER_H

/* NOLINTBEGIN: this header is C, with LIKWID's names. */
#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* pm needs no set-up, and counts all groups at once, so these four do nothing. */
void likwid_markerInit(void);
void likwid_markerThreadInit(void);
void likwid_markerNextGroup(void);
void likwid_markerClose(void);

/* Each gives 0, or a negative code of pm.h. */
int likwid_markerRegisterRegion(const char* tag);
int likwid_markerStartRegion(const char* tag);
int likwid_markerStopRegion(const char* tag);
int likwid_markerResetRegion(const char* tag);

/* The calling thread's sums over the marker's finished calls. `*nevents` is the room in `events`,
 * and becomes their number: 0 while nothing measures. An event that is unavailable is NaN. */
void likwid_markerGetRegion(const char* tag, int* nevents, double* events, double* time,
                            int* count);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#ifdef LIKWID_PERFMON
#define PM_LIKWID_CALL(call) call
#else
#define PM_LIKWID_CALL(call)
#endif

#define LIKWID_MARKER_INIT PM_LIKWID_CALL(likwid_markerInit())
#define LIKWID_MARKER_THREADINIT PM_LIKWID_CALL(likwid_markerThreadInit())
#define LIKWID_MARKER_SWITCH PM_LIKWID_CALL(likwid_markerNextGroup())
#define LIKWID_MARKER_CLOSE PM_LIKWID_CALL(likwid_markerClose())
#define LIKWID_MARKER_REGISTER(tag) PM_LIKWID_CALL(likwid_markerRegisterRegion(tag))
#define LIKWID_MARKER_START(tag) PM_LIKWID_CALL(likwid_markerStartRegion(tag))
#define LIKWID_MARKER_STOP(tag) PM_LIKWID_CALL(likwid_markerStopRegion(tag))
#define LIKWID_MARKER_RESET(tag) PM_LIKWID_CALL(likwid_markerResetRegion(tag))
#define LIKWID_MARKER_GET(tag, nevents, events, time, count) \
  PM_LIKWID_CALL(likwid_markerGetRegion(tag, nevents, events, time, count))
/* NOLINTEND */

#endif
