"""The library's costs, beside a bare read() and PAPI."""
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from compare import BUILD, STAT, Row, medians, peak_mib

COST = str(BUILD / "tests" / "library_cost")
REGIONS = str(BUILD / "tests" / "with_regions")
STEPS = str(BUILD / "tests" / "with_steps")
PAPI = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "pm", "papi")
VM = BUILD.parent / "tests" / "vm" / "pmu-vm"
UNDER_STAT = [STAT, "-o", os.devnull, "-e", "page-faults"]


def papi_version(major: int, minor: int) -> str:
    return str(major << 24 | minor << 16)


def costs(*command: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        settings = {"PAPI_LIBRARY": str(PAPI / "lib" / "libpapi.so"), "PAPI_EVENTS": "perf::PAGE-FAULTS"}
        result: dict[str, float] = json.loads(
            subprocess.check_output(command, env={**os.environ, **settings}, cwd=folder))
    return result


def in_bare_reads(what: str, found: dict[str, float], target: float) -> Row:
    own = found["pm"] / found["bare"]
    return Row(what, f"{found['pm']:.0f} ns", f"PAPI {found['papi']:.0f} ns, {found['papi'] / found['bare']:.2f} reads",
               f"{own:.2f} bare reads", f"{target:g}", own <= target)


def library_calls() -> Iterator[Row]:
    yield in_bare_reads("Read a software event", costs(COST, "reads", "201", "1000", "0", papi_version(7, 2)), 1.1)
    yield in_bare_reads("Enter and leave a region", costs(*UNDER_STAT, COST, "regions", "201", "200", "0"), 2.3)
    calls = 2000
    steps = [[*UNDER_STAT, STEPS, f"repeat={calls}", f"{verb}=a", "end=a"] for verb in ("begin", "process")]
    of_thread, of_process = medians(5, *steps)
    yield Row("A call of a region of the whole process", f"{1000 * (of_process - of_thread) / calls:.0f} µs more",
              "than one of a thread", "", "", True)
    idle = costs(COST, "regions", "21", "2000", "0")
    share = 100 * idle["pm"] / idle["bare"]
    yield Row("A region when nothing measures", f"{idle['pm']:.1f} ns", f"`read()` {idle['bare']:.0f} ns",
              f"{share:.1f} %", "5 %, and the aim 1 %", share <= 5)
    added = costs(COST, "additions", "11", "5000000")
    yield Row("Add to a counter from two threads, against a shared atomic", f"{added['pm']:.1f} ns",
              f"{added['bare']:.1f} ns", f"{added['bare'] / added['pm']:.1f} times less", "5 times",
              added["bare"] / added["pm"] >= 5)


def python_calls() -> Iterator[Row]:
    def nanoseconds(statement: str) -> float:
        program = (f"import contextlib, pm, timeit; print(1e4 * min(timeit.repeat({statement!r}, globals=globals(), "
                   "number=100_000, repeat=9)))")
        return float(subprocess.check_output([sys.executable, "-c", program], env={"PYTHONPATH": BUILD / "lib/python"}))
    own, empty = nanoseconds("with pm.region('solve'): pass"), nanoseconds("with contextlib.nullcontext(): pass")
    yield Row("A region in Python when nothing measures", f"{own:.0f} ns", f"`nullcontext()` {empty:.0f} ns",
              f"{own / empty:.2f} times", "500 ns", own <= 500)


def library_in_vm() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([VM, "unpack", f"{folder}/debian", "libpapi7.0", "libpfm4"], check=True)
        for name in "library_cost", "pm-stat":
            shutil.copy(BUILD.parent / "build-arm64" / "bin" / name, folder)
        script = ("export LD_LIBRARY_PATH=/job/debian/usr/lib/aarch64-linux-gnu PAPI_LIBRARY=libpapi.so.7.0 "
                  f"PAPI_EVENTS=PAPI_TOT_INS; library_cost reads 5 1000 1 {papi_version(7, 0)};"
                  "pm-stat -o /dev/null -e instructions library_cost regions 5 200 1")
        lines = subprocess.check_output([VM, "run", folder, script], text=True).splitlines()
    reads, regions = (json.loads(line) for line in lines if line.startswith("{"))
    yield Row("Read `instructions` in the VM, in instructions", f"{reads['pm']:.0f}",
              f"PAPI {reads['papi']:,.0f}, `read()` {reads['bare']:,.0f}", "", "100", reads["pm"] <= 100)
    yield Row("Enter and leave a region there", f"{regions['pm']:.0f}", f"PAPI {regions['papi']:,.0f}", "", "450",
              regions["pm"] <= 450)


def region_scale() -> Iterator[Row]:
    for what, scenario, size in ("region names", "many-names", 10_000), ("threads in a region", "crowd", 1_000):
        commands = [[*UNDER_STAT, REGIONS, scenario, str(factor * size)] for factor in (1, 2, 4)]
        times, sizes = medians(3, *commands), [peak_mib(command) for command in commands]
        slower, larger = ((each[2] - each[1]) / (each[1] - each[0]) for each in (times, sizes))
        yield Row(f"{size:,} {what}, against four times as many", f"{times[0]:.0f} ms, {sizes[0]:.0f} MiB",
                  f"{times[2]:.0f} ms, {sizes[2]:.0f} MiB",
                  f"the second doubling adds {slower:.1f} and {larger:.1f} times what the first does",
                  "under 3 times: linear is 2, quadratic 4", max(slower, larger) < 3)
