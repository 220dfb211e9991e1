"""pm-stat over threads, CPUs, processes and cgroups."""
import collections
import json
import os
import resource
import signal

import pytest

from support.stat import (CPUS, KNOWN, PARANOID, RESTRICTED, STAT, WRITES, Result, needs_perf,
                          needs_root, needs_tracepoints, needs_two_cpus, started, stat)
from support.tools import BUILD, run, run_json


needs_thread_records = pytest.mark.skipif(
    "ptrace" in stat("--per", "thread", "true").notes, reason="the kernel keeps no record of ended threads")
# A timeline takes the way through ptrace, as kernels do that keep no record of ended threads.
both_ways = pytest.mark.parametrize("way", [[], ["-I", "10"]])


@needs_tracepoints
@both_ways
def test_each_thread_has_its_name_and_its_own_count(way):
    result = stat("--per", "thread", *way, "-e", f"{WRITES},task-clock", KNOWN, "workers", 100, 5)
    assert result.split(WRITES, "thread", "thread_name") == {
        "known": 7, **{f"worker{k}": 100 * k for k in range(1, 6)}}
    assert result[WRITES] == 1507
    assert sum(result.split("task-clock", "thread").values()) == pytest.approx(result["task-clock"])
    main = result.records(WRITES, "thread")[0]
    assert {record["pid"] for record in result.records(WRITES, "thread")} == {main["thread"]}
    assert len(result.records("cpus_busy", "thread")) == 6


@needs_perf
@pytest.mark.skipif(PARANOID > 2, reason="needs perf_event_paranoid of 2 or less")
@both_ways
@pytest.mark.timing
def test_threads_and_children_are_split_without_root(nobody, way):
    event = "mem:" + run(KNOWN, "address").stdout.strip() + "/8:w:u"
    result = stat("--per", "thread", *way, "-e", event, nobody.known, "stores", 50, 3, 2,
                  before=nobody.stat)
    assert list(result.split(event, "thread").values()) == [50] * 6
    assert len({record["pid"] for record in result.records(event, "thread")}) == 3


@both_ways
def test_events_that_cannot_be_split_keep_their_totals(nobody, way):
    result = stat("--per", "thread", *way, nobody.known, "workers", 1, 3, before=nobody.stat)
    assert result["context-switches"] > 0 and result["page-faults"] > 0


@needs_tracepoints
@both_ways
def test_thousands_of_short_threads_lose_nothing(way):
    result = stat("--per", "thread", *way, "-e", WRITES, KNOWN, "short-threads", 3000)
    assert collections.Counter(result.split(WRITES, "thread").values()) == {3: 3000, 0: 1}
    assert "lost" not in result.notes


@needs_tracepoints
def test_a_timeline_has_each_threads_own_counts_and_accounting_is_not_doubled():
    script = f"{KNOWN} pages 5000; sleep 0.05; {KNOWN} workers 20000 2; exit 3"
    result = stat("--per", "thread", "-I", 5, "-e", f"{WRITES},proc::page-faults", "sh", "-c", script,
                  exit_code=3)
    cells = result.records(WRITES, "time_s", "thread")
    totals = result.split(WRITES, "thread")
    assert {20000, 40000} <= set(totals.values())
    for thread, total in totals.items():
        assert sum(cell["value"] for cell in cells if cell["thread"] == thread) == total
    assert result[WRITES] == 60007 and 5000 < result["proc::page-faults"] < 6000


@needs_perf
@pytest.mark.timing
def test_a_traced_command_can_be_stopped_and_continued():
    script = "(sleep 0.3; kill -CONT $$) & kill -STOP $$; trap 'exit 7' USR1; kill -USR1 $$"
    assert stat("--per", "thread", "-I", 50, "sh", "-c", script, exit_code=7)["elapsed"] > 0.3


@needs_tracepoints
@needs_thread_records
@pytest.mark.slow
def test_lost_records_are_said_and_the_parts_still_add_up():
    script = f"kill -STOP $PPID; {KNOWN} short-threads 15000; kill -CONT $PPID"
    result = stat("--per", "thread", "-e", WRITES, "sh", "-c", script)
    assert "lost records" in result.notes
    parts = result.split(WRITES, "thread")
    assert sum(filter(None, parts.values())) == result[WRITES] == 45000
    assert {value for thread, value in parts.items() if thread} <= {0, 3, None}


