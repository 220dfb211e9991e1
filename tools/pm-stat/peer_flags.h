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
    {"--topdown --td-level", "for top-down analysis, use -g TMA"},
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
    {"-H", "pm-list groups NAME explains a group"},
    {"-E", "pm-list events PATTERN finds events"},
});

}  // namespace pm
