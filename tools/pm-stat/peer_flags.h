// What to tell someone who types a flag of perf stat or likwid-perfctr.
#pragma once

#include <array>

#include "common/command_line.h"

namespace pm {

inline constexpr auto peer_flags = std::to_array<PeerFlag>({
    {"-x --field-separator -O", "for CSV, use --csv"},
    {"-j --json-output", "for JSON, use --json"},
    {"-d --detailed", "for cache and TLB misses, use -g L1,L3,ICACHE,TLB"},
    {"-M --metrics", "for a group of metrics, use -g GROUP; pm-list groups lists them"},
    {"--topdown --td-level", "for top-down analysis, use -g TMA, or -g TOPDOWN for all levels"},
    {"-A --no-aggr", "for each CPU's values, use --per cpu"},
    {"--per-thread", "use --per thread"},
    {"--per-core", "use --per core"},
    {"--per-socket", "use --per socket"},
    {"--per-node", "use --per node"},
    {"-t --tid", "for a process's threads, use -p PID --per thread; for a timeline, -I TIME"},
    {"--interval-print", "for a timeline, use -I TIME"},
    {"--timeout --interval-count -S", "to stop after a time, use --duration TIME"},
    {"--all-user --all-kernel", "end an event with :u for user space, or :k for the kernel"},
    {"-c", "to measure CPUs, use -C CPUS; to run the command on them, --pin CPUS"},
    {"-m --marker", "leave it out: pm-stat finds a program's markers and regions by itself"},
    {"-f --force", "leave it out: the kernel shares the counters between programs"},
    {"-i --no-inherit", "children are always counted; --per thread gives each thread's own values"},
    {"--append", "leave out -o, and append pm-stat's standard error with 2>>FILE"},
    {"--log-fd", "use -o /dev/fd/NUMBER"},
    {"--pre --post --sync", "run such steps before or after pm-stat, in a script"},
    {"--control",
     "to count a part of a program, give it regions, or use -D TIME and --duration TIME"},
    {"-n --null", "for the elapsed time alone, use -e duration_time"},
    {"--table", "-r with --json or --csv gives each run's values"},
    {"--per-die", "use --per socket, or -C D0 for one die"},
    {"--for-each-cgroup", "run one pm-stat -G CGROUP for each"},
    {"--cputype", "name the kind of core's PMU, as in -e cpu_core/cycles/"},
    {"--iostat", "for disk and network traffic, use -g IO"},
    {"-B --big-num --scale --summary --metric-only",
     "leave it out; --format chooses what is written"},
    {"-s --skip", "leave it out: --pin places OpenMP threads through OMP_PLACES"},
    {"--per-cache --per-cluster", "use --per cpu, or -C C0 for one cache's CPUs"},
    {"--interval-clear", "leave it out: -I without a command redraws its table on a terminal"},
    {"--no-scale", "--exact avoids scaling, and --json gives each estimate's coverage"},
    {"--stats", "for each CPU's values, use --per cpu; for a spread over runs, -r N"},
    {"-v --verbose", "pm-list encode NAME shows an event's encoding"},
    {"--quiet", "use -o /dev/null"},
    {"-T", "leave it out: the kernel multiplexes groups, and --exact runs each in full"},
    {"-H", "pm-list groups NAME explains a group"},
    {"-E", "pm-list events PATTERN finds events"},
});

}  // namespace pm
