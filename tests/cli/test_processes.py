"""pm-stat --per process: the processes of a command, in each format."""
import csv
import json
import os
import re
import sys

import pytest

from support.stat import RESTRICTED, STAT, WAITS, Result, needs_perf, needs_ptrace, started, stat
from support.tools import SANITIZED, run

PER_PROCESS = ("--per", "process")
OWN_PIDS = ("unshare", "-pf", "--mount-proc")
pytestmark = needs_ptrace
needs_own_pids = pytest.mark.skipif(
    SANITIZED or run(*OWN_PIDS, "test", "-w", "/proc/sys/kernel/ns_last_pid").returncode != 0,
    reason="needs to make a PID namespace")


def by_command(result, name):
    return result.split(name, "pid", "command")


@pytest.mark.timing
@pytest.mark.skipif(SANITIZED, reason="a sanitizer makes calls of its own, and cannot be traced")
@pytest.mark.parametrize("before", [(STAT,), (RESTRICTED, "eperm", STAT)])
def test_each_process_has_its_arguments_parent_start_and_lifetime(before):
    worker = f"{WAITS} compute 0.2"
    result = stat(*PER_PROCESS, "sh", "-c", f"sleep 0.4; {worker}; :", before=before)
    shell, sleeper, computer = sorted(result.records("elapsed", "pid"), key=lambda record: record["started_s"])
    assert (sleeper["command"], computer["command"]) == ("sleep 0.4", worker)
    assert shell["started_s"] == 0 and sleeper["ppid"] == computer["ppid"] == shell["pid"]
    assert sleeper["value"] == pytest.approx(0.4, abs=0.05) and computer["started_s"] == pytest.approx(0.41, abs=0.05)
    assert shell["value"] == pytest.approx(result["elapsed"], abs=0.01)
    times = by_command(result, "task-clock")
    assert times[worker] == pytest.approx(0.2, abs=0.02) and times[shell["command"]] < 0.02
    assert by_command(result, "cpus_busy")[worker] == pytest.approx(times[worker] / computer["value"])
    for name in ("task-clock", "proc::user-time", "page-faults", "context-switches"):
        assert sum(by_command(result, name).values()) == pytest.approx(result[name])


@pytest.mark.timing
def test_the_report_names_what_ran_alone():
    def report(script, *flags):
        return " ".join(run(STAT, *PER_PROCESS, *flags, "sh", "-c", script).stderr.split())

    for flags in ((), ("--format", "html")):
        found = re.search(r"\((\d+) % of the time\): sleep 0.6 for ([\d.]+) ms, sleep 0.1 for",
                          report("sleep 0.6 & sleep 0.3; wait; sleep 0.1; :", *flags))
        assert int(found[1]) == pytest.approx(57, abs=8) and float(found[2]) == pytest.approx(300, abs=50)
    assert "alone" not in report("sleep 0.3 & sleep 0.3; wait") + report("sleep 0.1; sleep 0.1; :")


def test_the_suggested_command_reads_the_same_file(tmp_path):
    (tmp_path / "my input").touch()
    process = run("sh", "-c", f"'{STAT}' sleep 0.3 <'my input'", cwd=tmp_path)
    assert process.stderr.strip().endswith("pm-profile --wall -- sleep 0.3 <'my input'")


def test_the_suggested_command_includes_the_workers_of_a_server():
    with started("sh", "-c", "exec 3<&0; cat <&3 & echo ready; wait") as server:
        server.stdout.readline()
        assert stat("-p", server.pid, "--duration", "0.3").document["verdict"]["next"].endswith(f"{server.pid} --tree")


def test_memory_is_each_process_s_own_and_not_its_parent_s_or_child_s():
    big = "import os; held = b'x' * (100 << 20); os.system('/bin/true')"
    result = stat(*PER_PROCESS, "sh", "-c", f'{sys.executable} -c "{big}"; :')
    *small, largest = sorted(by_command(result, "proc::max-rss").values())
    assert len(small) >= 2 and max(small) < 10 << 20 and 100 << 20 < largest == result["proc::max-rss"]


def test_the_total_has_a_peak_from_before_an_exec():
    big = "import os; held = b'x' * (100 << 20); os.execv('/bin/true', ['true'])"
    assert stat(*PER_PROCESS, sys.executable, "-c", big)["proc::max-rss"] > 100 << 20


def test_short_processes_are_all_there_and_the_table_sums_the_rest():
    script = "seq 300000 >/dev/null; for i in $(seq 300); do /bin/true $i; done"
    commands = by_command(stat(*PER_PROCESS, "sh", "-c", script), "elapsed")
    assert {f"/bin/true {number}" for number in range(1, 301)} <= set(commands) and len(commands) == 303
    lines = run(STAT, *PER_PROCESS, "sh", "-c", script).stderr.splitlines()
    first = next(number for number, line in enumerate(lines) if "ppid" in line) + 1
    table = "\n".join(lines[first:lines.index("", first)])
    assert "sh -c" in lines[first] and sum(int(count) for count in re.findall(r"(\d+) more", table)) == 283
    assert re.search(r"28\d more .* true$", lines[first + 20])


def test_an_orphan_keeps_the_parent_that_started_it():
    result = stat(*PER_PROCESS, "sh", "-c", "sh -c 'sleep 0.1 &'; sleep 0.3")
    rows = {record["command"]: record for record in result.records("elapsed", "pid")}
    assert rows["sleep 0.1"]["ppid"] == rows["sh -c 'sleep 0.1 &'"]["pid"]


