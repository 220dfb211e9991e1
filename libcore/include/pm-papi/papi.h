/* PAPI 7's interface for counting, over pm. The names and codes are PAPI's, so a program builds
 * unchanged; it must be compiled again, since the structures are laid out differently. A call that
 * pm does not support gives PAPI_ENOSUPP. docs/reference/papi.md lists the differences. */
#ifndef PM_PAPI_H
#define PM_PAPI_H

/* NOLINTBEGIN: this header is C, with PAPI's names. */
/* Programs count on PAPI's header for these three. */
#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "papiStdEventDefs.h"

#define PAPI_VERSION_NUMBER(major, minor, revision, increment) \
  ((major) << 24 | (minor) << 16 | (revision) << 8 | (increment))
#define PAPI_VERSION_MAJOR(version) ((version) >> 24 & 0xff)
#define PAPI_VERSION_MINOR(version) ((version) >> 16 & 0xff)
#define PAPI_VERSION_REVISION(version) ((version) >> 8 & 0xff)
#define PAPI_VERSION_INCREMENT(version) (0xff & (version))
#define PAPI_VERSION PAPI_VERSION_NUMBER(7, 0, 0, 0)
#define PAPI_VER_CURRENT (PAPI_VERSION & 0xffff0000)

#define IS_PRESET(code) (((code) & (PAPI_PRESET_MASK | PAPI_NATIVE_MASK)) == PAPI_PRESET_MASK)
#define IS_NATIVE(code) (((code) & (PAPI_PRESET_MASK | PAPI_NATIVE_MASK)) == PAPI_NATIVE_MASK)
#define long_long long long
#define u_long_long unsigned long long

/* Results. PAPI_strerror() has the words for each. */
#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ECMP (-4)
#define PAPI_ECLOST (-5)
#define PAPI_EBUG (-6)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_ENOEVST (-11)
#define PAPI_ENOTPRESET (-12)
#define PAPI_ENOCNTR (-13)
#define PAPI_EMISC (-14)
#define PAPI_EPERM (-15)
#define PAPI_ENOINIT (-16)
#define PAPI_ENOCMP (-17)
#define PAPI_ENOSUPP (-18)
#define PAPI_ENOIMPL (-19)
#define PAPI_EBUF (-20)
#define PAPI_EINVAL_DOM (-21)
#define PAPI_EATTR (-22)
#define PAPI_ECOUNT (-23)
#define PAPI_ECOMBO (-24)
#define PAPI_ECMP_DISABLED (-25)
#define PAPI_EDELAY_INIT (-26)
#define PAPI_EMULPASS (-27)
#define PAPI_ESBSTR PAPI_ECMP
#define PAPI_NUM_ERRORS 28

/* The states of the library, and of an event set. */
#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_HIGH_LEVEL_INITED 2
#define PAPI_THREAD_LEVEL_INITED 4
#define PAPI_NULL (-1)
#define PAPI_STOPPED 0x01
#define PAPI_RUNNING 0x02
#define PAPI_PAUSED 0x04
#define PAPI_NOT_INIT 0x08
#define PAPI_OVERFLOWING 0x10
#define PAPI_PROFILING 0x20
#define PAPI_MULTIPLEXING 0x40
#define PAPI_ATTACHED 0x80
#define PAPI_CPU_ATTACHED 0x100

/* A domain is the privilege levels that count, and a granularity is whose work does. */
#define PAPI_DOM_USER 0x1
#define PAPI_DOM_KERNEL 0x2
#define PAPI_DOM_OTHER 0x4
#define PAPI_DOM_SUPERVISOR 0x8
#define PAPI_DOM_ALL 0xf
#define PAPI_DOM_MIN PAPI_DOM_USER
#define PAPI_DOM_MAX PAPI_DOM_ALL
#define PAPI_GRN_THR 0x1
#define PAPI_GRN_PROC 0x2
#define PAPI_GRN_PROCG 0x4
#define PAPI_GRN_SYS 0x8
#define PAPI_GRN_SYS_CPU 0x10
#define PAPI_GRN_MIN PAPI_GRN_THR
#define PAPI_GRN_MAX PAPI_GRN_SYS_CPU

