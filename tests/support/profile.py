"""Runs pm-profile and reads its results."""
import json
import os
import tempfile
from pathlib import Path

from support.tools import BUILD, run, tool

PROFILE = tool("pm-profile")
PROFILED = str(BUILD / "tests" / "profiled")


class Profile:
    """A pm.profile/1 document."""

    def __init__(self, document):
        self.document = document
        self.notes = " ".join(document["notes"])

    def __getitem__(self, key):
        return self.document[key]

    def function(self, name):
        (function,) = [each for each in self["functions"] if each["name"] == name]
        return function

    def names(self, key="functions"):
        return [each["name"] for each in self[key]]

    def total(self, name):
        return self.function(name)["total_share"]

    def stacks(self):
        """Each as a list of names from the outermost, with its amount. This decodes the file without any of pm."""
        frames = []
        for _, _, _, amount, shared, *own in self["stacks"]:
            frames = frames[:shared] + own
            yield [self["functions"][self["frames"][frame][0]]["name"] for frame in frames], amount

    def share_where(self, holds):
        return sum(amount for stack, amount in self.stacks() if holds(stack)) / self["amount"]

    def share_of_calls(self, *names):
        """Of the stacks in which each of these calls the next."""
        return self.share_where(lambda stack: ";".join(("", *names, "")) in ";".join(("", *stack, "")))


def profile(*arguments, before=(PROFILE,), exit_code=0, **options):
    """`before` is how pm-profile is started."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        path = Path(folder, "profile.json")
        process = run(*before, "-o", path, *map(str, arguments), **options)
        assert process.returncode == exit_code, process.stderr
        result = Profile(json.loads(path.read_text()))
    result.stdout = process.stdout
    return result


def refusal(*arguments, before=(PROFILE,), **options):
    process = run(*before, *arguments, **options)
    assert (process.returncode, process.stdout) == (125, ""), process.stderr
    return process.stderr


def made_up_profile(stacks, period_ns=1_000_000, **fields):
    """A saved profile of {"main;solve": samples}. A name after @ is the function's library."""
    names = list(dict.fromkeys(name for stack in stacks for name in (stack.split(";") if isinstance(stack, str)
                                                                     else stack)))
    numbers = {name: number for number, name in enumerate(names)}
    samples = sum(stacks.values())
    return {
        "schema": "pm.profile/1", "command": ["./app"], "exit_code": 0, "elapsed_s": 1.5, "merged": 1,
        "machine": {"host": "n01", "kernel": "6.12"}, "event": "cpu-clock", "unit": "s", "method": "perf_event",
        "samples": samples, "lost": 0, "throttled": 0, "cut_off": 0, "remarks": [], "scale": 1e-9,
        "amount": samples * period_ns, "squares": float(samples * period_ns ** 2), "counted": 0,
        "functions": [{"name": name.partition("@")[0], "library": name.partition("@")[2] or "app"} for name in names],
        "files": [""], "syscalls": [""], "threads": [{"pid": 7, "tid": 7, "name": "app", "process": "app"}],
        "frames": [[number, 0, 0] for number in range(len(names))],
        "stacks": [[0, 0, count, count * period_ns, 0,
                    *(numbers[name] for name in (stack.split(";") if isinstance(stack, str) else stack))]
                   for stack, count in stacks.items()],
        "group_events": [], "group_metrics": [], "source_lines": [], **fields}


def save_profile(path, stacks, **fields):
    path.write_text(json.dumps(made_up_profile(stacks, **fields)))
    return path