@needs_tracepoints
@pytest.mark.timing
def test_a_process_that_outlives_the_command_does_not_spoil_its_count():
    script = f"sleep 9 >&- 2>&- & echo $!; exec {KNOWN} sleeps 300"
    result = stat("--per", "thread", "-e", WRITES, "sh", "-c", script)
    os.kill(int(result.stdout), signal.SIGKILL)
    assert result.split(WRITES, "thread", "thread_name") == {"known": 1, "sleep": 0}


@needs_tracepoints
@needs_two_cpus
@pytest.mark.parametrize("by", ["cpu", "core", "socket", "node"])
def test_a_command_is_split_by_where_it_ran(by):
    result = stat("--per", by, "-e", WRITES, KNOWN, "hops", 500, CPUS[0], CPUS[-1])
    place = {thread["cpu"]: thread[by] for thread in run_json("pm-topology")["threads"]}
    expected = dict.fromkeys(place.values(), 0)
    expected[place[CPUS[0]]] += 500
    expected[place[CPUS[-1]]] += 1000
    assert result.split(WRITES, by) == expected
    assert result.record(WRITES)["status"] == "counted"


@needs_two_cpus
def test_pinned_openmp_threads_take_the_cpus_in_order_through_a_script():
    order = [CPUS[1], CPUS[0]]
    result = stat("--pin", f"{order[0]},{order[1]}", "sh", "-c", f"{BUILD}/tests/openmp; true",
                  env={"GOMP_CPU_AFFINITY": str(CPUS[0]), "OMP_PROC_BIND": "false"})
    assert sorted(result.stdout.splitlines()) == [f"0 {order[0]} 1", f"1 {order[1]} 1"]


@needs_two_cpus
def test_pinning_confines_other_threads_only_with_parallel_regions_and_says_so():
    pin = ("--pin", f"{CPUS[1]},{CPUS[0]}")
    show_cpus = "/usr/bin/python3 -c 'import os; print(sorted(os.sched_getaffinity(0)))' >&2"
    linked = run(STAT, *pin, BUILD / "tests/openmp_only_linked", show_cpus).stderr
    assert linked.startswith(f"{CPUS[:2]}\n") and "confined" not in linked
    assert f"to CPU {CPUS[1]}, so any other" in stat(*pin, BUILD / "tests/openmp", "true").notes
    assert "confined" in stat(*pin, "sh", "-c", f"{BUILD}/tests/openmp_only_linked true").notes
    assert "confined" not in stat(*pin, "true").notes + stat("--pin", CPUS[0], "sh", "-c", ":").notes


def test_pinning_takes_logical_expressions():
    cpu = run_json("pm-topology", "--cpus", "N:0")["cpus"][0]
    result = stat("--pin", "N:0", "grep", "Cpus_allowed_list", "/proc/self/status")
    assert result.stdout.split()[1] == str(cpu)


@needs_root
@needs_two_cpus
def test_cpus_count_all_that_runs_on_them():
    event = "mem:" + run(KNOWN, "address").stdout.strip() + "/8:w:u"
    for target, expected in ((["-a"], 700), (["-C", CPUS[1]], 700), (["-C", CPUS[0]], 0)):
        assert stat(*target, "-e", event, "--pin", CPUS[1], KNOWN, "stores", 700)[event] == expected


@needs_root
@pytest.mark.timing
def test_all_cpus_for_a_duration_are_not_all_busy_by_their_clocks():
    result = stat("-a", "--per", "cpu", "--duration", "0.3")
    assert 0.3 <= result["elapsed"] < 3
    clocks = result.split("cpu-clock", "cpu")
    assert len(clocks) == os.sysconf("SC_NPROCESSORS_ONLN")
    assert all(clock == pytest.approx(result["elapsed"], rel=0.2) for clock in clocks.values())
    assert result["cpus_busy"] == pytest.approx(result["sys::busy-time"] / result["elapsed"])


@pytest.mark.skipif(PARANOID < 1, reason="needs perf_event_paranoid of 1 or more")
def test_all_cpus_without_root_names_the_level_that_allows_it(nobody):
    result = stat("-a", "--duration", "50ms", before=nobody.stat)
    assert "paranoid=0" in result.reason("page-faults") or "seccomp" in result.reason("page-faults")
    assert result["sys::busy-time"] >= 0


