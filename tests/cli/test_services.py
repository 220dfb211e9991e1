"""pm-stat on processes that already run: lists, trees, cgroups, and a real nginx."""
import contextlib
import json
import os
import shutil
import signal
import socket
import threading
import time
from pathlib import Path

import pytest

from support.stat import (KNOWN, RESTRICTED, STAT, WAITS, Result, entering, needs_perf, needs_strace, refusal, started,
                          stat, wait_until)
from support.tools import SANITIZED, run

CPU = "proc::cpu-time"
NGINX = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
with_and_without_perf = pytest.mark.parametrize("before", [(STAT,), (RESTRICTED, "eperm", STAT)])
pytestmark = pytest.mark.timing
needs_plain_workload = pytest.mark.skipif(SANITIZED, reason="a sanitizer makes calls of its own, and cannot be traced")


def seconds(value):
    return pytest.approx(value, rel=0.1, abs=0.025)


class Server:
    """`with_waits serve`, possibly under a shell that waits for it."""

    def __init__(self, process):
        self.process, self.pid = process, process.pid
        assert process.stdout.readline() == "ready\n"

    def order(self, *words):
        for word in words:
            print(word, file=self.process.stdin, flush=True)
            assert self.process.stdout.readline() == "ready\n"


@contextlib.contextmanager
def server(time_s=0.2, count=1, before=()):
    with started(*before, WAITS, "serve", time_s, count) as process:
        yield Server(process)


def watch(work, *arguments, before=(STAT,)):
    """The result of pm-stat while `work` runs. Its command says when it counts, and ends with its input."""
    with started(*before, "--json", "-o", "-", *arguments, "sh", "-c", "echo >&2; cat") as tool:
        assert tool.stderr.readline() == "\n"
        work()
        output, errors = tool.communicate()
    assert tool.returncode == 0, errors
    return Result(json.loads(output))


@needs_plain_workload
@with_and_without_perf
def test_a_list_counts_each_process_once(before):
    with server(0.1) as first, server(0.3) as second:
        first.order("compute")
        result = watch(lambda: (first.order("compute"), second.order("compute")),
                       "-p", f"{first.pid}, {second.pid}", "-p", first.pid, "-e", f"task-clock,{CPU}", before=before)
    assert (result["task-clock"], result[CPU]) == (seconds(0.4), seconds(0.4))
    assert result.document["target"] == {"kind": "process", "pids": [first.pid, second.pid]}


@needs_plain_workload
@with_and_without_perf
def test_only_a_tree_has_the_children_that_already_run(before):
    with server(before=("sh", "-c", '"$@"; :', "sh")) as shell:
        alone, tree = (watch(lambda: shell.order("compute"), "-p", shell.pid, *flag, "-e", f"task-clock,{CPU}",
                             before=before) for flag in ((), ("--tree",)))
    assert (alone["task-clock"], alone[CPU]) == (0, 0) and "--tree adds them" in alone.notes
    assert (tree["task-clock"], tree[CPU]) == (seconds(0.2), seconds(0.2))


def test_a_tree_may_have_more_processes_than_pm_stat_may_open_files():
    with started("sh", "-c", "exec 3<&0; for i in $(seq 70); do cat <&3 & done; echo ready; wait") as shell:
        shell.stdout.readline()
        result = stat("-p", shell.pid, "--tree", "--per", "process", "-e", "proc::max-rss", "--duration", "0.1",
                      before=("prlimit", "--nofile=64", STAT))
    assert [record["status"] for record in result.records("proc::max-rss", "pid")] == ["counted"] * 71