/* The options of PAPI_get_opt() and PAPI_set_opt(), and their values. */
#define PAPI_DETACH 1
#define PAPI_DEBUG 2
#define PAPI_MULTIPLEX 3
#define PAPI_DEFDOM 4
#define PAPI_DOMAIN 5
#define PAPI_DEFGRN 6
#define PAPI_GRANUL 7
#define PAPI_DEF_MPX_NS 8
#define PAPI_MAX_MPX_CTRS 11
#define PAPI_PROFIL 12
#define PAPI_PRELOAD 13
#define PAPI_CLOCKRATE 14
#define PAPI_MAX_HWCTRS 15
#define PAPI_HWINFO 16
#define PAPI_EXEINFO 17
#define PAPI_MAX_CPUS 18
#define PAPI_ATTACH 19
#define PAPI_SHLIBINFO 20
#define PAPI_LIB_VERSION 21
#define PAPI_COMPONENTINFO 22
#define PAPI_DATA_ADDRESS 23
#define PAPI_INSTR_ADDRESS 24
#define PAPI_DEF_ITIMER 25
#define PAPI_DEF_ITIMER_NS 26
#define PAPI_CPU_ATTACH 27
#define PAPI_INHERIT 28
#define PAPI_INHERIT_NONE 0
#define PAPI_INHERIT_ALL 1
#define PAPI_MULTIPLEX_DEFAULT 0
#define PAPI_MULTIPLEX_FORCE_SW 1
#define PAPI_QUIET 0
#define PAPI_VERB_ECONT 1
#define PAPI_VERB_ESTOP 2

/* Each thread's two pointers, and the process's two locks. */
#define PAPI_USR1_TLS 0
#define PAPI_USR2_TLS 1
#define PAPI_NUM_TLS 3
#define PAPI_TLS_USR1 PAPI_USR1_TLS
#define PAPI_TLS_USR2 PAPI_USR2_TLS
#define PAPI_TLS_ALL_THREADS 0x10
#define PAPI_USR1_LOCK 0
#define PAPI_USR2_LOCK 1
#define PAPI_NUM_LOCK 2
#define PAPI_LOCK_USR1 PAPI_USR1_LOCK
#define PAPI_LOCK_USR2 PAPI_USR2_LOCK

/* These let a program that samples compile. Its calls then give PAPI_ENOSUPP. */
#define PAPI_OVERFLOW_FORCE_SW 0x40
#define PAPI_OVERFLOW_HARDWARE 0x80
#define PAPI_PROFIL_POSIX 0x0
#define PAPI_PROFIL_RANDOM 0x1
#define PAPI_PROFIL_WEIGHTED 0x2
#define PAPI_PROFIL_COMPRESS 0x4
#define PAPI_PROFIL_BUCKET_16 0x8
#define PAPI_PROFIL_BUCKET_32 0x10
#define PAPI_PROFIL_BUCKET_64 0x20
#define PAPI_PROFIL_BUCKETS 0x38
#define PAPI_PROFIL_FORCE_SW 0x40
#define PAPI_PROFIL_DATA_EAR 0x80
#define PAPI_PROFIL_INST_EAR 0x100

/* The machine's vendor, and the parts of a cache's `type`. */
#define PAPI_VENDOR_UNKNOWN 0
#define PAPI_VENDOR_INTEL 1
#define PAPI_VENDOR_AMD 2
#define PAPI_VENDOR_IBM 3
#define PAPI_VENDOR_CRAY 4
#define PAPI_VENDOR_ARM 7
#define PAPI_VENDOR_ARM_ARM 0x41
#define PAPI_MH_TYPE_EMPTY 0x0
#define PAPI_MH_TYPE_INST 0x1
#define PAPI_MH_TYPE_DATA 0x2
#define PAPI_MH_TYPE_UNIFIED 0x3
#define PAPI_MH_TYPE_VECTOR 0x4
#define PAPI_MH_TYPE_TRACE 0x8
#define PAPI_MH_TYPE_WT 0x00
#define PAPI_MH_TYPE_WB 0x10
#define PAPI_MH_TYPE_UNKNOWN 0x000
#define PAPI_MH_TYPE_LRU 0x100
#define PAPI_MH_TYPE_PSEUDO_LRU 0x200
#define PAPI_MH_TYPE_FIFO 0x400
#define PAPI_MH_TYPE_RD_ALLOC 0x10000
#define PAPI_MH_TYPE_WR_ALLOC 0x20000
#define PAPI_MH_TYPE_RW_ALLOC 0x40000
#define PAPI_MH_CACHE_TYPE(type) (0xf & (type))
#define PAPI_MH_CACHE_WRITE_POLICY(type) (0xf0 & (type))
#define PAPI_MH_CACHE_REPLACEMENT_POLICY(type) (0xf00 & (type))
#define PAPI_MH_CACHE_ALLOCATION_POLICY(type) (0xf0000 & (type))

