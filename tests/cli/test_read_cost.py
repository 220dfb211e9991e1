"""pm-bench READS EVENT, pm-bench read, and what a read of an event set does."""
import json
import re
import shutil
from collections import Counter

import pytest

from support.stat import RESTRICTED, needs_perf, needs_root, needs_strace
from support.tools import BUILD, FIXTURES, SANITIZED, run, run_json, tool

BENCH = tool("pm-bench")
PROGRAM = str(BUILD / "tests" / "with_event_sets")


def test_a_set_can_be_opened_before_main():
    assert run(PROGRAM, "early", env={"EARLY_EVENTS": "software/config=2/"}).stdout == "software/config=2/\n"


def test_without_arguments_it_prints_the_heading():
    process = run(BENCH)
    assert (process.returncode, process.stdout, process.stderr) == (0, "Initialize, Event Read Avg uS\n", "")


@pytest.mark.parametrize("event", ["page-faults", "proc::max-rss", "sys::busy-time", "app::pm.event_sets.reads", "OS"])
def test_any_sources_event_gives_one_line(event):
    process = run(BENCH, " 100", event, env={"LC_ALL": "fr_FR.UTF-8"})
    assert re.fullmatch(r"\d+\.\d, \d+\.\d{3}\n", process.stdout), process.stderr
    assert all(float(field) > 0 for field in process.stdout.split(","))


@pytest.mark.parametrize("arguments, code, words", [
    (["0", "page-faults"], 2, "READS cannot be '0'"), (["1.5", "page-faults"], 2, "whole number"),
    (["10"], 2, "one EVENT"), (["10", "page-fualts"], 2, "did you mean page-faults"),
    (["raed"], 2, "did you mean read"),
    (["10", "app::absent"], 1, "unavailable"), (["read", "-e", "app::absent"], 1, "unavailable"),
    (["read", "--samples", "0"], 2, "--samples")])
def test_errors_go_to_standard_error(arguments, code, words):
    process = run(BENCH, *arguments)
    assert (process.returncode, process.stdout) == (code, "") and words in process.stderr


@needs_perf
def test_read_gives_each_operations_distribution_and_path():
    operations = {each["name"]: each for each in run_json("pm-bench", "read", "--samples", "2000")["operations"]}
    assert list(operations) == ["open", "start_stop", "read", "bare_read", "region", "idle_region"]
    for each in operations.values():
        assert 0 <= each["min"] <= each["median"] <= each["p99"]
        assert sum(part["count"] for part in each["histogram"]) == each["samples"]
    assert (operations["read"]["path"], operations["read"]["samples"]) == ("read()", 2000)
    assert "enter and leave a region" in run(BENCH, "read", "--samples", "10", "-g", "OS").stdout


@needs_perf
@needs_strace
@pytest.mark.timing
def test_one_system_call_reads_a_whole_set():
    def calls(reads):
        trace = run("strace", BENCH, reads, "task-clock,page-faults,minor-faults").stderr
        return Counter(re.findall(r"^(\w+)\(", trace, re.MULTILINE))
    more = calls("1100") - calls("100")
    # A read that follows a pause, as after a preemption, first checks that the descriptor is still pm's.
    assert more.pop("fcntl", 0) <= 10 and more == {"read": 1000}


@pytest.mark.skipif(SANITIZED, reason="the sanitizer has its own allocator")
@pytest.mark.parametrize("events", ["page-faults", "task-clock,cycles,proc::context-switches", "CPI,CLOCK,elapsed",
                                    str(FIXTURES / "groups" / "faults.json")])
def test_a_read_allocates_nothing(events):
    assert run(PROGRAM, "allocations", env={"TEST_EVENTS": events}).stdout == "0\n0\n"


def test_threads_have_their_own_counts_and_the_process_has_all():
    counts = json.loads(run(PROGRAM, "threads", "8", "1000", env={"TEST_EVENTS": "page-faults"}).stdout)
    assert counts["threads"] == pytest.approx(8000, rel=0.02) and counts["process"] > counts["threads"]


@pytest.mark.parametrize("whole_process", ["0", "1"])
@pytest.mark.parametrize("how", [pytest.param("nobody", marks=needs_root), "eperm"])
@pytest.mark.timing
def test_context_switches_are_true_without_permission(how, whole_process, nobody):
    process = run(RESTRICTED, how, shutil.copy(PROGRAM, nobody.folder), "sleeps", "40", whole_process,
                  env={"TEST_EVENTS": "context-switches"})
    assert json.loads(process.stdout)["counts"][0] >= 40
