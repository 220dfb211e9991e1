"""Why a program waits: the WAIT group, cgroup quotas, and the verdict that ends the default table."""
import csv
import os
import platform
import shutil
import sys
from pathlib import Path

import pytest

from support.stat import CPUS, RESTRICTED, STAT, WAITS, needs_ptrace, needs_two_cpus, started, stat
from support.tools import SANITIZED, run, write_files

CPU, QUEUED, BLOCKED = TIMES = ("proc::cpu-time", "proc::run-queue-time", "proc::blocked-time")
ONE_CPU = ("--pin", CPUS[0])
with_and_without_perf = pytest.mark.parametrize("before", [(STAT,), (RESTRICTED, "eperm", STAT)])
pytestmark = [pytest.mark.timing,
              pytest.mark.skipif(SANITIZED, reason="a sanitizer makes calls of its own, and cannot be traced")]


def seconds(value):
    return pytest.approx(value, rel=0.15, abs=0.02)


@needs_ptrace
@with_and_without_perf
def test_the_three_times_split_a_life(before):
    result = stat("-g", "WAIT", WAITS, "halves", 0.3, before=before)
    assert (result[CPU], result[BLOCKED]) == (seconds(0.3), seconds(0.3))
    assert result["thread_time"] == pytest.approx(result["elapsed"], rel=0.03)
    assert result["running"] + result["queued"] + result["blocked"] == pytest.approx(1)


@needs_ptrace
@with_and_without_perf
def test_threads_on_one_cpu_queue_behind_each_other(before):
    result = stat("-g", "WAIT", "--per", "thread", *ONE_CPU, WAITS, "crowd", 0.2, 3, before=before)
    cpu, queued, blocked = ([record["value"] for record in result.records(name, "thread")
                             if record["thread_name"] == "rival"] for name in TIMES)
    assert cpu == [seconds(0.2)] * 3 and min(queued) > 0.3 and max(blocked) < 0.05
    assert result.split(BLOCKED, "thread", "thread_name")["with_waits"] > 0.5
    for name in TIMES:
        assert sum(result.split(name, "thread").values()) == pytest.approx(result[name])
    assert result.document["verdicts"][0]["text"].startswith("Queued")


@needs_ptrace
@pytest.mark.parametrize("program, split, field", [("brief-threads", "thread", "thread"),
                                                   ("brief-children", "process", "pid")])
def test_tasks_that_exit_early_are_included(program, split, field):
    result = stat("-g", "WAIT", "--per", split, WAITS, program, 0.004, 30)
    _, *brief = (value for _, value in sorted(result.split(BLOCKED, field).items(), key=lambda row: -row[1]))
    assert len(brief) == 60 and min(brief) >= 0.0035
    assert result.record(BLOCKED)["status"] == "counted"
    assert stat("-g", "WAIT", WAITS, program, 0.004, 30)[BLOCKED] >= 90 * 0.0035


@needs_ptrace
def test_a_timeline_shows_when_the_program_blocks():
    result = stat("-g", "WAIT", "-I", 100, WAITS, "halves", 0.35)
    shares = [record["value"] for record in result.records("blocked", "time_s")]
    assert shares[1] < 0.05 and max(shares[-3:]) > 0.95
    assert sum(result.split(BLOCKED, "time_s").values()) == pytest.approx(result[BLOCKED])


@with_and_without_perf
def test_regions_have_their_own_waits(before):
    result = stat("-g", "WAIT", *ONE_CPU, WAITS, "regions", 0.2, before=before)
    cpu, queued, blocked = (result.split(name, "region") for name in TIMES)
    assert (cpu["compute"], cpu["crowd"], blocked["rest"]) == (seconds(0.2), seconds(0.4), seconds(0.2))
    assert blocked["compute"] < 0.005 and blocked["crowd"] < 0.01 and queued["crowd"] > 0.3
    assert result.split("blocked", "region")["rest"] > 0.9


