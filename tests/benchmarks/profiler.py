"""pm-profile's speed targets, beside `perf record --call-graph dwarf` with `perf script`."""
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from compare import BUILD, Command, Row, peak_mib, ratio, run_once

PROFILE = str(BUILD / "bin" / "pm-profile")
INLINED = Path(__file__).with_name("inlined.cpp")
HEAVY_SOURCE = """#include <regex>
#include <filesystem>
bool matches(const std::filesystem::path& p) { return std::regex_match(p.string(), std::regex{"a.*"}); }
"""
# The shell writes the command's own times, and when it ended, into the file that follows.
TIMED = ["bash", "-c", 'TIMEFORMAT="%R %U %S"; { time "$@" 2>/dev/null; echo "$EPOCHREALTIME" >&2; } 2>"$0"']


class Cost(NamedTuple):
    own_cpu_s: float
    wait_s: float
    command_s: float


def cost(folder: Path, profiler: Command, command: Command, then: Command = ()) -> Cost:
    """The profiler's CPU time, the time from the command's end to the report, and the command's elapsed time."""
    all_ms = run_once([*profiler, *TIMED, str(folder / "times"), *command])[1]
    all_ms += run_once(then)[1] if then else 0
    done = time.time()
    elapsed, user, system, ended = map(float, (folder / "times").read_text().split())
    return Cost(all_ms / 1e3 - user - system, done - ended, elapsed)


def profiles() -> Iterator[Row]:
    os.environ["LC_ALL"] = "C"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program, saved, data = (str(folder / file) for file in ("inlined", "profile.json", "perf.data"))
        subprocess.run(["g++", "-std=c++20", "-O2", "-g", INLINED, "-o", program], check=True)
        rounds = round(100_000 / run_once([program, "100"])[0])
        own = [PROFILE, "-o", saved]
        record = ["perf", "record", "-q", "-N", "-F", "1000", "--call-graph", "dwarf", "-o", data]
        script = ["perf", "script", "-i", data]

        four_seconds = [program, str(4 * rounds)]
        costs = [(cost(folder, own, four_seconds), cost(folder, record, four_seconds, script)) for _ in range(3)]
        yield ratio("Own CPU time for 4 s of inlined C++, against `perf record` and `perf script`",
                    statistics.median(pair[0].own_cpu_s for pair in costs),
                    statistics.median(pair[1].own_cpu_s for pair in costs), "s", 2)
        yield from compiler_run(folder, own, record, script)
        yield from slowdowns(folder, own, [program, str(rounds // 4)])

        # The program has few distinct stacks, and has shown them all after the shorter run.
        few_stacks = [str(BUILD / "tests" / "profiled"), "shares"]
        short, long = (peak_mib([*own, *few_stacks, str(ms)]) for ms in (2000, 20_000))
        yield Row("Peak memory after 20 s, against 2 s", f"{long:.1f} MiB", f"{short:.1f} MiB",
                  f"{long / short:.2f} times", "under 1.1 times", long / short < 1.1)


def compiler_run(folder: Path, own: Command, record: Command, script: Command) -> Iterator[Row]:
    (folder / "heavy.cpp").write_text(HEAVY_SOURCE)
    compiler = ["g++", "-std=c++20", "-O2", "-c", str(folder / "heavy.cpp"), "-o", os.devnull]
    own_wait_s = cost(folder, own, compiler).wait_s
    peer_wait_s = cost(folder, record, compiler, script).wait_s
    yield Row("Wait for the report after a g++ run, with inlined frames and `libc6-dbg`", f"{own_wait_s:.2f} s",
              f"{peer_wait_s:.1f} s", f"{peer_wait_s / own_wait_s:.0f} times less", "1 s", own_wait_s < 1)

    document = json.loads(Path(own[-1]).read_text())
    stacks = subprocess.run([*script, "--no-inline", "-F", "ip,sym"], check=True, text=True,
                            capture_output=True).stdout.strip().split("\n\n")
    peer_whole = sum("__libc_start" in stack or "_dl_start" in stack for stack in stacks) / len(stacks)
    yield Row("Whole stacks in that run", f"{100 * document['complete_stacks']:.1f} %", f"{100 * peer_whole:.1f} %",
              f"of {document['samples']:,} samples", "99 %", document["complete_stacks"] >= 0.99)
    yield ratio("Saved size of a sample in that run", Path(own[-1]).stat().st_size / document["samples"],
                Path(record[-1]).stat().st_size / len(stacks), "B", 30)


def slowdowns(folder: Path, own: Command, command: Command) -> Iterator[Row]:
    """Short runs take turns, so that the two runs of a ratio meet the same machine."""
    ways = {"perf_event": 0.03, "ptrace": 0.10}
    ratios: dict[str, list[float]] = {method: [] for method in ways}
    for _ in range(40):
        for method, own_ratios in ratios.items():
            bare_s = cost(folder, [], command).command_s
            own_ratios.append(cost(folder, [*own, "--method", method], command).command_s / bare_s)
    for method, target in ways.items():
        slowdown = statistics.median(ratios[method]) - 1
        yield Row(f"Slowdown of that C++ program at 1 kHz, by {method}", f"{100 * slowdown:.1f} %", "", "",
                  f"{100 * target:.0f} %", slowdown < target)
