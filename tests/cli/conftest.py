"""Fixtures for the tests of the command lines."""
import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.stat import KNOWN, RESTRICTED, STAT, entering
from support.tools import tool


@pytest.fixture(autouse=True, scope="session")
def usual_signals():
    """A shell cannot trap a signal that whatever started the tests had ignored."""
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTERM, signal.SIGUSR1, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    """The user's own groups and tables must not change any result."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    for name in ("PM_GROUPS_PATH", "PM_EVENTS_PATH", "PM_SYSROOT", "NO_COLOR", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    # The tests may run inside a job.
    launchers = ("SLURM", "PMI", "OMPI_COMM", "PBS_", "LSB_", "FLUX_", "PALS_", "TORCHELASTIC_", "RANK", "LOCAL_RANK")
    for name in [name for name in os.environ if name.startswith(launchers)]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def nobody():
    """Copies of the programs that an unprivileged user can reach, and the way to be that user."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        stat, known, listing = (shutil.copy(path, folder)
                                for path in (STAT, KNOWN, tool("pm-list")))
        yield SimpleNamespace(stat=(RESTRICTED, "nobody", stat), known=known, folder=Path(folder),
                              list=(RESTRICTED, "nobody", listing))


def cgroup_with(kind):
    """A new cgroup in the hierarchy whose type or options name `kind`."""
    mounts = map(str.split, Path("/proc/mounts").read_text().splitlines())
    try:
        top = next(fields[1] for fields in mounts if kind in (fields[2], *fields[3].split(",")))
        folder = Path(top, f"pm-test-{os.getpid()}")
        folder.mkdir()
    except (StopIteration, OSError):
        pytest.skip("cannot make a cgroup")
    yield folder
    folder.rmdir()


@pytest.fixture
def cgroup():
    if "perf_event" in Path("/proc/mounts").read_text():
        pytest.skip("perf_event is not in the version 2 hierarchy")
    yield from cgroup_with("cgroup2")


@pytest.fixture
def cpuacct_cgroup():
    yield from cgroup_with("cpuacct")


@pytest.fixture
def limited_cgroup():
    """A cgroup of either version with a quota of a quarter of a CPU, and the words that run a command in it."""
    for _, top, kind, options, *_ in map(str.split, Path("/proc/mounts").read_text().splitlines()):
        folder = Path(top, f"pm-quota-{os.getpid()}")
        if kind == "cgroup2" or (kind == "cgroup" and "cpu" in options.split(",")):
            with contextlib.suppress(OSError):
                folder.mkdir()
                quota = folder / ("cpu.max" if kind == "cgroup2" else "cpu.cfs_quota_us")
                if quota.exists():
                    break
                folder.rmdir()
    else:
        pytest.skip("cannot make a cgroup")
    quota.write_text("25000")
    yield SimpleNamespace(folder=folder, enter=entering(folder))
    folder.rmdir()