def attached(*options, before=(STAT,), ending):
    """Measures `known attachable`, whose three workers write once the first interval has come."""
    with started(KNOWN, "attachable", 100) as target:
        assert target.stdout.readline() == "ready\n"
        with started(*before, "-p", target.pid, "-I", 50, "--json", *options) as process:
            text = ""
            while '"time_s"' not in text:
                text += process.stderr.readline()
            print(file=target.stdin, flush=True)
            for _ in range(30):
                text += process.stderr.readline()
            ending(target, process)
            text += process.stderr.read()
            assert process.wait() == 0
    return target.pid, Result(json.loads(text))


def at_its_end(target, _):
    target.stdin.close()


def at_ctrl_c(_, process):
    """The workers must have written by now, which makes its cases depend on timing."""
    process.send_signal(signal.SIGINT)


@needs_tracepoints
@pytest.mark.parametrize("ending, before", [
    (at_its_end, (STAT,)), pytest.param(at_ctrl_c, (STAT,), marks=pytest.mark.timing),
    (at_its_end, (RESTRICTED, "no-pidfd", STAT))])
def test_a_process_is_counted_with_its_present_and_future_threads(ending, before):
    pid, result = attached("-e", WRITES, ending=ending, before=before)
    assert result[WRITES] == 600
    assert result.record(WRITES)["pid"] == pid
    assert result.document["command"] == []


@needs_tracepoints
@needs_thread_records
@pytest.mark.parametrize("ending", [at_its_end, pytest.param(at_ctrl_c, marks=pytest.mark.timing)])
def test_a_process_is_split_by_thread(ending):
    _, result = attached("-e", WRITES, "--per", "thread", ending=ending)
    assert result.split(WRITES, "thread", "thread_name") == {
        "known": 0, "worker1": 100, "worker2": 200, "worker3": 300}
    timeline = result.records(WRITES, "time_s", "thread")
    assert sum(record["value"] for record in timeline) == 600
    assert sum(each["value"] for each in timeline if each["thread_name"] == "worker2") == 200


@pytest.mark.parametrize("before", [(STAT,), (RESTRICTED, "eperm", STAT)])
@pytest.mark.timing
def test_a_busy_process_has_its_cpu_time_even_without_perf(before):
    with started(KNOWN, "spin", 60000) as target:
        result = stat("-p", target.pid, "--duration", "300ms", before=before)
    assert 0.02 < result["task-clock"] < result["elapsed"] + 0.02
    assert result["proc::user-time"] > 0 and result["proc::max-rss"] > 1e5


@needs_root
def test_another_users_process_is_named_as_such(nobody):
    result = stat("-p", os.getpid(), "-e", "dummy", "--duration", "10ms", before=nobody.stat)
    assert "another user" in result.reason("dummy")


@needs_root
@needs_tracepoints
def test_a_cgroup_is_counted_without_what_runs_outside_it(cgroup):
    script = f"{KNOWN} writes 999; sh -c 'echo $$ >{cgroup}/cgroup.procs; {KNOWN} writes 321'"
    for name in (cgroup.name, f"/{cgroup.name}/", cgroup):
        result = stat("-G", name, "--per", "cpu", "-e", WRITES, "sh", "-c", script)
        assert result[WRITES] == sum(result.split(WRITES, "cpu").values()) == 321
        assert result.record(WRITES)["cgroup"] == str(name)


@pytest.mark.timing
def test_a_cgroup_has_its_cpu_time_even_without_perf(cgroup):
    result = stat("-G", cgroup, "sh", "-c", f"echo $$ >{cgroup}/cgroup.procs; {KNOWN} spin 100",
                  before=(RESTRICTED, "eperm", STAT))
    assert result["task-clock"] == pytest.approx(0.1, abs=0.03)


@needs_tracepoints
@pytest.mark.parametrize("split", [[], ["--per", "thread"], ["--per", "cpu"]])
@pytest.mark.timing
def test_a_delay_skips_the_start(split):
    script = f"{KNOWN} writes 500; {KNOWN} pages 9000; sleep 1; {KNOWN} writes 77"
    result = stat("-D", "600", *split, "-e", f"{WRITES},proc::page-faults", "sh", "-c", script)
    assert result[WRITES] == 77
    assert result["proc::page-faults"] < 1000
    if split:
        assert sum(result.split(WRITES, split[1]).values()) == 77


