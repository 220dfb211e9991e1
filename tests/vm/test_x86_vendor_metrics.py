"""The metrics of Linux's tables, against `perf stat -M`. Both tools see the same counts in these machines.

perf has its own version's tables built in. So Debian's perf is asked only for metrics whose definitions have stayed
the same. PM_PERF can name a perf of the version of PM_LINUX_TABLES, which is then asked for all of them.
"""
import json
import os
import re

import pytest

from support.x86_vm import on

TABLES = os.environ.get("PM_LINUX_TABLES", "")
PERF = os.environ.get("PM_PERF", "")
pytestmark = pytest.mark.skipif(not os.path.isdir(TABLES), reason="needs PM_LINUX_TABLES")
WITH_TABLES = f"PM_EVENTS_PATH={TABLES}"
UNCHANGED = {"sapphirerapids": "TopdownL1,tma_memory_bound", "zen3": "l2_cache,branch_prediction"}
LOOP = "work spin 5e7"
NOT_COMPARABLE = (
    # The machines have no aperf, which perf opens even in a branch that is not taken, and perf finds no clock rate.
    "smi_cycles", "cpu_operating_frequency",
    # These build on the core's frequency, which is 2 GHz. perf's is lower, as it divides the task's ticks by all time.
    "tma_info_system_core_frequency", "tma_contested_accesses", "tma_data_sharing", "tma_false_sharing",
    "tma_l3_hit_latency", "tma_remote_cache", "tma_local_mem", "tma_remote_mem",
    "tma_info_bottleneck_cache_memory_latency",
    # For RS.EMPTY with umask=1, perf gets the count of the event's own unit mask, 7.
    "tma_ports_utilized_0", "tma_info_bottleneck_irregular_overhead", "tma_info_bottleneck_other_bottlenecks",
    # perf multiplexes their events.
    "tma_info_bottleneck_big_code", "tma_info_bottleneck_memory_data_tlbs")


def counted_metrics(result):
    shown = {each["name"] for each in result.document["shown"]} - set(NOT_COMPARABLE)
    return {each["name"]: each for each in result.document["values"]
            if each["by"] == [] and each["value"] is not None and each["name"] in shown}


def perfs_metrics(x86, records):
    """Each gets a run of its own: perf's estimates for many at once are off the known counts by up to 15 %."""
    output = x86.output("\n".join(
        f"{PERF or 'perf'} stat -j {'-a' if record.get('scope') == 'socket' else ''} -M {name} {LOOP} 2>&1 | "
        f"grep -F '{name}\"' | head -1 | sed 's/^/{name} /'" for name, record in records.items()))
    # Debian's perf does not write valid JSON.
    return {name: float(value)
            for name, value in re.findall(r'^(\S+) .*?"metric-value" : "?([-0-9.]+)', output, re.MULTILINE)}


@on(*(("sapphirerapids", "zen4") if PERF else UNCHANGED))
def test_the_values_are_perfs(x86):
    x86.sysctl(nmi_watchdog=0)
    ours = counted_metrics(x86.stat(f"--exact -g {'vendor::all' if PERF else UNCHANGED[x86.cpu]} {LOOP}", WITH_TABLES))
    theirs = perfs_metrics(x86, ours)
    # perf prints no metric that needs no event here, such as one of persistent memory.
    ours = {name: record for name, record in ours.items() if name in theirs or record["value"] not in (0, 1)}
    differing = {}
    for name, record in ours.items():
        value = record["value"] * (100 if record.get("unit") == "share" else 1)
        if theirs.get(name) != pytest.approx(value, rel=0.02, abs=0.01):
            differing[name] = (value, theirs.get(name))
    print(f"{x86.cpu}: {len(ours) - len(differing)} of {len(ours)} metrics agree")
    assert len(ours) >= (70 if PERF else 5) and not differing, json.dumps(differing)


@on("sapphirerapids")
def test_a_frequency_is_that_of_one_cpu_however_many_are_counted(x86):
    for target in ("", "-a"):
        result = x86.stat(f"{target} -g tma_info_system_core_frequency work spin 2e7", WITH_TABLES)
        assert result["tma_info_system_core_frequency"] == pytest.approx(2, rel=0.01)


@on("alderlake")
def test_a_hybrid_cpu_gets_the_bottleneck_of_each_kind_of_core_that_ran(x86):
    for cpu, kind in enumerate(("cpu_core", "cpu_atom")):
        result = x86.stat("-g TOPDOWN:1 work spin 2e7", f"{WITH_TABLES} taskset -c {cpu}")
        (verdict,) = result.document["verdicts"]
        assert verdict["text"].startswith(f"{kind}: ")
        assert 0 < result[f"{kind}.tma_backend_bound"] < 1
