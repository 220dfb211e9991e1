"""pm-profile on Intel's and AMD's PMU drivers. A turn of the test program's loops is two instructions."""
import json

import pytest

from support.profile import Profile
from support.x86_vm import on

approx = pytest.approx
TURNS = 100_000_000


def sampled(x86, flags, nobody=False, turns=TURNS):
    return Profile(json.loads(x86.output(f"pm-profile --json -o - {flags} profiled loops {turns}", nobody)))


@on("sapphirerapids", "alderlake", "zen4-6.1")
def test_cycles_go_to_the_functions_that_took_them(x86):
    result = sampled(x86, "-e cycles:u", nobody=True)
    assert (result["event"], result["unit"], result["method"]) == ("cycles:u", "count", "perf_event")
    assert [result.total("long_loop"), result.total("short_loop")] == approx([0.75, 0.25], abs=0.04)
    assert result["total"] == approx(TURNS, rel=0.02) and result["complete_stacks"] > 0.97


@on("alderlake", "zen5")
def test_each_function_has_its_instructions_per_cycle(x86):
    # With TURNS, about one run in twenty is 6 % off.
    result = sampled(x86, "-g CPI", turns=4 * TURNS)
    assert result["event"] == "cpu-clock" and result["functions"][0]["metrics"]["ipc"] == approx(2, rel=0.05)


@on("sapphirerapids")
def test_what_is_only_counted_is_refused_or_unavailable_with_that_cause(x86):
    for event in ("topdown-retiring", "power/energy-pkg/"):
        process = x86.run(f"pm-profile -e {event} echo ran")
        assert (process.returncode, process.stdout) == (125, "") and "count it with pm-stat" in process.stderr
    result = sampled(x86, "-g TMA")
    assert result["functions"][0]["metrics"]["retiring"] is None and "cannot sample" in result.notes