@needs_perf
@needs_strace
def test_a_tree_whose_children_cannot_be_listed_gives_no_number():
    with started("sh", "-c", "sleep 2 >&- 2>&- & echo; wait") as shell:
        shell.stdout.readline()
        no_list = ("strace", "-o", "/dev/null", "-P", f"/proc/{shell.pid}/task/{shell.pid}/children",
                   "-e", "inject=openat:error=ENOENT", STAT)
        tree = ("-p", str(shell.pid), "--tree", "--duration", "0.1")
        accounts = stat(*tree, "-e", CPU, before=no_list)
        counters = run(*no_list, *tree, "-e", "page-faults")
    assert accounts.record(CPU)["status"] == "unavailable"
    assert counters.returncode == 125 and "cannot list the children" in counters.stderr


@needs_perf
def test_counters_that_fill_the_table_of_open_files_leave_room_to_poll():
    counters = ",".join(f"software/config=2,name=faults{number}/u" for number in range(80))
    result = stat("-e", f"{counters},proc::rss", "sh", "-c", "for i in $(seq 20); do sleep 0.5 & done; wait",
                  before=("prlimit", "--nofile=64", STAT))
    assert result["faults0"] > 0 and "open files" in result.record("faults79")["reason"]
    assert result["proc::rss"] > 20 * (300 << 10)


def test_pm_stat_is_no_part_of_the_tree_of_its_own_shell():
    result = stat("--tree", "--per", "process", "-e", CPU, "--duration", "0.1",
                  before=("sh", "-c", '"$@" -p $$; :', "sh", STAT))
    assert [record["command"][:5] for record in result.records(CPU, "pid")] == ["sh -c"]


@needs_plain_workload
def test_an_earlier_child_that_ends_does_not_bring_its_past_along():
    with server(before=("sh", "-c", '"$@"; echo gone; exec sleep 60', "sh")) as shell:
        shell.order("compute")
        result = watch(lambda: (shell.process.stdin.close(), shell.process.stdout.readline()),
                       "-p", shell.pid, "-e", CPU)
    assert result[CPU] < 0.05


@needs_plain_workload
@pytest.mark.parametrize("order", ["child", "children", "threads"])
def test_workers_that_start_and_end_meanwhile_are_counted_once(order):
    with server(0.3, 60) as service:
        service.order(order)
        result = watch(lambda: service.order(order, order), "-p", service.pid, "--tree", "--per", "process", "-e", CPU)
    assert 0.58 < result[CPU] < 0.8
    assert sum(record["value"] for record in result.records(CPU, "pid")) == pytest.approx(result[CPU])


@needs_plain_workload
@pytest.mark.parametrize("flags", [(), ("--per", "thread"), ("-I", 50)])
@pytest.mark.parametrize("time_s, status", [(0.004, "unavailable"), (0.1, "estimated")])
def test_childrens_time_in_ticks_is_not_shown_as_exact(flags, time_s, status):
    with server(time_s, round(time_s / 0.004)) as service:
        result = watch(lambda: service.order("children"), "-p", service.pid, "-e", CPU, *flags)
    assert result.record(CPU)["status"] == status
    assert result[CPU] == seconds(time_s) if status == "estimated" else "in ticks" in result.reason(CPU)


@needs_plain_workload
def test_ticks_mark_the_intervals_in_which_children_ended():
    with server(0.1, 25) as service:
        result = watch(lambda: (service.order("children"), time.sleep(0.3)), "-p", service.pid, "-e", CPU, "-I", 100)
    first, *_, last = result.records(CPU, "time_s")
    assert (first["status"], last["status"], last["value"]) == ("estimated", "counted", 0)


@needs_plain_workload
def test_the_error_of_ticks_grows_with_the_parents():
    with contextlib.ExitStack() as stack:
        services = [stack.enter_context(server(0.013)) for _ in range(8)]
        result = watch(lambda: [each.order("child") for each in services],
                       "-p", ",".join(str(each.pid) for each in services), "-e", CPU)
    assert "in ticks" in result.reason(CPU)


