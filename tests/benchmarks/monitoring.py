"""The memory and descriptors of a monitor over 100,000 intervals."""
import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from compare import STAT, Row

INTERVALS = 100_000
KNOWN = str(Path(STAT).parents[1] / "tests" / "known")


def footprint(pid: int) -> tuple[int, int]:
    """KiB of its own memory, and its descriptors when it is not writing a snapshot."""
    descriptors = []
    for _ in range(21):
        descriptors.append(len(os.listdir(f"/proc/{pid}/fd")))
        time.sleep(0.0013)
    return field(pid, "status", "RssAnon"), int(statistics.median(descriptors))


def field(pid: int, file: str, name: str) -> int:
    return int(re.findall(rf"{name}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text())[0])


def watch(what: str, arguments: list[str], churns: bool) -> Row:
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
            [STAT, "--format", "prometheus", "-I", "1ms", "-o", f"{folder}/pm.prom", *arguments],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as monitor:
        assert monitor.stdin and monitor.stdout
        marks, threads = [], 0
        try:
            for intervals in (INTERVALS // 20, INTERVALS):
                # Each snapshot is one write.
                while field(monitor.pid, "io", "syscw") < intervals:
                    if monitor.poll() is not None:
                        raise SystemExit("pm-stat ended early")
                    if churns:
                        monitor.stdin.write(b"\n")
                        monitor.stdout.readline()
                        threads += 10
                    time.sleep(0.01)
                marks.append(footprint(monitor.pid))
        finally:
            monitor.send_signal(signal.SIGTERM)
    early, late = marks
    own, peer = (f"{kib:,} KiB, {descriptors} descriptors" for kib, descriptors in (late, early))
    return Row(f"Prometheus, {what}{f' of {threads:,}' if churns else ''}: after {INTERVALS:,} intervals, against "
               f"{INTERVALS // 20:,}", own, peer,
               f"{late[0] - early[0]:+,} KiB, {late[1] - early[1]:+}", "+128 KiB, +0",
               late[0] <= early[0] + 128 and late[1] <= early[1])


def monitoring() -> Iterator[Row]:
    yield watch("-p", ["-p", str(os.getpid())], False)
    yield watch("--per thread", ["--per", "thread", KNOWN, "batches", "10"], True)
