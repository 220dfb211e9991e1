"""What a run of pm-bench compare costs, and how well the gates decide on a loaded machine."""
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from compare import BUILD, STAT, TRUE, TWO_EVENTS, Row, medians

COMPARE = [str(BUILD / "bin/pm-bench"), "compare"]
KNOWN = str(BUILD / "tests/known")
TURNS = 40_000_000
# Each turns between work and sleep at random, so that the load differs from run to run.
LOAD = """
import random, time
while True:
    end = time.monotonic() + random.expovariate(1 / 0.3)
    while time.monotonic() < end:
        bytearray(1 << 24)
    time.sleep(random.expovariate(1 / 0.1))
"""


def run_cost() -> Iterator[Row]:
    runs = ["-r", "100", TRUE, TRUE]
    peer, default, two = (time / 200 for time in medians(
        7, ["hyperfine", "-N", *runs], [*COMPARE, *runs], [*COMPARE, *TWO_EVENTS, *runs]))
    for what, own in (("Time for each run of `true` in `pm-bench compare`, against `hyperfine -N`", default),
                      ("The same with two events", two)):
        yield Row(what, f"{own:.2f} ms", f"{peer:.2f} ms", f"{own - peer:.2f} ms more", "0.5 ms", own - peer <= 0.5)
    own = json.loads(subprocess.check_output([*COMPARE, "--json", *runs]))["results"][0]["median"] * 1e3
    exported = subprocess.check_output(["hyperfine", "-N", "--style=none", "--export-json=/dev/stdout", *runs[:3]],
                                       stderr=subprocess.DEVNULL)
    peer = json.loads(exported)["results"][0]["median"] * 1e3
    yield Row("The elapsed time that each reports for `true`", f"{own:.2f} ms", f"{peer:.2f} ms",
              f"{own - peer:+.2f} ms", "0.5 ms", own - peer <= 0.5)


@contextlib.contextmanager
def loaded_machine() -> Iterator[None]:
    loads = [subprocess.Popen([sys.executable, "-c", LOAD]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for load in loads:
            load.kill()
            load.wait()


def failures(tries: int, command: list[str]) -> int:
    codes = [subprocess.run(command, capture_output=True, check=False).returncode for _ in range(tries)]
    if not set(codes) <= {0, 123}:
        sys.exit(f"{' '.join(command)} failed")
    return codes.count(123)


def gates() -> Iterator[Row]:
    timed = [*COMPARE, "--fail-if", "elapsed > 1.1 * baseline(elapsed)", f"{KNOWN} loop {TURNS}"]
    with loaded_machine(), tempfile.TemporaryDirectory() as folder:
        count = failures(10, [*timed, f"{KNOWN} loop {TURNS * 5 // 4}"])
        yield Row("A gate at 10 % on `elapsed`: 25 % more work is caught", f"{count} of 10", "", "", "9", count >= 9)
        count = failures(50, [*timed, timed[-1]])
        yield Row("The same: false alarms for an unchanged program", f"{count} of 50", "", "", "none", count == 0)
        saved = f"{folder}/base.json"
        subprocess.check_call([STAT, "-e", "sim::instructions", "-o", saved, KNOWN, "loop", str(TURNS)])
        counted = [STAT, "--baseline", saved, "--fail-if", "sim::instructions > 1.005 * baseline(sim::instructions)",
                   KNOWN, "loop"]
        count = failures(10, [*counted, str(TURNS * 101 // 100)])
        yield Row("A gate at 0.5 % on `sim::instructions`: 1 % more work is caught", f"{count} of 10", "", "", "10",
                  count == 10)
        count = failures(10, [*counted, str(TURNS)])
        yield Row("The same: false alarms for an unchanged program", f"{count} of 10", "", "", "none", count == 0)