@needs_plain_workload
@needs_strace
def test_a_child_that_comes_and_goes_during_a_look_at_its_parent_is_in_the_next_interval():
    with server(0.05) as service:
        slow_looks = ("strace", "-o", "/dev/null", "-P", f"/proc/{service.pid}/stat",
                      "-e", "inject=pread64:delay_exit=300ms")
        result = watch(lambda: (service.order("nap"), time.sleep(0.1), service.order("child"), time.sleep(1.2)),
                       "-p", service.pid, "-e", CPU, "-I", 100, before=(*slow_looks, STAT))
    assert result[CPU] == seconds(0.05) and result.records(CPU, "time_s")[-1]["value"] == 0


@needs_plain_workload
def test_short_children_that_nobody_waits_for_give_no_number_and_no_verdict():
    with server(0.5, 100) as service:
        result = watch(lambda: service.order("unwaited"), "-p", service.pid)
    assert "nobody waited" in result.reason("proc::user-time") and "verdict" not in result.document


@needs_plain_workload
def test_a_process_gives_its_waits_and_its_memory_over_time():
    with server(count=50) as service:
        service.order("nap")
        result = watch(lambda: (time.sleep(0.15), service.order("nap", "grow"), time.sleep(0.15)),
                       "-p", service.pid, "-g", "SCHED,WAIT", "-e", "proc::rss", "-I", 50)
    assert 50 <= result["waits"] <= 56 and result["preemptions"] >= 0
    assert result["thread_time"] == pytest.approx(result["elapsed"], abs=0.03)
    levels = list(result.split("proc::rss", "time_s").values())
    assert levels[-1] - levels[0] == pytest.approx(64 << 20, rel=0.05)
    assert result["proc::rss"] == max(levels)


def test_a_tree_gives_the_io_of_children_that_come_and_go(tmp_path):
    def write(name):
        return f"dd if=/dev/zero of={tmp_path}/{name} bs=1M count=4 status=none"
    if stat("-e", "proc::write-bytes", "sh", "-c", write("a"))["proc::write-bytes"] < 4 << 20:
        pytest.skip("the temporary folder is not directly on storage")
    with started("sh", "-c", f"read _; {write('b')}; {write('c')}; echo; read _") as shell:
        result = watch(lambda: (print(file=shell.stdin, flush=True), shell.stdout.readline()),
                       "-p", shell.pid, "--tree", "-e", "proc::write-bytes")
    assert result["proc::write-bytes"] == pytest.approx(8 << 20, rel=0.1)


@needs_plain_workload
@pytest.mark.parametrize("split, field", [("process", "pid"), ("thread", "thread")])
def test_a_cgroup_splits_by_task(cgroup, split, field):
    with server(0.1) as first, server(0.3) as second:
        second.order("compute")

        def work():
            (cgroup / "cgroup.procs").write_text(str(second.pid))
            time.sleep(0.2)
            first.order("compute", "grow")
            second.order("compute")
        (cgroup / "cgroup.procs").write_text(str(first.pid))
        result = watch(work, "-G", cgroup, "--per", split)
    times = result.split("task-clock", field)
    assert times[second.pid] == seconds(0.3) and 0.1 <= times[first.pid] < result["task-clock"] - 0.29
    assert result["proc::rss"] > 64 << 20 and result["proc::write-bytes"] == 0


@contextlib.contextmanager
def waiting_in(folder, *command):
    """A command in the cgroup, and the call that has it work. It prints a line before and after, and waits for one."""
    with started(*command) as process:
        process.stdout.readline()
        (folder / "cgroup.procs").write_text(str(process.pid))

        def work():
            print(file=process.stdin, flush=True)
            process.stdout.readline()
        yield process, work


def test_a_cgroups_brief_child_is_counted_or_said_to_be_missed(cgroup):
    with waiting_in(cgroup, "sh", "-c", f"echo; read go; {KNOWN} pages 2000; echo; read end") as (_, work):
        total = watch(work, "-G", cgroup, "--per", "process", "-e", "proc::page-faults").record("proc::page-faults")
    assert total["status"] != "counted" or total["value"] >= 2000


