"""pm-stat -I."""
import csv
import json
import os
import re
import statistics

import pytest

from support.stat import KNOWN, RESTRICTED, STAT, needs_perf, started, stat
from support.terminal import on_terminal
from support.tools import run

JOB = ["sh", "-c", f"{KNOWN} pages 5000; {KNOWN} spin 150; {KNOWN} pages 3000; sleep 0.1"]


@pytest.mark.parametrize("before", [(STAT,), (RESTRICTED, "eperm", STAT)])
@pytest.mark.timing
def test_intervals_add_up_to_the_total(before):
    result = stat("-I", "20ms", "-e", "page-faults,task-clock,proc::user-time", *JOB, before=before)
    for name in ("page-faults", "task-clock", "proc::user-time"):
        values = [record["value"] for record in result.records(name, "time_s")]
        assert len(values) > 5 and min(values) >= 0
        assert sum(values) == pytest.approx(result[name], abs=1e-9)
    ticks = result.records("page-faults", "time_s")
    assert ticks[-1]["time_s"] == pytest.approx(result["elapsed"])
    assert sum(tick["interval_s"] for tick in ticks) == pytest.approx(result["elapsed"])
    busy, clock = (result.records(name, "time_s")[2] for name in ("cpus_busy", "task-clock"))
    assert busy["value"] == pytest.approx(clock["value"] / clock["interval_s"])


@pytest.mark.timing
def test_what_is_known_only_at_exit_is_not_put_into_the_last_interval():
    result = stat("-I", 20, "-e", "proc::context-switches", KNOWN, "sleeps", 400)
    intervals = result.records("proc::context-switches", "time_s")
    assert {record["status"] for record in intervals} == {"unavailable"}
    assert result["proc::context-switches"] >= 400


@needs_perf
def test_parts_of_intervals_add_up_both_ways():
    result = stat("-I", 20, "--per", "cpu", "-e", "page-faults", *JOB)
    cells = result.records("page-faults", "time_s", "cpu")
    for by in ("cpu", "time_s"):
        assert sum(result.split("page-faults", by).values()) == result["page-faults"] > 8000
    for cpu, total in result.split("page-faults", "cpu").items():
        assert sum(cell["value"] for cell in cells if cell["cpu"] == cpu) == total
    for time_s, total in result.split("page-faults", "time_s").items():
        assert sum(cell["value"] for cell in cells if cell["time_s"] == time_s) == total


@pytest.mark.timing
def test_ticks_stay_on_their_grid():
    ticks = stat("-I", 20, "-e", "task-clock", "sleep", 1).split("task-clock", "time_s")
    assert statistics.median(tick % 0.02 for tick in list(ticks)[25:-1]) < 0.005


@pytest.mark.timing
def test_a_duration_ends_with_a_whole_interval():
    result = stat("-p", os.getpid(), "-I", 200, "--duration", "0.4", "-e", "task-clock")
    assert 1 <= len(result.records("task-clock", "time_s")) <= 2


@pytest.mark.parametrize("form", ["table", "csv", "jsonl"])
def test_intervals_are_flushed_while_the_command_runs(form):
    with started(STAT, "-I", 10, "--format", form, "-e", "task-clock", "cat") as process:
        early = [process.stderr.readline() for _ in range(4)]
        process.stdin.close()
        lines = early + process.stderr.readlines()
    if form == "jsonl":
        objects = [json.loads(line) for line in lines]
        assert objects[0]["schema"] == "pm.stat/1" and objects[1]["by"] == ["time_s"]
        assert objects[-4] == {"exit_code": 0, "notes": objects[-4]["notes"], "totals": 3}
        assert [record["by"] for record in objects[-3:]] == [[]] * 3
    elif form == "csv":
        rows = list(csv.DictReader(lines))
        assert rows[0]["by"] == "time_s" and rows[-1]["by"] == ""
    else:
        assert early[0].split() == ["time", "task-clock", "cpus_busy"]
        assert "elapsed" in "".join(lines)


@pytest.mark.timing
def test_a_terminal_without_a_command_gets_sparklines_in_place():
    text = on_terminal(STAT, "-p", os.getpid(), "-I", 20, "--duration", "0.2")
    assert re.search("task-clock.*[▁-█]{3}", text) and re.search(r"\x1b\[\d+A", text)
    assert "elapsed" in text


def test_a_terminal_shared_with_a_command_gets_rows_that_fit():
    text = re.sub(r"\x1b\[\d+m", "", on_terminal(STAT, "-I", 20, "sleep", 0.1))
    assert "\x1b" not in text
    assert max(len(line) for line in text.split("sleep 0.1")[0].splitlines()) <= 80


def test_a_pipe_gets_no_escape_codes():
    assert "\x1b" not in run(STAT, "-p", str(os.getpid()), "-I", "10", "--duration", "50ms").stderr


@pytest.mark.timing
def test_a_peak_that_was_missed_does_not_show_up_as_a_later_one():
    result = stat("-I", 300, "-e", "max-rss", "sh", "-c", f"{KNOWN} pages 30000; sleep 0.7; true")
    assert result.records("max-rss", "time_s")[-2]["status"] == "unavailable"
    assert result["max-rss"] > 1.2e8


@pytest.mark.parametrize("interval, in_intervals", [(10, False), (50, True)])
def test_default_accounting_is_left_out_of_intervals_that_are_too_short_for_it(interval, in_intervals):
    result = stat("-I", interval, KNOWN, "spin", 120)
    assert result["proc::user-time"] + result["proc::system-time"] > 0.1
    assert bool(result.records("proc::max-rss", "time_s")) == in_intervals
    steps = result.split("proc::user-time", "time_s").values()
    assert sum(steps) == pytest.approx(result["proc::user-time"] * in_intervals)


def test_an_interval_has_no_more_user_time_than_cpu_time():
    result = stat("-I", 3, "-e", "proc::user-time,proc::cpu-time", KNOWN, "spin", 100)
    user, cpu = (list(result.split(name, "time_s").values()) for name in ("proc::user-time", "proc::cpu-time"))
    pairs = [pair for pair in zip(user[:-1], cpu) if None not in pair]
    assert pairs and [pair for pair in pairs if pair[0] > pair[1] + 1e-9] == []
    assert result["proc::user-time"] > 0.02


@pytest.mark.timing
def test_an_interval_has_no_more_user_and_system_time_than_cpu_time():
    names = "proc::user-time", "proc::system-time", "proc::cpu-time"
    result = stat("-I", 3, "-e", ",".join(names), "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=500000")
    rows = list(zip(*(result.split(name, "time_s").values() for name in names)))[:-1]
    known = [row for row in rows if None not in row]
    assert known and [row for row in known if row[0] + row[1] > row[2] + 1e-9] == []
    assert min(result[name] for name in names) > 0
