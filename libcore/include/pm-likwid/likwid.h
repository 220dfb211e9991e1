/* LIKWID's C interface for markers, topology, pinning, timers and counting by CPU, over pm. The
 * names are LIKWID's, so a program builds unchanged. docs/reference/likwid.md lists what is left
 * out. */
#ifndef PM_LIKWID_H
#define PM_LIKWID_H

/* NOLINTBEGIN: this header is C, with LIKWID's names. */
/* Programs count on LIKWID's header for these three. */
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "likwid-marker.h"

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* Pinning. The first gives the CPU that the calling thread is on, and the other two 1 on success.
 */
int likwid_getProcessorId(void);
int likwid_pinThread(int cpu);
int likwid_pinProcess(int cpu);
void affinity_pinThread(int cpu);
void affinity_pinProcess(int cpu);
int affinity_threadGetProcessorId(void);
int affinity_processGetProcessorId(void);

/* Topology */
typedef struct {
  /* The CPU's name, twice, and that of its microarchitecture. */
  char *name, *osname, *short_name;
  /* The kernel's flags, between spaces. */
  char* features;
  int isIntel;
  /* The nominal clock in Hz, or zero. */
  uint64_t clock;
} CpuInfo;
typedef CpuInfo* CpuInfo_t;

typedef struct {
  /* apicId is the CPU's number, and threadId its place in its core. */
  uint32_t apicId, threadId, coreId, dieId, packageId, inCpuSet;
} HWThread;
typedef enum { NOCACHE, DATACACHE, INSTRUCTIONCACHE, UNIFIEDCACHE, ITLB, DTLB } CacheType;
typedef struct {
  CacheType type;
  uint32_t level, size, lineSize, associativity, sets, threads;
} CacheLevel;
typedef struct {
  uint32_t numHWThreads, activeHWThreads, numSockets, numDies, numCoresPerSocket, numThreadsPerCore;
  HWThread* threadPool;
  /* Without the instruction caches. */
  uint32_t numCacheLevels;
  CacheLevel* cacheLevels;
} CpuTopology;
typedef CpuTopology* CpuTopology_t;

/* Gives 0, or a negative number. The next two give null if it fails. */
int topology_init(void);
CpuInfo_t get_cpuInfo(void);
CpuTopology_t get_cpuTopology(void);
int likwid_getNumberOfNodes(void);

/* pm needs no set-up for these and no access daemon, and frees nothing early. */
typedef enum { ACCESSMODE_PERF = -1, ACCESSMODE_DIRECT, ACCESSMODE_DAEMON } AccessMode;
void topology_finalize(void);
void affinity_init(void);
void affinity_finalize(void);
int numa_init(void);
void numa_finalize(void);
void timer_init(void);
void timer_finalize(void);
void HPMmode(int mode);
int HPMinit(void);
int HPMaddThread(int cpu);
void HPMfinalize(void);
void perfmon_setVerbosity(int level);

/* Timers. They count cycles of the nominal clock, or nanoseconds where that is not known. */
typedef union {
  uint64_t int64;
} TscCounter;
typedef struct {
  TscCounter start, stop;
} TimerData;
void timer_start(TimerData* timer);
void timer_stop(TimerData* timer);
void timer_reset(TimerData* timer);
double timer_print(const TimerData* timer);
uint64_t timer_printCycles(const TimerData* timer);
uint64_t timer_getCpuClock(void);
uint64_t timer_getCycleClock(void);
int timer_sleep(unsigned long microseconds);

/* Counting all that runs on some CPUs. Groups, events, metrics and `thread`, which is a position
 * among the CPUs, count from 0. A group of -1 is the active one. A failure gives a negative number,
 * NaN or null, and a line on standard error. One thread at a time may call these. */
int perfmon_init(int count, const int* cpus);
void perfmon_finalize(void);
/* Takes a group's name or file, or "EVENT:COUNTER,...". Gives the group's number. */
int perfmon_addEventSet(const char* events);
int perfmon_setupCounters(int group);
int perfmon_switchActiveGroup(int group);
int perfmon_startCounters(void);
int perfmon_readCounters(void);
int perfmon_stopCounters(void);

/* Since the first start, and for "Last" over the period that the last read or stop ended. */
double perfmon_getResult(int group, int event, int thread);
double perfmon_getLastResult(int group, int event, int thread);
double perfmon_getMetric(int group, int metric, int thread);
double perfmon_getLastMetric(int group, int metric, int thread);
double perfmon_getTimeOfGroup(int group);
double perfmon_getLastTimeOfGroup(int group);

int perfmon_getNumberOfGroups(void);
int perfmon_getNumberOfThreads(void);
int perfmon_getIdOfActiveGroup(void);
int perfmon_getNumberOfEvents(int group);
int perfmon_getNumberOfMetrics(int group);
/* The texts last until perfmon_finalize(). */
char* perfmon_getEventName(int group, int event);
char* perfmon_getCounterName(int group, int event);
char* perfmon_getMetricName(int group, int metric);
char* perfmon_getGroupName(int group);
char* perfmon_getGroupInfoShort(int group);
char* perfmon_getGroupInfoLong(int group);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop
/* NOLINTEND */

#endif
