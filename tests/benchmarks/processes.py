"""What it costs to follow a build's processes, and to watch a service's."""
import contextlib
import json
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from compare import STAT, TRUE, Row, median_pair, peak_mib, run_once

COUNT = 10_000


def many_short_processes() -> Iterator[Row]:
    loop = ["sh", "-c", f"i=0; while [ $i -lt {COUNT} ]; do {TRUE}; i=$((i + 1)); done"]
    followed = [STAT, "--per", "process", *loop]
    turns = [(run_once(loop)[0] / 1e3, run_once(followed)[0] / 1e3) for _ in range(7)]
    bare, own = median_pair(turns)
    yield Row(f"{COUNT:,} short processes with `--per process`, against the command alone", f"{own:.2f} s",
              f"{bare:.2f} s", f"{own / bare - 1:.0%} slower".replace("%", " %"), "under 15 %", own / bare < 1.15)
    values = json.loads(subprocess.check_output([STAT, "--json", "-o", "-", *followed[1:]]))["values"]
    found = sum(record["name"] == "task-clock" and record["status"] == "counted" and record.get("command") == TRUE
                for record in values)
    yield Row("The same: processes with their arguments and CPU time", f"{found:,}", "", f"{COUNT - found} lost",
              "none lost", found == COUNT)


@contextlib.contextmanager
def tree_of(count: int) -> Iterator[int]:
    """Each worker wakes ten times a second, so that none can be passed over as idle. Ten other processes start each
    second, so that pm-stat must keep searching for new workers."""
    worker = "perl -e 'select(undef, undef, undef, 0.1) while 1'"
    with subprocess.Popen(["sh", "-c", f"for i in $(seq {count - 1}); do {worker} & done; wait"],
                          start_new_session=True) as root, \
            subprocess.Popen(["sh", "-c", "while sleep 0.1; do :; done"]) as others:
        try:
            while len(Path(f"/proc/{root.pid}/task/{root.pid}/children").read_text().split()) < count - 1:
                time.sleep(0.1)
            yield root.pid
        finally:
            os.killpg(root.pid, signal.SIGKILL)
            others.kill()


def watched_tree() -> Iterator[Row]:
    with tree_of(200) as root:
        watch = [STAT, "-p", str(root), "--tree", "-I", "1s", "--json", "-o", os.devnull]
        for split, target in (("", "under 1 %"), (" --per process", "none")):
            share = statistics.median(cpu / elapsed for elapsed, cpu in (
                run_once([*watch, *split.split(), "--duration", "20"]) for _ in range(3)))
            yield Row(f"CPU time to watch a tree of 200 processes, `-I 1s{split}`", f"{100 * share:.2f} % of a CPU",
                      "", "", target, share < 0.01 or target == "none")
        short, long = (peak_mib([*watch, "--per", "process", "--duration", seconds]) for seconds in ("5", "60"))
    yield Row("The same: peak memory after 60 s, against 5 s", f"{long:.2f} MiB", f"{short:.2f} MiB",
              f"{long / short:.2f} times", "constant: under 1.1 times", long / short < 1.1)


def processes() -> Iterator[Row]:
    yield from many_short_processes()
    yield from watched_tree()
