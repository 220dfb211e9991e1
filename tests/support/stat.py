"""Runs pm-stat and reads its results."""
import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.tools import BUILD, SANITIZED, run, tool

STAT = tool("pm-stat")
KNOWN = str(BUILD / "tests" / "known")
RESTRICTED = str(BUILD / "tests" / "restricted")
STEPS = str(BUILD / "tests" / "with_steps")
WAITS = str(BUILD / "tests" / "with_waits")
WRITES = "syscalls:sys_enter_write"
CPUS = sorted(os.sched_getaffinity(0))
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


class Result:
    """A pm.stat/1 document."""

    def __init__(self, document):
        self.document = document
        self.notes = " ".join(document["notes"])

    def records(self, name, *by):
        return [record for record in self.document["values"]
                if record["name"] == name and record["by"] == list(by)]

    def record(self, name):
        (record,) = self.records(name)
        return record

    def __getitem__(self, name):
        record = self.record(name)
        assert record["status"] != "unavailable", record
        return record["value"]

    def split(self, name, by, label=None):
        return {record[label or by]: record["value"] for record in self.records(name, by)}

    def region(self, path):
        """A region's totals, by name."""
        return {record["name"]: record for record in self.document["values"]
                if record["by"] == ["region"] and record["region"] == path}

    def reason(self, name):
        record = self.record(name)
        assert (record["status"], record["value"]) == ("unavailable", None), record
        return record["reason"]

    def definition(self, name):
        return next(each for each in self.document["definitions"] if each["name"] == name)


def stat(*arguments, before=(STAT,), exit_code=0, **options):
    """`before` is how pm-stat is started. The report comes through a file, as users take it."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        path = Path(folder, "result.json")
        process = run(*before, "--json", "-o", path, *map(str, arguments), **options)
        assert process.returncode == exit_code, process.stderr
        result = Result(json.loads(path.read_text()))
    result.stdout = process.stdout
    return result


def refusal(*arguments, **options):
    process = run(STAT, *arguments, **options)
    assert (process.returncode, process.stdout) == (125, ""), process.stderr
    return process.stderr


@contextlib.contextmanager
def started(*argv, **options):
    """A process with piped streams, which is ended when the block is."""
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    with subprocess.Popen(list(map(str, argv)), text=True, **{**pipes, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def _perf_counts(event):
    """Asks the kernel through pm-list. cli/test_list.py checks that pm-list does not deny what the kernel allows."""
    listing = json.loads(run(tool("pm-list"), "events", "--json", event).stdout)["events"]
    return any(entry["name"] == event for entry in listing)


def _why_no_strace():
    if SANITIZED:
        return "a sanitizer makes calls of its own, and cannot be traced"
    if not shutil.which("strace"):
        return "strace is not installed"
    return "" if run("strace", "-o", os.devnull, "true").returncode == 0 else "ptrace is denied"


WHY_NO_STRACE = _why_no_strace()
needs_strace = pytest.mark.skipif(bool(WHY_NO_STRACE), reason=WHY_NO_STRACE)
needs_perf = pytest.mark.skipif(not _perf_counts("dummy"), reason="perf_event_open is denied")
needs_root = pytest.mark.skipif(os.geteuid() != 0 or not _perf_counts("cpu-migrations"),
                                reason="needs root, with perf_event_open allowed")
needs_tracepoints = pytest.mark.skipif(not _perf_counts(WRITES), reason="needs tracefs")
needs_paranoid_2 = pytest.mark.skipif(PARANOID != 2, reason="needs perf_event_paranoid=2")
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
needs_ptrace = pytest.mark.skipif("ptrace is denied" in stat("-g", "WAIT", "true").notes, reason="ptrace is denied")


def entering(cgroup):
    """The words that run a command in the cgroup with that folder."""
    return "sh", "-c", f'echo $$ >{cgroup}/cgroup.procs && exec "$@"', "sh"
