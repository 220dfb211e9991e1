"""pm-bench roofline. How high its ceilings are is a matter for tests/benchmarks."""
import csv
import io
import json
import os
import platform
import pty
import re
import subprocess

import pytest

from support.tools import SANITIZED, run, tool

BENCH = tool("pm-bench")
NAMES = ["flops.dp", "flops.sp", "l1", "l2", "l3", "memory"]
CPUS = sorted(os.sched_getaffinity(0))
QUICK = ("roofline", "--duration", "50ms")
ONE = ("--pin", str(CPUS[0]))


def roofline(*arguments, before=(), **options):
    process = run(*before, BENCH, *QUICK, "--json", *arguments, **options)
    assert (process.returncode, process.stderr) == (0, "")
    document = json.loads(process.stdout)
    assert document["schema"] == "pm.roofline/1"
    return document["ceilings"]


@pytest.mark.timing
def test_each_ceiling_is_measured_for_one_thread_and_for_all():
    ceilings = roofline()
    assert [(each["name"], each["threads"]) for each in ceilings] == [
        (name, threads) for threads in sorted({1, len(CPUS)}) for name in NAMES]
    for each in ceilings:
        assert each["unit"] == ("FLOP/s" if each["name"].startswith("flops") else "B/s")
        # No core does 128 operations, or loads 256 bytes, in each cycle at 7 GHz.
        assert each["reason"] if each["value"] is None else 1e6 < each["value"] / each["threads"] < 1.8e12
    assert all(each["value"] for each in ceilings if each["name"] not in ("l2", "l3"))


def test_a_single_allowed_cpu_gives_each_ceiling_once():
    ceilings = roofline(before=("taskset", "-c", str(CPUS[-1])))
    assert [(each["name"], each["cpus"]) for each in ceilings] == [(name, str(CPUS[-1])) for name in NAMES]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64: the VM's tests have arm64")
def test_the_widest_vectors_are_chosen_unless_others_are_named():
    with open("/proc/cpuinfo", encoding="utf-8") as cpuinfo:
        flags = cpuinfo.read().split()
    widest = next(name for name in ("avx512f", "avx2", "avx", "sse2") if name in flags).rstrip("f")
    assert {(each["vectors"], each["fma"]) for each in roofline(*ONE)} == {(widest, "fma" in flags)}
    assert {(each["vectors"], each["fma"]) for each in roofline(*ONE, "--vectors", "SSE2")} == {("sse2", False)}


def test_working_sets_follow_the_topology_and_a_missing_cache_has_no_value():
    machine = f"l2:{CPUS[-1] + 1}(size=1048576) l1d:1(size=49152) core:1 pu:1"
    ceilings = {each["name"]: each for each in roofline(*ONE, env={"HWLOC_SYNTHETIC": machine})}
    assert [ceilings[name]["working_set_bytes"] for name in ("l1", "l2")] == [24576, 8 * 49152]
    assert ceilings["l3"]["value"] is None and "no L3" in ceilings["l3"]["reason"]
    assert ceilings["memory"]["value"] > 0


@pytest.mark.skipif(SANITIZED, reason="ASan needs a vast address space")
def test_too_little_memory_costs_only_the_memory_ceiling():
    ceilings = {each["name"]: each for each in roofline(*ONE, before=("prlimit", f"--as={200 << 20}"))}
    assert ceilings["memory"]["value"] is None and "MiB can be spared" in ceilings["memory"]["reason"]
    assert ceilings["l1"]["value"] > 0


@pytest.mark.timing
@pytest.mark.slow
def test_a_ceiling_that_shared_its_cpu_throughout_is_marked():
    """A pass over memory outlasts a time slice."""
    with subprocess.Popen(["taskset", "-c", ONE[1], BENCH, "validate", "--kernel", "loads,100000000000"]) as rival:
        try:
            table = run("nice", BENCH, *QUICK, *ONE).stdout
        finally:
            rival.kill()
    assert re.search(r"memory +1 +[\d.]+ [MG]B/s +[\d.]+ [MG]iB +[\d.]+ FLOP/B +disturbed", table), table
    assert "Measure again when it is idle" in " ".join(table.split())


def test_progress_is_shown_on_a_terminal_and_erased():
    leader, follower = pty.openpty()
    with subprocess.Popen([BENCH, *QUICK, *ONE, "--csv"], stdout=subprocess.PIPE, stderr=follower, text=True,
                          env={**os.environ, "TERM": "xterm"}) as process:
        os.close(follower)
        shown = b""
        with pytest.raises(OSError):
            while True:
                shown += os.read(leader, 4096)
        os.close(leader)
        rows = list(csv.DictReader(io.StringIO(process.stdout.read())))
    assert b" 50 %  flops.dp, 1 thread" in shown and shown.endswith(b"\r\x1b[K")
    assert [row["name"] for row in rows] == NAMES and float(rows[0]["value"]) > 0


@pytest.mark.parametrize("arguments, status, message", [
    (["--vectors", "mmx"], 2, "choose from"), (["--duration", "soon"], 2, "--duration"),
    (["--pin", "99999"], 2, "99999"), (["-o", "/no/such/folder/roof"], 1, "/no/such/folder"),
])
@pytest.mark.timing
def test_what_cannot_work_is_refused_at_once(arguments, status, message):
    process = run(BENCH, "roofline", *arguments, timeout=5)
    assert (process.returncode, process.stdout) == (status, "") and message in process.stderr