/* The sizes of texts and arrays. */
#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_2MAX_STR_LEN 256
#define PAPI_HUGE_STR_LEN 1024
#define PAPI_PMU_MAX 80
#define PAPI_MAX_INFO_TERMS 12
#define PAPI_MH_MAX_LEVELS 6
#define PAPI_MAX_MEM_HIERARCHY_LEVELS 4

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* How PAPI_enum_event() goes on. Each of pm's native events is complete, and has no unit masks. */
enum {
  PAPI_ENUM_EVENTS,
  PAPI_ENUM_FIRST,
  PAPI_PRESET_ENUM_AVAIL,
  PAPI_NTV_ENUM_UMASKS = 15,
  PAPI_NTV_ENUM_UMASK_COMBOS
};
#define PAPI_ENUM_ALL PAPI_ENUM_EVENTS
enum { PAPI_DATATYPE_INT64, PAPI_DATATYPE_UINT64, PAPI_DATATYPE_FP64, PAPI_DATATYPE_BIT64 };

typedef void* vptr_t;
typedef unsigned long PAPI_thread_id_t;
typedef void (*PAPI_overflow_handler_t)(int set, void* address, long long overflows, void* context);

/* `count` is zero if the event cannot be counted here, and `note` then says why. */
typedef struct {
  unsigned event_code, count, event_type;
  char symbol[PAPI_HUGE_STR_LEN], long_descr[PAPI_HUGE_STR_LEN], note[PAPI_HUGE_STR_LEN];
  char short_descr[PAPI_MIN_STR_LEN], units[PAPI_MIN_STR_LEN], derived[PAPI_MIN_STR_LEN];
  char postfix[PAPI_2MAX_STR_LEN], name[PAPI_MAX_INFO_TERMS][PAPI_2MAX_STR_LEN];
  unsigned code[PAPI_MAX_INFO_TERMS];
  int component_index, location, data_type, value_type, timescope, update_type, update_freq;
} PAPI_event_info_t;

typedef struct {
  char name[PAPI_MAX_STR_LEN], description[PAPI_MAX_STR_LEN], disabled_reason[PAPI_HUGE_STR_LEN];
  char short_name[PAPI_MIN_STR_LEN], version[PAPI_MIN_STR_LEN];
  char support_version[PAPI_MIN_STR_LEN], kernel_version[PAPI_MIN_STR_LEN];
  char* pmu_names[PAPI_PMU_MAX];
  int disabled, initialized, CmpIdx, num_cntrs, num_mpx_cntrs, num_preset_events, num_native_events;
  int default_domain, available_domains, default_granularity, available_granularities;
  int hardware_intr_sig, hardware_intr, precise_intr, posix1b_timers, kernel_profile,
      kernel_multiplex;
  int fast_counter_read, fast_real_timer, fast_virtual_timer, attach, attach_must_ptrace,
      cntr_umasks, cpu, inherit;
} PAPI_component_info_t;

typedef struct {
  int type, num_entries, page_size, associativity;
} PAPI_mh_tlb_info_t;
typedef struct {
  int type, size, line_size, num_lines, associativity;
} PAPI_mh_cache_info_t;
typedef struct {
  PAPI_mh_tlb_info_t tlb[PAPI_MH_MAX_LEVELS];
  PAPI_mh_cache_info_t cache[PAPI_MH_MAX_LEVELS];
} PAPI_mh_level_t;
typedef struct {
  int levels;
  PAPI_mh_level_t level[PAPI_MAX_MEM_HIERARCHY_LEVELS];
} PAPI_mh_info_t;
/* `threads` are those of a core, `cores` those of a socket, and `ncpu` the CPUs of a NUMA node. */
typedef struct {
  int totalcpus, threads, cores, sockets, nnodes, ncpu;
  int vendor, model, cpuid_family, cpuid_model, cpuid_stepping, virtualized;
  int cpu_max_mhz, cpu_min_mhz, clock_mhz;
  float revision, mhz;
  char vendor_string[PAPI_MAX_STR_LEN], model_string[PAPI_MAX_STR_LEN];
  char virtual_vendor_string[PAPI_MAX_STR_LEN], virtual_vendor_version[PAPI_MAX_STR_LEN];
  PAPI_mh_info_t mem_hierarchy;
} PAPI_hw_info_t;

