"""pm-stat's flags, and its table, CSV and JSON."""
import csv
import json
import os
import pty
import re
import subprocess

import pytest

from support.stat import KNOWN, STAT, needs_perf, refusal, stat
from support.tools import run


def test_the_default_events_and_metrics():
    document = stat("true").document
    assert document["schema"] == "pm.stat/1"
    assert document["machine"]["kernel"] == os.uname().release
    names = ["elapsed", "task-clock", "proc::user-time", "proc::system-time", "proc::max-rss",
             "page-faults", "context-switches", "cpu-migrations", "cycles", "instructions",
             "branches", "branch-misses", "cpus_busy", "clock", "ipc", "branch_miss_ratio"]
    assert [record["name"] for record in document["values"]] == names
    definitions = {each["name"]: each for each in document["definitions"]}
    assert list(definitions) == names
    assert definitions["ipc"]["formula"] == "instructions / cycles"
    assert (definitions["proc::max-rss"]["kind"], definitions["proc::max-rss"]["aggregate"]) == (
        "level", "max")


def test_csv_has_the_fields_of_json_in_one_rectangle():
    arguments = ["-e", "page-faults,task-clock,cs:u", KNOWN, "pages", "2000"]
    text = subprocess.run([STAT, "--csv", *arguments], capture_output=True).stderr.decode()
    assert text.count("\r\n") == text.count("\n")
    table = list(csv.reader(text.splitlines()))
    assert len({len(row) for row in table}) == 1
    rows = [dict(zip(table[0], row)) for row in table[1:]]
    records = stat(*arguments).document["values"]
    assert [(row["name"], row["status"]) for row in rows] == [
        (record["name"], record["status"]) for record in records]
    assert all(set(record) <= set(table[0]) for record in records)
    assert int(rows[1]["value"]) > 2000 and rows[3]["value"] == "" and rows[3]["reason"]


def test_the_locale_is_the_commands_alone():
    result = run(STAT, "--csv", "sh", "-c", "echo $LC_ALL", env={"LC_ALL": "fr_FR.UTF-8"})
    assert result.stdout == "fr_FR.UTF-8\n"
    assert re.search(r"^elapsed,+\d\.\d+(e-\d+)?,s,", result.stderr, re.MULTILINE)


def test_an_argument_that_is_not_utf8_gives_valid_json():
    assert json.loads(run(STAT, "--json", "true", b"a\xffb").stderr)["command"] == ["true", "a\ufffdb"]


@needs_perf
def test_users_names_stay_text():
    name = "=a,'b'\x1b[2J"
    event = f'dummy/name="{name}"/'
    assert stat("-e", event, "true")[name] == 0
    assert "\x1b" not in run(STAT, "-e", event, "true", "\x1b[2J").stderr
    rows = list(csv.reader(run(STAT, "--csv", "-e", event, "true").stderr.splitlines()))
    assert rows[2][0] == "'" + name


def test_the_table_is_aligned_and_scaled():
    # Well above the 83 MiB that a sanitized pm-stat has before the exec.
    process = run(STAT, KNOWN, "pages", "40000")
    assert process.stdout == ""
    rows = [re.match(r" (elapsed|task-clock|max-rss|page-faults) +[\d.,]+", line)
            for line in process.stderr.splitlines()]
    assert len({row.end() for row in rows if row}) == 1
    assert re.search(r"page-faults +40,\d\d\d", process.stderr)
    assert re.search(r"max-rss +[\d.]{5} MiB", process.stderr)
    assert re.search(r"task-clock .* \d\.\d\d CPUs busy", process.stderr)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_is_for_terminals_without_no_color(no_color):
    screen, terminal = pty.openpty()
    run(STAT, "true", stderr=terminal, env={"NO_COLOR": no_color, "TERM": "xterm"})
    assert (b"\x1b[" in os.read(screen, 4096)) == (not no_color)
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("flags", [
    ["-e", "task-clock,page-faults", "--json"], ["-etask-clock", "-e", "page-faults", "--json"],
    ["--event= task-clock , page-faults,", "--format", " JSON "],
    ["--format=json", "-e", "{task-clock,page-faults}", "--json"]])
def test_flags_as_users_type_them(flags):
    document = json.loads(run(STAT, *flags, "-o", "-", "true").stdout)
    assert [each["name"] for each in document["values"]][1:3] == ["task-clock", "page-faults"]


@pytest.mark.parametrize("arguments, words", [
    ([], "nothing to measure"), (["-e"], "--event"), (["-e", "", "true"], "names no event"),
    (["--jsno", "true"], "did you mean --json"), (["--format", "xml", "true"], "table, csv"),
    (["--json", "--csv", "true"], "one format"), (["--output=", "true"], "no value"),
    (["-I", "0", "true"], "under 1 ms"), (["-I", "soon", "true"], "250ms"),
    (["-I", "1", "-I", "2", "true"], "twice"), (["-a", "-p", "1"], "one of them"),
    (["-p", "1;2"], "give process ids"), (["-p", "4194305"], "no process"),
    (["-a", "--per", "thread"], "--per thread"), (["-a", "--pin", "0"], "-C"),
    (["-C", "60000"], "60000"), (["--pin", "60000", "true"], "60000"),
    (["-G", "no/such"], "cgroup"), (["--exact", "-I", "10", "true"], "--exact"),
    (["--duration", "0", "true"], "zero")])
def test_misuse_gets_125_and_says_what_to_do(arguments, words):
    message = refusal(*arguments)
    assert words in message and len(message.splitlines()) == 2