def skip_with_controllers(folder):
    if (folder / "memory.stat").exists() or (folder / "io.stat").exists():
        pytest.skip("cannot make a cgroup without the memory and io controllers")


@pytest.mark.parametrize("kind", ["cgroup", "cpuacct_cgroup"])
def test_a_cgroup_without_controllers_has_the_io_and_faults_of_brief_children(kind, request, tmp_path):
    folder = request.getfixturevalue(kind)
    skip_with_controllers(folder)
    script = (f"echo; read go; for i in 1 2 3 4 5; do {KNOWN} pages 2000; "
              f"dd if=/dev/zero of={tmp_path}/$i bs=1M count=4 status=none; done; echo; read end")
    with waiting_in(folder, "sh", "-c", script) as (shell, work):
        results = []
        events = ("-e", "proc::page-faults,proc::write-bytes")
        of_cgroup = watch(lambda: results.append(watch(work, "-p", shell.pid, *events)), "-G", folder, *events)
    assert of_cgroup["proc::page-faults"] == results[0]["proc::page-faults"] > 10_000
    assert of_cgroup["proc::write-bytes"] == results[0]["proc::write-bytes"]
    assert of_cgroup.record("proc::write-bytes")["status"] == "counted"


@needs_plain_workload
@pytest.mark.parametrize("flags", [(), ("--per", "process"), ("-I", 20), ("--per", "thread", "-I", 20)])
def test_a_version_1_cgroup_has_the_cpu_time_of_brief_visitors(cpuacct_cgroup, flags):
    def work():
        for program in ("compute", "kernel") * 10:
            assert run(*entering(cpuacct_cgroup), WAITS, program, "0.003").returncode == 0
    work()
    before_ns = int((cpuacct_cgroup / "cpuacct.usage").read_text())
    result = watch(work, "-G", cpuacct_cgroup, "-e", f"{CPU},user-time,system-time", *flags)
    used_s = (int((cpuacct_cgroup / "cpuacct.usage").read_text()) - before_ns) / 1e9
    assert used_s > 0.06 and result.record(CPU)["status"] == "counted"
    assert result[CPU] == pytest.approx(used_s, abs=0.001)
    assert result["user-time"] + result["system-time"] == pytest.approx(result[CPU])


def test_a_reset_of_a_cgroups_cpu_time_gives_no_number(cpuacct_cgroup):
    run(*entering(cpuacct_cgroup), WAITS, "compute", "0.05")
    result = watch(lambda: (cpuacct_cgroup / "cpuacct.usage").write_text("0"), "-G", cpuacct_cgroup, "-e", CPU)
    assert "reset" in result.reason(CPU)


@needs_plain_workload
def test_a_cpuacct_cgroup_of_the_same_name_gives_no_cpu_time(cpuacct_cgroup, limited_cgroup):
    namesake = cpuacct_cgroup.with_name(limited_cgroup.folder.name)
    if namesake.exists():
        pytest.skip("cannot make a cgroup")
    namesake.mkdir()
    try:
        assert stat("-G", limited_cgroup.folder, "-e", CPU, *limited_cgroup.enter, WAITS, "compute", 0.2)[CPU] > 0.15
    finally:
        namesake.rmdir()


@needs_plain_workload
@pytest.mark.parametrize("flags", [(), ("-I", 20)])
def test_the_faults_of_a_cgroups_brief_visitors_are_not_a_counted_zero(cgroup, flags):
    def work():
        for _ in range(30):
            assert run(*entering(cgroup), WAITS, "faults", "0.003").returncode == 0
    skip_with_controllers(cgroup)
    result = watch(work, "-G", cgroup, "-e", "proc::page-faults", *flags)
    assert result.record("proc::page-faults")["status"] != "counted"