@needs_ptrace
def test_an_exec_in_a_thread_and_a_child_that_nobody_waits_for_are_counted_once():
    for split in ("thread", "process"):
        assert stat("-g", "WAIT", "--per", split, WAITS, "exec-in-thread", 0.2)[CPU] == seconds(0.4)
        assert stat("-g", "WAIT", "--per", split, WAITS, "unwaited", 0.2)[CPU] == seconds(0.2)


@needs_ptrace
def test_the_stops_for_ptrace_are_not_the_programs_waits():
    command = ("-e", "proc::voluntary-switches", WAITS, "brief-children", 0.001, 50)
    assert stat("-g", "WAIT", *command)["proc::voluntary-switches"] <= 1.3 * stat(*command)["proc::voluntary-switches"]


@needs_ptrace
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64: only there can a call be restarted")
def test_an_ignored_signal_ends_no_endless_wait_and_puts_off_no_timeout():
    assert stat("-g", "WAIT", WAITS, "epoll", 0.2, -1).stdout.split()[0] == "1"
    assert float(stat("-g", "WAIT", WAITS, "epoll", 0.8, 200).stdout.split()[1]) < 0.3


def test_without_ptrace_long_threads_are_counted_and_short_ones_are_admitted():
    before = (RESTRICTED, "no-ptrace", STAT)
    result = stat("-g", "WAIT", WAITS, "halves", 0.2, before=before)
    assert result[BLOCKED] == seconds(0.2) and result.record(BLOCKED)["status"] == "counted"
    assert "ptrace is denied" in result.notes
    result = stat("-g", "WAIT", WAITS, "brief-threads", 0.001, 150, before=before)
    assert "ended between two looks" in result.reason(QUEUED)
    assert result[CPU] >= 0.3


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, with perf_event_open allowed")
def test_a_setuid_command_keeps_its_privileges(nobody):
    if os.statvfs(nobody.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    program = Path(shutil.copy(shutil.which("id"), nobody.folder / "setuid-id"))
    program.chmod(0o4755)
    result = stat("-g", "WAIT", program, "-u", before=nobody.stat)
    assert result.stdout == "0\n" and "would lose its privileges" in result.notes


@with_and_without_perf
@pytest.mark.parametrize("cause, arguments, words", [
    ("user", (WAITS, "compute", 0.5), "pm-profile -- "),
    ("kernel", (WAITS, "kernel", 0.5), "pm-profile -- "),
    ("page-faults", (WAITS, "faults", 0.5), "pm-profile -e page-faults -- "),
    ("queued", (*ONE_CPU, WAITS, "crowd", 0.15, 4), "pm-stat -g SCHED --pin "),
    ("blocked", (WAITS, "rest", 0.3), "pm-profile --wall -- "),
    pytest.param("idle-threads", (WAITS, "idlers", 0.4, 7), "pm-profile --wall -- ", marks=needs_two_cpus),
    # The shell only waits for its child, which is no cost of the program's.
    ("user", ("sh", "-c", f"sh -c '{WAITS} compute 0.5; :'; :"), "pm-profile -- sh -c ")])
def test_the_verdict_names_the_one_problem(before, cause, arguments, words):
    result = stat(*arguments, before=before)
    verdict = result.document["verdict"]
    assert verdict["cause"] == cause
    assert verdict["next"].startswith(words) and verdict["text"].endswith(verdict["next"])
    assert "ptrace" not in result.notes


@pytest.mark.parametrize("arguments", [("true",), ("sleep", "0.02"), ("-e", "task-clock", "sleep", "0.2"),
                                       (*ONE_CPU, "sh", "-c", f"{WAITS} crowd 0.1 3; sleep 0.8")])
def test_thin_evidence_gives_no_verdict(arguments):
    assert "verdict" not in stat(*arguments).document


@with_and_without_perf
def test_a_service_that_ran_for_less_than_a_tick_is_blocked(before):
    script = "import time\nprint(flush=True)\nwhile True: time.sleep(0.05)"
    with started(sys.executable, "-c", script) as service:
        service.stdout.readline()
        result = stat("-p", service.pid, "--duration", "0.5", before=before)
    assert result["task-clock"] > 0 and "tick" in result.reason("proc::user-time")
    assert result.document["verdict"]["cause"] == "blocked"


def test_a_command_that_could_not_be_pasted_is_not_quoted():
    assert stat("sh", "-c", "sleep 0.2\n:").document["verdict"]["next"].endswith(" -- COMMAND")


def test_the_verdict_ends_the_table_is_saved_and_stays_out_of_csv(tmp_path):
    last_line = run(STAT, "sleep", "0.3").stderr.strip().splitlines()[-1].strip()
    assert last_line.startswith("Blocked 9")
    assert last_line.endswith("% of the time. See where: pm-profile --wall -- sleep 0.3")
    run(STAT, "-r", "2", "--json", "-o", tmp_path / "saved.json", "sleep", "0.15")
    assert run(STAT, "--from", tmp_path / "saved.json").stderr.strip().endswith("pm-profile --wall -- sleep 0.15")
    assert "pm-profile --wall" in run(STAT, "--from", tmp_path / "saved.json", "--format", "html", "-o", "-").stdout
    short, long = (list(csv.reader(run(STAT, "--csv", "-o", "-", "sleep", time).stdout.splitlines()))
                   for time in ("0", "0.2"))
    assert short[0] == long[0] and [row[0] for row in short] == [row[0] for row in long]


@needs_two_cpus
def test_a_wait_for_a_cpu_that_is_not_over_yet_is_not_blocked_time():
    on_one_cpu = ("taskset", "-c", str(CPUS[0]))
    with started("sh", "-c", "echo; while :; do :; done") as starved, started(*on_one_cpu, WAITS, "compute", 60):
        starved.stdout.readline()
        os.sched_setaffinity(starved.pid, CPUS[:1])
        os.sched_setscheduler(starved.pid, os.SCHED_IDLE, os.sched_param(0))
        result = stat("-p", starved.pid, "-e", f"{QUEUED},{BLOCKED}", "-I", 100, "--duration", 0.6)
    assert result[BLOCKED] == 0 and result[QUEUED] == seconds(0.6)


@needs_ptrace
def test_a_wait_for_a_cpu_before_the_exec_is_not_the_commands():
    on_one_cpu = ("taskset", "-c", str(CPUS[0]))
    with started(*on_one_cpu, WAITS, "compute", 60):
        for _ in range(5):
            result = stat("-e", f"{QUEUED},{BLOCKED}", "sleep", 0.02, before=(*on_one_cpu, "chrt", "-b", "0", STAT))
            assert result[BLOCKED] > 0.0195


@needs_ptrace
@pytest.mark.parametrize("program, split, field", [("brief-threads", "thread", "thread"),
                                                   ("brief-children", "process", "pid")])
def test_a_wait_for_a_cpu_at_birth_does_not_come_off_the_blocked_time(program, split, field):
    on_two_cpus = ("taskset", "-c", ",".join(map(str, CPUS[:2])))
    with started(*on_two_cpus, WAITS, "crowd", 60, 2):
        result = stat("-e", f"{QUEUED},{BLOCKED}", "--per", split, WAITS, program, 0.004, 60,
                      before=(*on_two_cpus, STAT))
    assert min(result.split(BLOCKED, field).values()) > 0.0039


@needs_ptrace
def test_a_wait_at_birth_is_kept_apart_however_late_pm_stat_gets_its_own_turn():
    script = f"{WAITS} crowd 60 2 & {WAITS} brief-threads 0.001 1000; kill $!"
    result = stat("-e", BLOCKED, "--per", "thread", "sh", "-c", script,
                  before=("taskset", "-c", ",".join(map(str, CPUS[:2])), STAT))
    sleeps = sorted(record["value"] for record in result.records(BLOCKED, "thread")
                    if record["thread_name"] == "brief")
    assert len(sleeps) == 2000 and sleeps[0] > 0.00075


@needs_ptrace
def test_none_of_many_short_processes_runs_for_longer_than_it_lives():
    result = stat("-e", f"{CPU},{QUEUED}", "--per", "process", "sh", "-c", "for i in $(seq 200); do /bin/true; done")
    lives, cpu = (result.split(name, "pid") for name in ("elapsed", CPU))
    assert len(lives) == 202 and [pid for pid in lives if cpu[pid] > lives[pid]] == []


@needs_ptrace
@needs_two_cpus
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_the_waits_that_tracing_causes_are_not_blamed_on_a_serial_loop(shell):
    loop = (shell, "-c", "for i in $(seq 600); do /bin/true; done")
    before = ("taskset", "-c", ",".join(map(str, CPUS[:2])), STAT)
    assert (stat("--per", "process", *loop, before=before).document.get("verdict") or {}).get("cause") != "queued"
    result = stat("-g", "WAIT", *loop, before=before)
    assert result[QUEUED] < 0.25 * result[CPU] or "can itself make them wait" in result.notes


def test_without_ptrace_the_cpu_time_of_brief_children_is_exact():
    result = stat("-e", f"{CPU},user-time,system-time", "--per", "process", "sh", "-c", f"{WAITS} compute 0.004; :",
                  before=(RESTRICTED, "no-ptrace", STAT))
    assert result[CPU] > 0.004 and result.record(CPU)["status"] == "counted"
    assert result["user-time"] + result["system-time"] == pytest.approx(result[CPU])
    assert sum(record["value"] for record in result.records(CPU, "pid")) == pytest.approx(result[CPU])


def test_without_ptrace_a_timeline_gives_brief_childrens_time_to_no_later_interval():
    result = stat("-e", CPU, "--per", "process", "-I", 100, "sh", "-c", f"{WAITS} compute 0.006; exec sleep 0.35",
                  before=(RESTRICTED, "no-ptrace", STAT))
    assert result.records(CPU, "time_s")[-1]["value"] < 0.003 and result.record(CPU)["status"] == "estimated"


def test_a_commands_timeline_marks_the_intervals_with_childrens_time_in_ticks():
    result = stat("-e", CPU, "-I", 200, "sh", "-c", f"{WAITS} compute 0.006; exec {WAITS} rest 0.7")
    assert [record["status"] for record in result.records(CPU, "time_s")] == [
        "estimated", "counted", "counted", "estimated"]
    assert result[CPU] > 0.006 and result.record(CPU)["status"] == "counted"


def test_work_before_a_delay_is_not_counted_after_it():
    events = ("-D", 300, "-e", f"{CPU},user-time,system-time")
    assert "in ticks" in stat(*events, "sh", "-c", f"{WAITS} compute 0.006; exec sleep 0.4").reason(CPU)
    result = stat(*events, "sh", "-c", "i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done; exec sleep 0.4")
    assert result["user-time"] + result["system-time"] <= result[CPU] + 1e-9 < 0.002


def test_a_quota_is_named_as_the_cause(limited_cgroup):
    inside = (*limited_cgroup.enter, STAT)
    assert stat(WAITS, "compute", 0.25, before=inside).document["verdict"]["cause"] == "throttled"
    assert stat(*limited_cgroup.enter, WAITS, "compute", 0.25).document["verdict"]["cause"] == "throttled"
    assert stat(WAITS, "rest", 0.4, before=inside).document["verdict"]["cause"] == "blocked"
    result = stat("-g", "WAIT", WAITS, "compute", 0.25, before=inside)
    assert 0.4 < result["throttled_time"] < len(CPUS) * result["elapsed"]
    assert result.record("throttled_time")["scope"] == "cgroup"
    assert "0.25 CPUs" in result.definition("throttled_time")["caveat"]
    assert result["queued"] > 0.5 and result.document["verdicts"][0]["text"].startswith("Throttled")


def test_a_command_that_moves_under_a_quota_is_told_how_to_see_it(limited_cgroup):
    command = (*limited_cgroup.enter, WAITS, "compute", 0.1)
    assert f"add -G {limited_cgroup.folder}." in stat("-g", "WAIT", *command).notes
    assert "moved" not in stat("-g", "WAIT", WAITS, "compute", 0.1).notes
    result = stat("-g", "WAIT", "-G", limited_cgroup.folder, *command)
    assert result.document["verdicts"][0]["text"].startswith("Throttled") and "moved" not in result.notes


@needs_ptrace
def test_a_short_crowd_before_a_long_sleep_is_called_blocked():
    result = stat("-g", "WAIT", *ONE_CPU, "sh", "-c", f"{WAITS} crowd 0.02 4; exec sleep 0.8")
    assert result.document["verdicts"][0]["text"].startswith("Blocked")


def test_a_cgroup_as_the_target_has_its_throttling(limited_cgroup):
    result = stat("-G", limited_cgroup.folder, *limited_cgroup.enter, WAITS, "compute", 0.25)
    assert result["cgroup::throttled-time"] > 0.4
    assert result.document["verdict"]["cause"] == "throttled"


def test_a_cgroup_has_its_short_processes_in_either_version(limited_cgroup):
    loop = "i=0; while [ $i -lt 300 ]; do /bin/true; i=$((i + 1)); done; sleep 0.1"
    alone = stat("-e", CPU, "sh", "-c", loop)[CPU]
    result = stat("-G", limited_cgroup.folder, "-e", CPU, *limited_cgroup.enter, "sh", "-c", loop)
    assert alone * 0.6 < result[CPU] < result["elapsed"] * 0.25 + 0.06


def test_version_2_files_give_an_ancestors_quota_and_the_pressure(tmp_path):
    top = tmp_path / "sys/fs/cgroup"
    files = {"proc/mounts": "none /sys/fs/cgroup cgroup2 rw 0 0\n", "sys/devices/system/cpu/online": "0\n",
             **{f"sys/fs/cgroup/{name}": text for name, text in {
                 "cgroup.procs": "", "pod/cgroup.procs": "", "pod/app/cgroup.procs": "", "pod/app/cgroup.type": "",
                 "pod/cpu.max": "50000 100000\n", "pod/app/cpu.max": "40000 100000\n",
                 "pod/app/cpu.stat": "nr_periods 0\nnr_throttled 0\nthrottled_usec 0\n",
                 "pod/cpu.stat": "nr_periods 1\nnr_throttled 1\nthrottled_usec 5\n",
                 "pod/app/memory.current": "4096\n", "pod/app/memory.stat": "anon 1000\nfile 70\nfile_mapped 24\n",
                 "pod/app/io.stat": "8:0 rbytes=1 wbytes=2\n",
                 "pod/app/io.pressure": "some avg10=0.00 total=10\nfull avg10=0.00 total=3\n"}.items()}}
    write_files(tmp_path, files)
    change = ("printf 'nr_periods 11\\nnr_throttled 5\\nthrottled_usec 250005\\n' >pod/cpu.stat;"
              "printf '8:0 rbytes=11 wbytes=2\\n8:16 rbytes=30 wbytes=7\\n' >pod/app/io.stat;"
              "printf 'some avg10=0.00 total=500010\\nfull avg10=0.00 total=9\\n' >pod/app/io.pressure")
    result = stat("-G", "pod/app", "-e", "cgroup::*,proc::rss,proc::read-bytes,proc::write-bytes", "sh", "-c", change,
                  cwd=top, env={**os.environ, "PM_SYSROOT": str(tmp_path)})
    expected = {"cgroup::throttled-time": 0.25, "cgroup::throttled-periods": 4, "cgroup::periods": 10,
                "cgroup::io-pressure": 0.5, "cgroup::memory": 4096, "proc::rss": 1024, "proc::read-bytes": 40,
                "proc::write-bytes": 7}
    assert {name: result[name] for name in expected} == expected
    assert "keeps no pressure" in result.reason("cgroup::cpu-pressure")
