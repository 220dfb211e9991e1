"""A read of a PCP metric, against a bare pmFetch from the same pmcd."""
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from compare import BUILD, Row
from pmcd import private_pmcd

TESTS = Path(__file__).resolve().parents[1]
# A constant, and a counter from /proc.
METRICS = ("hinv.pagesize", "kernel.all.cpu.user")


def pcp_reads() -> Iterator[Row]:
    subprocess.run([TESTS / "fetch-pcp"], check=True, stdout=subprocess.DEVNULL)
    with tempfile.TemporaryDirectory() as folder, private_pmcd(made_up=False) as pmcd:
        program = Path(folder, "pcp_read")
        subprocess.run(["c++", "-O2", "-I", TESTS.parent / "libcore/include", TESTS / "benchmarks/pcp_read.cpp",
                        BUILD / "libcore/libpm.a", "-lpcp", "-lpfm", "-o", program], check=True)
        # On one CPU, waking another is not part of either time.
        cpu = min(os.sched_getaffinity(0))
        os.sched_setaffinity(pmcd.process.pid, {cpu})
        for metric in METRICS:
            own, bare = map(float, subprocess.check_output(["taskset", "-c", str(cpu), str(program), metric],
                                                           env={**os.environ, "PM_PCP_HOST": pmcd.host}).split())
            yield Row(f"A read of `pcp::{metric}`, against a bare `pmFetch`", f"{own / 1e3:.2f} µs",
                      f"{bare / 1e3:.2f} µs", f"{own / bare:.2f} ×", "1.15 ×", own <= 1.15 * bare)