@needs_perf
def test_counters_of_perf_event_join_the_rows_of_their_processes():
    result = stat(*PER_PROCESS, "-e", "page-faults:u,page-faults", "sh", "-c", "/bin/true a; /bin/true b; :")
    counted, accounted = by_command(result, "page-faults:u"), by_command(result, "page-faults")
    assert counted.keys() == accounted.keys() and len(counted) == 3
    assert all(0 < counted[command] <= accounted[command] for command in counted)


@needs_own_pids
def test_the_proc_of_another_namespace_gives_no_numbers():
    result = stat(*PER_PROCESS, "sleep", 0.15, before=("unshare", "-pf", STAT))
    assert "another PID namespace" in result.reason("task-clock") and "verdict" not in result.document


@needs_own_pids
def test_processes_with_the_same_id_stay_apart(tmp_path):
    script = "for word in a b; do echo 500 >/proc/sys/kernel/ns_last_pid; /bin/true $word; done"
    result = stat(*PER_PROCESS, "sh", "-c", script, before=(*OWN_PIDS, STAT))
    (tmp_path / "saved.json").write_text(json.dumps(result.document))
    for each in (result, stat("--from", tmp_path / "saved.json")):
        assert [record["command"] for record in each.records("task-clock", "pid") if record["pid"] == 501] == [
            "/bin/true a", "/bin/true b"]


@needs_own_pids
@pytest.mark.timing
@pytest.mark.parametrize("next_ids", [":", "echo 9000 >$ids", "echo 300 >$ids"], ids=["in-order", "leap", "wrap"])
def test_a_wide_tree_has_a_new_grandchild_whichever_id_it_gets(next_ids):
    script = ("ids=/proc/sys/kernel/ns_last_pid; echo 5000 >$ids; for i in $(seq 40); do sleep 60 & done; "
              f"\"$@\" & sleep 0.6; {next_ids}; sh -c 'sleep 0.8; :'; wait $!")
    result = stat("-p", 1, "--tree", *PER_PROCESS, "-e", "proc::max-rss", "--duration", 2,
                  before=(*OWN_PIDS, "sh", "-c", script, "sh", STAT))
    assert by_command(result, "elapsed")["sleep 0.8"] == pytest.approx(0.8, abs=0.25)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer makes calls of its own, and cannot be traced")
def test_without_ptrace_the_total_still_has_the_short_processes():
    command = ("-e", "page-faults", "sh", "-c", "for i in $(seq 100); do /bin/true; done; sleep 0.2")
    result = stat(*PER_PROCESS, *command, before=(RESTRICTED, "no-ptrace", STAT))
    rows = result.records("page-faults", "pid")
    assert result["page-faults"] == pytest.approx(stat(*PER_PROCESS, *command)["page-faults"], rel=0.1)
    assert sum(row["value"] for row in rows) == result["page-faults"]
    assert (rows[-1]["pid"], rows[-1]["command"]) == (None, "(several processes)")


def test_a_timeline_divides_by_the_part_of_each_interval_that_a_process_lived():
    result = stat(*PER_PROCESS, "-I", 100, "sh", "-c", "sleep 0.05; sleep 0.23; :")
    lived = [record for record in result.records("elapsed", "time_s", "pid") if record["command"] == "sleep 0.23"]
    assert len(lived) >= 2 and all(record["value"] <= record["interval_s"] + 0.05 for record in lived)
    assert sum(record["value"] for record in lived) <= by_command(result, "elapsed")["sleep 0.23"] + 1e-6


@needs_ptrace
@pytest.mark.parametrize("script, shown", [
    ("/bin/true a ''", "/bin/true a ''"), ("/bin/true '' ''", "/bin/true '' ''"), ("/bin/true '' a", "/bin/true '' a"),
    ("perl -e '$0 = q(worker: idle)'", "worker: idle"), ("perl -e '$0 = q(worker)'", "worker")])
def test_empty_arguments_are_kept_and_a_titles_padding_is_not(script, shown):
    assert shown in by_command(stat(*PER_PROCESS, "sh", "-c", f"{script}; :"), "elapsed")


def test_arguments_stay_text_in_every_format(tmp_path):
    odd = '<script>alert(1)</script>,"\x1b[31m\n=1+1'
    saved = tmp_path / "saved.json"
    run(STAT, *PER_PROCESS, "--json", "-o", saved, "sh", "-c", '/bin/true "$ODD"; :', env={**os.environ, "ODD": odd})
    original = Result(json.loads(saved.read_text()))
    command = next(command for command in by_command(original, "elapsed") if command.startswith("/bin/true"))
    assert stat("--from", saved).document["values"] == original.document["values"]
    rows = list(csv.DictReader(run(STAT, "--from", saved, "-o", "-", "--csv").stdout.splitlines(keepends=True)))
    assert list(rows[0])[-3:] == ["ppid", "command", "started_s"] and command in {row["command"] for row in rows}
    page = run(STAT, "--from", saved, "-o", "-", "--format", "html").stdout
    assert "<script>" not in page and "What ran at each moment" in page and "&lt;script&gt;" in page
    assert "\x1b" not in run(STAT, "--from", saved).stderr
    metrics = run(STAT, "--from", saved, "-o", "-", "--format", "prometheus").stdout
    assert 'program="true"' in metrics and "alert" not in metrics


def test_repeats_match_processes_by_their_order():
    result = stat(*PER_PROCESS, "-r", 2, "sh", "-c", "/bin/true a; /bin/true b; :")
    assert list(by_command(result, "task-clock"))[1:] == ["#2 /bin/true a", "#3 /bin/true b"]
