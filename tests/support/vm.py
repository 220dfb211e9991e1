"""Runs shell commands in one boot of the virtual machine that has a PMU."""
import json
import shutil

import pytest

from support.stat import Result
from support.tools import ROOT, run

PROGRAMS = ROOT / "build-arm64" / "bin"


def copies(count, first=0):
    """Events that count the same instructions, each on a counter of its own."""
    return ",".join(f"cpu/inst_retired,name=i{k}/u" for k in range(first, first + count))


def boot(cases, cpus=1):
    """Runs the commands in order, and gives a function from a case's name to the JSON that it printed."""
    if not (PROGRAMS / "pm-stat").exists() or not shutil.which("qemu-system-aarch64"):
        pytest.skip("needs QEMU and the arm64 build, which tests/run provides")
    script = "".join(f"echo '@@{name}'; {command}\n" for name, command in cases.items())
    process = run(ROOT / "tests/vm/pmu-vm", "run", PROGRAMS, script, str(cpus), timeout=700)
    outputs = dict(part.split("\n", 1) for part in process.stdout.split("@@")[1:])

    def output(name):
        assert outputs[name].lstrip()[0] in "{[0123456789", outputs[name]
        document = json.loads(outputs[name])
        return Result(document) if isinstance(document, dict) and "values" in document else document
    return output
