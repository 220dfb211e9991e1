/* LIKWID's marker macros, as regions for pm-stat. As there, they do nothing unless LIKWID_PERFMON
 * is defined. Markers do not nest: each has its plain name, and they may overlap. */
#ifndef PM_LIKWID_MARKER_H
#define PM_LIKWID_MARKER_H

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
 * and becomes their number: 0 while nothing measures. With a LIKWID group file they are in the
 * order of its EVENTSET. An event that is unavailable is NaN. */
void likwid_markerGetRegion(const char* tag, int* nevents, double* events, double* time,
                            int* count);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

/* Many projects have their own copy of these macros, and C allows only an identical second one. */
#ifdef LIKWID_PERFMON
#define PM_LIKWID_CALL(call) call
#define LIKWID_MARKER_INIT likwid_markerInit()
#define LIKWID_MARKER_THREADINIT likwid_markerThreadInit()
#define LIKWID_MARKER_SWITCH likwid_markerNextGroup()
#define LIKWID_MARKER_CLOSE likwid_markerClose()
#define LIKWID_MARKER_REGISTER(regionTag) likwid_markerRegisterRegion(regionTag)
#define LIKWID_MARKER_START(regionTag) likwid_markerStartRegion(regionTag)
#define LIKWID_MARKER_STOP(regionTag) likwid_markerStopRegion(regionTag)
#define LIKWID_MARKER_RESET(regionTag) likwid_markerResetRegion(regionTag)
#define LIKWID_MARKER_GET(regionTag, nevents, events, time, count) \
  likwid_markerGetRegion(regionTag, nevents, events, time, count)
#else
#define PM_LIKWID_CALL(call)
#define LIKWID_MARKER_INIT
#define LIKWID_MARKER_THREADINIT
#define LIKWID_MARKER_SWITCH
#define LIKWID_MARKER_CLOSE
#define LIKWID_MARKER_REGISTER(regionTag)
#define LIKWID_MARKER_START(regionTag)
#define LIKWID_MARKER_STOP(regionTag)
#define LIKWID_MARKER_RESET(regionTag)
#define LIKWID_MARKER_GET(regionTag, nevents, events, time, count)
#endif

/* pm has no GPU events in regions, so the markers for GPUs do nothing. */
#ifndef LIKWID_NVMARKER_INIT
#define LIKWID_NVMARKER_INIT
#define LIKWID_NVMARKER_THREADINIT
#define LIKWID_NVMARKER_SWITCH
#define LIKWID_NVMARKER_CLOSE
#define LIKWID_NVMARKER_REGISTER(regionTag)
#define LIKWID_NVMARKER_START(regionTag)
#define LIKWID_NVMARKER_STOP(regionTag)
#define LIKWID_NVMARKER_RESET(regionTag)
#define LIKWID_NVMARKER_GET(...)
#endif
/* NOLINTEND */

#endif