typedef struct {
  char name[PAPI_HUGE_STR_LEN];
  vptr_t text_start, text_end, data_start, data_end, bss_start, bss_end;
} PAPI_address_map_t;
typedef struct {
  char fullname[PAPI_HUGE_STR_LEN];
  PAPI_address_map_t address_info;
} PAPI_exe_info_t;
typedef struct {
  int count;
  PAPI_address_map_t* map;
} PAPI_shlib_info_t;
/* In kB, except for `pagesize`. */
typedef struct {
  long long size, peak, resident, high_water_mark, shared, locked;
  long long text, library, heap, stack, pte, pagesize;
} PAPI_dmem_info_t;

typedef struct {
  int num;
  PAPI_thread_id_t* id;
  void** data;
} PAPI_all_thr_spec_t;
typedef struct {
  void* pr_base;
  unsigned pr_size;
  vptr_t pr_off;
  unsigned pr_scale;
} PAPI_sprofil_t;

typedef struct {
  int eventset, inherit;
} PAPI_inherit_option_t;
typedef struct {
  int def_cidx, eventset, domain;
} PAPI_domain_option_t;
typedef struct {
  int def_cidx, eventset, granularity;
} PAPI_granularity_option_t;
typedef struct {
  int eventset, ns, flags;
} PAPI_multiplex_option_t;
typedef struct {
  int itimer_num, itimer_sig, ns, flags;
} PAPI_itimer_option_t;
typedef struct {
  int eventset;
  unsigned long tid;
} PAPI_attach_option_t;
typedef struct {
  int eventset;
  unsigned cpu_num;
} PAPI_cpu_option_t;
typedef struct {
  int level;
  int (*handler)(int code);
} PAPI_debug_option_t;
typedef struct {
  int eventset;
  vptr_t start, end;
  int start_off, end_off;
} PAPI_addr_range_option_t;
typedef union {
  PAPI_domain_option_t domain, defdomain;
  PAPI_granularity_option_t granularity, defgranularity;
  PAPI_inherit_option_t inherit;
  PAPI_multiplex_option_t multiplex;
  PAPI_itimer_option_t itimer;
  PAPI_attach_option_t attach;
  PAPI_cpu_option_t cpu;
  PAPI_debug_option_t debug;
  PAPI_addr_range_option_t addr;
  PAPI_hw_info_t* hw_info;
  PAPI_exe_info_t* exe_info;
  PAPI_shlib_info_t* shlib_info;
  PAPI_component_info_t* cmp_info;
} PAPI_option_t;

/* The library */
int PAPI_library_init(int version);
int PAPI_is_initialized(void);
void PAPI_shutdown(void);
char* PAPI_strerror(int result);
/* Prints the calling thread's last failure, with pm's cause and remedy. */
void PAPI_perror(const char* prefix);
int PAPI_set_debug(int level);
#define PAPI_descr_error PAPI_strerror

/* Events */
int PAPI_event_name_to_code(const char* name, int* code);
/* `name` has room for PAPI_MAX_STR_LEN bytes. */
int PAPI_event_code_to_name(int code, char* name);
int PAPI_query_event(int code);
int PAPI_query_named_event(const char* name);
int PAPI_get_event_info(int code, PAPI_event_info_t* info);
int PAPI_enum_event(int* code, int how);
int PAPI_enum_cmp_event(int* code, int how, int component);

/* Components. There is one, number 0, which has all of pm's sources. */
int PAPI_num_components(void);
const PAPI_component_info_t* PAPI_get_component_info(int component);
int PAPI_get_component_index(const char* name);
int PAPI_get_event_component(int code);
int PAPI_get_eventset_component(int set);
int PAPI_assign_eventset_component(int set, int component);
int PAPI_disable_component(int component);
int PAPI_disable_component_by_name(const char* name);
int PAPI_num_hwctrs(void);
int PAPI_num_cmp_hwctrs(int component);
#define PAPI_COMPONENT_INDEX PAPI_get_event_component