def test_a_command_that_ends_during_the_delay_has_no_counts():
    assert "-D" in stat("-D", "20s", "true").reason("page-faults")


@pytest.mark.timing
def test_a_duration_ends_the_command():
    assert 0.2 <= stat("--duration", "0.2", "sleep", 60, exit_code=143)["elapsed"] < 10


@needs_tracepoints
def test_threads_are_split_under_a_small_limit_on_locked_memory():
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))}
    before = ("setpriv", "--bounding-set=-ipc_lock", STAT) if os.geteuid() == 0 else (STAT,)
    result = stat("--per", "thread", "-e", WRITES, KNOWN, "workers", 10, 2, before=before, **limit)
    assert sorted(result.split(WRITES, "thread").values()) == [7, 10, 20]


@pytest.mark.parametrize("script", ["sleep 60; true", "kill -STOP $$"])
def test_a_duration_also_ends_children_and_stopped_commands(script):
    # A child that stayed would keep the output's pipe open.
    assert "SIGTERM" in stat("--duration", "0.2", "sh", "-c", script, exit_code=143, timeout=20).notes


def test_nobody_waits_for_ctrl_c_when_nothing_can_be_counted():
    assert stat("-a", "-e", "dummy", before=(RESTRICTED, "eperm", STAT)).reason("dummy")


@needs_perf
@needs_two_cpus
def test_time_on_a_cpu_that_was_not_listed_is_not_taken_for_nothing(tmp_path):
    (tmp_path / "sys/devices/system/cpu").mkdir(parents=True)
    (tmp_path / "sys/devices/system/cpu/online").write_text(str(CPUS[0]))
    result = stat("--per", "cpu", "-e", "page-faults", "taskset", "-c", CPUS[1], KNOWN, "pages", 999,
                  env={"PM_SYSROOT": str(tmp_path)})
    assert result.record("page-faults")["status"] != "counted"


def test_strict_fails_if_nothing_can_be_split():
    process = run(RESTRICTED, "eperm", STAT, "--strict", "--per", "thread", "-e", "task-clock", "true")
    assert process.returncode == 125 and "split by thread" in process.stderr


@pytest.mark.timing
def test_a_process_that_hardly_ran_has_no_times_in_whole_ticks():
    with started("sh", "-c", "echo; read line; read line") as target:
        target.stdout.readline()
        wake = f"echo >/proc/{target.pid}/fd/0; sleep 0.2"
        result = stat("-p", target.pid, "-e", "proc::user-time,proc::cpu-time", "sh", "-c", wake)
    assert 0 < result["proc::cpu-time"] < 0.02 and "tick" in result.reason("proc::user-time")


def test_accounting_has_the_children_that_a_process_runs_meanwhile(tmp_path):
    os.mkfifo(tmp_path / "done")
    with started("sh", "-c", f"echo; read line; {KNOWN} pages 2000; echo >done; read line", cwd=tmp_path) as target:
        target.stdout.readline()
        wake = f"echo >/proc/{target.pid}/fd/0; read line <{tmp_path}/done"
        result = stat("-p", target.pid, "-e", "page-faults,proc::page-faults", "sh", "-c", wake,
                      before=(RESTRICTED, "eperm", STAT))
    assert 2000 < result["page-faults"] == result["proc::page-faults"] < 2300


@needs_two_cpus
def test_a_command_can_be_pinned_outside_the_affinity_of_pm_stat():
    result = stat("--pin", CPUS[-1], "grep", "Cpus_allowed_list", "/proc/self/status",
                  before=("taskset", "-c", str(CPUS[0]), STAT))
    assert result.stdout.split()[1] == str(CPUS[-1])


def test_the_peak_memory_of_a_process_whose_first_thread_has_ended():
    with started(KNOWN, "main-ends", 10240) as target:
        assert target.stdout.readline() == "ready\n"
        result = stat("-p", target.pid, "--duration", "100ms", "-e", "proc::max-rss")
    assert 40 << 20 <= result["proc::max-rss"] < 48 << 20
