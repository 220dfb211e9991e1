"""A pmcd of the tests' own, on a private socket."""
import contextlib
import os
import pwd
import re
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

PCP = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pm/pcp")
PMCD = PCP / "usr/lib/pcp/bin/pmcd"
AGENTS = PCP / "usr/lib/pcp/pmdas"
MmvMetrics = dict[str, tuple[int, float]]


def mmv_file(metrics: MmvMetrics) -> bytes:
    """A file of version 1 for the agent pmdammv, with a level for each name: the bits of its pmUnits, and its value."""
    metrics_at, metric_bytes, double, instant = 72, 104, 5, 3
    values_at = metrics_at + metric_bytes * len(metrics)
    header = struct.pack("=4siQQ4i", b"MMV", 1, 1, 1, 2, 0, 0, 1)
    contents = struct.pack("=iiQiiQ", 3, len(metrics), metrics_at, 4, len(metrics), values_at)
    described = (struct.pack("=64sIiiIi20x", name.encode(), item, double, instant, units, -1)
                 for item, (name, (units, _)) in enumerate(metrics.items()))
    values = (struct.pack("=d8xQ8x", value, metrics_at + metric_bytes * item)
              for item, (_, value) in enumerate(metrics.values()))
    return b"".join([header, contents, *described, *values])


class Pmcd:
    """With `made_up`, its Linux agent reads the files that write() makes, and not the machine's.

    `mmv` is as for mmv_file(), and gives the metrics mmv.own.NAME.
    """

    def __init__(self, folder: Path, made_up: bool, perfevent: bool, mmv: MmvMetrics | None) -> None:
        self.folder = folder
        self.host = f"unix:{folder}/pmcd.socket"
        for name in ("proc", "run", "log", "tmp", "agents/linux", "agents/perfevent"):
            (folder / name).mkdir(parents=True)
        for name in ("help.dir", "help.pag"):
            (folder / "agents/linux" / name).symlink_to(AGENTS / "linux" / name)
        (folder / "agents/perfevent/perfevent.conf").write_text("[perf]\ncpu-clock\n")
        self.write(user_ticks=(1000, 2000), free_kib=4096)

        # Every path of pcp.conf moves into the private folder.
        settings = re.sub(r"^(PCP_\w+(?:DIR|PATH))=/", rf"\1={folder}/",
                          (PCP / "etc/pcp.conf").read_text(), flags=re.M)
        places = {"RUN": "run", "LOG": "log", "TMP": "tmp", "TMPFILE": "tmp", "PMDAS": "agents",
                  "BINADM": str(PMCD.parent)}
        for name, place in places.items():
            settings = re.sub(rf"^PCP_{name}_DIR=.*", f"PCP_{name}_DIR={folder / place}", settings, flags=re.M)
        (folder / "pcp.conf").write_text(settings)
        agents = f"linux 60 dso linux_init {AGENTS}/linux/pmda_linux.so\n"
        names = (PCP / "usr/lib/pcp/pmns/root_linux").read_text()
        if perfevent:
            agents += f"perfevent 127 dso perfevent_init {AGENTS}/perfevent/pmda_perfevent.so\n"
            names = names.replace("root {", "root {\n    perfevent", 1) + "\nperfevent {\n    hwcounters 127:*:*\n}\n"
        if mmv:
            (folder / "tmp/mmv").mkdir()
            (folder / "tmp/mmv/own").write_bytes(mmv_file(mmv))
            agents += f"mmv 70 dso mmv_init {AGENTS}/mmv/pmda_mmv.so\n"
            names = names.replace("root {", "root {\n    mmv 70:*:*", 1)
        (folder / "pmcd.conf").write_text(agents)
        (folder / "names").write_text(names)
        self.environment = {**os.environ, "PCP_CONF": str(folder / "pcp.conf"), "PMCD_LOCAL": "1",
                            "LD_LIBRARY_PATH": str(PCP / "usr/lib")}
        if made_up:
            self.environment.update(LINUX_STATSPATH=str(folder), LINUX_NCPUS="2", LINUX_HERTZ="100")
        self.start()

    def write(self, user_ticks: tuple[int, int], free_kib: int) -> None:
        """Two CPUs' user time in hundredths of a second, and the free memory."""
        rows = zip(("cpu ", "cpu0", "cpu1"), (sum(user_ticks), *user_ticks))
        (self.folder / "proc/stat").write_text("".join(f"{name} {ticks}{' 0' * 9}\n" for name, ticks in rows))
        (self.folder / "proc/meminfo").write_text(f"MemTotal: 1000000 kB\nMemFree: {free_kib} kB\n")
        (self.folder / "proc/loadavg").write_text("0.25 0.50 0.75 1/100 1234\n")

    def start(self) -> None:
        # pmcd insists on a port too. PMCD_LOCAL keeps it on the loopback interface.
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        path = self.folder / "pmcd.socket"
        path.unlink(missing_ok=True)
        self.process = subprocess.Popen(
            [str(PMCD), "-f", "-A", "-U", pwd.getpwuid(os.geteuid()).pw_name, "-n",
             str(self.folder / "names"), "-l", str(self.folder / "log/pmcd.log"), "-p", str(port), "-s", str(path),
             "-c", str(self.folder / "pmcd.conf")],
            env=self.environment, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        deadline = time.monotonic() + 30
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket(socket.AF_UNIX) as client:
                # pmcd greets a client once its agents are ready.
                client.settimeout(30)
                with contextlib.suppress(ConnectionError, FileNotFoundError):
                    client.connect(str(path))
                    if client.recv(1):
                        return
            time.sleep(0.01)
        self.kill()
        raise RuntimeError("pmcd did not start: " + "".join(log.read_text() for log in self.folder.glob("log/*.log")))

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@contextlib.contextmanager
def private_pmcd(made_up: bool = True, perfevent: bool = False, mmv: MmvMetrics | None = None) -> Iterator[Pmcd]:
    # A socket's path must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory(prefix="pmcd") as folder:
        pmcd = Pmcd(Path(folder), made_up, perfevent, mmv)
        try:
            yield pmcd
        finally:
            pmcd.kill()