/* Event sets */
int PAPI_create_eventset(int* set);
int PAPI_cleanup_eventset(int set);
int PAPI_destroy_eventset(int* set);
int PAPI_add_event(int set, int code);
int PAPI_add_named_event(int set, const char* name);
int PAPI_remove_event(int set, int code);
int PAPI_remove_named_event(int set, const char* name);
/* If these two fail after the first event, they give the number that succeeded. */
int PAPI_add_events(int set, int* codes, int count);
int PAPI_remove_events(int set, int* codes, int count);
int PAPI_num_events(int set);
int PAPI_list_events(int set, int* codes, int* count);
int PAPI_state(int set, int* state);

int PAPI_start(int set);
int PAPI_read(int set, long long* values);
int PAPI_read_ts(int set, long long* values, long long* cycles);
int PAPI_accum(int set, long long* values);
int PAPI_reset(int set);
int PAPI_stop(int set, long long* values);

/* Options */
int PAPI_get_opt(int option, PAPI_option_t* value);
int PAPI_get_cmp_opt(int option, PAPI_option_t* value, int component);
int PAPI_set_opt(int option, PAPI_option_t* value);
int PAPI_set_domain(int domain);
int PAPI_set_cmp_domain(int domain, int component);
int PAPI_set_granularity(int granularity);
int PAPI_set_cmp_granularity(int granularity, int component);
int PAPI_attach(int set, unsigned long pid);
int PAPI_detach(int set);
int PAPI_multiplex_init(void);
int PAPI_set_multiplex(int set);
int PAPI_get_multiplex(int set);

/* Threads */
int PAPI_thread_init(unsigned long (*id_of_thread)(void));
unsigned long PAPI_thread_id(void);
int PAPI_register_thread(void);
int PAPI_unregister_thread(void);
int PAPI_list_threads(PAPI_thread_id_t* ids, int* count);
int PAPI_get_thr_specific(int tag, void** pointer);
int PAPI_set_thr_specific(int tag, void* pointer);
int PAPI_lock(int lock);
int PAPI_unlock(int lock);

/* Timers. "Virtual" time is the calling thread's CPU time. */
long long PAPI_get_real_nsec(void);
long long PAPI_get_real_usec(void);
long long PAPI_get_real_cyc(void);
long long PAPI_get_virt_nsec(void);
long long PAPI_get_virt_usec(void);
long long PAPI_get_virt_cyc(void);

/* The machine and the process */
const PAPI_hw_info_t* PAPI_get_hardware_info(void);
const PAPI_exe_info_t* PAPI_get_executable_info(void);
const PAPI_shlib_info_t* PAPI_get_shared_lib_info(void);
int PAPI_get_dmem_info(PAPI_dmem_info_t* memory);

/* Rates. A thread's first call starts counting and gives zeros; later ones cover the time since the
 * call before. */
int PAPI_ipc(float* real_s, float* cpu_s, long long* instructions, float* per_cycle);
int PAPI_epc(int code, float* real_s, float* cpu_s, long long* reference_cycles, long long* cycles,
             long long* events, float* per_cycle);
int PAPI_flips_rate(int code, float* real_s, float* cpu_s, long long* instructions,
                    float* millions_a_second);
int PAPI_flops_rate(int code, float* real_s, float* cpu_s, long long* operations,
                    float* millions_a_second);
int PAPI_rate_stop(void);

/* The high-level calls, which make regions of pm. */
int PAPI_hl_region_begin(const char* name);
int PAPI_hl_region_end(const char* name);
int PAPI_hl_read(const char* name);
int PAPI_hl_stop(void);

/* Sampling, and writing to counters. Each gives PAPI_ENOSUPP; pm-profile samples. */
int PAPI_overflow(int set, int code, int threshold, int flags, PAPI_overflow_handler_t handler);
int PAPI_get_overflow_event_index(int set, long long overflows, int* indices, int* count);
int PAPI_profil(void* buffer, unsigned size, vptr_t offset, unsigned scale, int set, int code,
                int threshold, int flags);
int PAPI_sprofil(PAPI_sprofil_t* buffers, int count, int set, int code, int threshold, int flags);
int PAPI_write(int set, long long* values);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop
/* NOLINTEND */

#endif