@needs_plain_workload
def test_a_cgroups_child_that_is_waited_for_late_is_read_to_its_end(cgroup):
    script = (f"$| = 1; print qq(\\n); <STDIN>; fork or exec qw({WAITS} compute 0.3); "
              "select undef, undef, undef, 1; wait; select undef, undef, undef, 0.2; print qq(\\n); <STDIN>")
    with waiting_in(cgroup, "perl", "-e", script) as (_, work):
        result = watch(work, "-G", cgroup, "--per", "process", "-e", f"{CPU},proc::page-faults")
    (child,) = [record for record in result.records(CPU, "pid") if record.get("command", "").startswith(WAITS)]
    assert (child["status"], child["value"]) == ("counted", seconds(0.3))
    assert result["proc::page-faults"] == sum(result.split("proc::page-faults", "pid").values())


def test_pm_stat_is_no_part_of_the_tree_that_it_runs_in():
    result = stat("-p", os.getpid(), "--tree", "--per", "process", "-e", CPU, "sleep", "0.1")
    assert not [command for command in result.split(CPU, "pid", "command") if "sleep 0.1" in command]


@pytest.mark.parametrize("arguments, words", [
    (("--tree", "true"), "name them with -p"), (("-p", "1,x"), "-p cannot be 'x'"), (("-p", ","), "-p cannot be ','"),
    (("-p", "1,4194305"), "no process 4194305"), (("-a", "--per", "process", "true"), "which CPUs do not give")])
def test_a_wrong_target_is_refused(arguments, words):
    assert words in refusal(*arguments)


def children_of(pid):
    return set(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def kernels_cpu_time(pid):
    """Of the process, its live children, and those that it has waited for."""
    reaped = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]))
    live = sum(int(Path(f"/proc/{each}/schedstat").read_text().split()[0]) for each in {pid, *children_of(pid)})
    return reaped / os.sysconf("SC_CLK_TCK") + live / 1e9


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
@with_and_without_perf
def test_nginx_under_load_across_a_reload(tmp_path, before):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    folders = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        f"{'user root root;' * (os.geteuid() == 0)} daemon off; worker_processes 3; pid {tmp_path}/pid;"
        f"error_log stderr; events {{}} http {{ access_log off;"
        f"{folders} server {{ listen 127.0.0.1:{address[1]} reuseport; return 200 ok; }} }}")
    answers, done = [], threading.Event()

    def load():
        while not done.is_set():
            with contextlib.suppress(OSError), socket.create_connection(address) as client:
                client.sendall(b"GET / HTTP/1.0\r\n\r\n")
                answers.append(client.recv(4096))

    with started(NGINX, "-p", tmp_path, "-e", "stderr", "-c", tmp_path / "nginx.conf") as master:
        try:
            wait_until(lambda: len(children_of(master.pid)) == 3)
            old = children_of(master.pid)

            def work():
                client = threading.Thread(target=load)
                client.start()
                try:
                    wait_until(lambda: len(answers) > 3000)
                    master.send_signal(signal.SIGHUP)
                    wait_until(lambda: not children_of(master.pid) & old)
                    served = len(answers)
                    wait_until(lambda: len(answers) > served + 3000)
                finally:
                    done.set()
                    client.join()
            earlier = kernels_cpu_time(master.pid)
            result = watch(work, "-p", master.pid, "--tree", "--per", "process", "-g", "WAIT",
                           "-e", "task-clock,proc::voluntary-switches,proc::rss", before=before)
            truth, new = kernels_cpu_time(master.pid) - earlier, children_of(master.pid)
        finally:
            master.terminate()
            master.wait()
    rows = [record for record in result.records("task-clock", "pid") if record["pid"]]
    assert sorted(row["pid"] for row in rows) == sorted({master.pid} | old | new)
    assert all((row["ppid"], row["command"][:13]) == (master.pid, "nginx: worker")
               for row in rows if row["pid"] != master.pid)
    assert all((row["started_s"] > 0) == (row["pid"] in new) for row in rows)
    assert result["task-clock"] == seconds(truth)
    assert result["proc::voluntary-switches"] > 1000 and result["blocked"] > 0.5
