"""pm-stat is invisible to its command."""
import json
import os
import pty
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.stat import KNOWN, STAT, Result, needs_perf, refusal, started, stat
from support.tools import run


@pytest.mark.parametrize("separator", [[], ["--"]])
def test_arguments_arrive_unchanged(separator):
    words = ["", "a b", "-e", "--", "--help", "++", "[a,b]", "-o", "é"]
    result = stat(*separator, "printf", "<%s>", *words)
    assert result.stdout == "".join(f"<{word}>" for word in words)
    assert result.document["command"] == ["printf", "<%s>", *words]


@pytest.mark.parametrize("script, code", [("exit 43", 43), ("kill -SEGV $$", 139)])
def test_the_exit_status_is_the_commands_and_counts_are_still_reported(script, code):
    result = stat("sh", "-c", "ulimit -c 0;" + script, exit_code=code)
    assert result.document["exit_code"] == code
    assert result["page-faults"] > 0


@pytest.mark.parametrize("split", [[], ["--per", "thread"], ["-I", "10"]])
@pytest.mark.parametrize("name, code, cause", [
    ("no-such-command", 127, "not found"), ("", 127, "not found"), ("./plain", 126, "denied"),
    ("/tmp", 126, "denied"), ("./dos", 127, "line endings"), ("ls -l", 127, "its own word")])
def test_a_command_that_cannot_run_gives_its_cause_and_no_table(tmp_path, split, name, code, cause):
    (tmp_path / "plain").write_text("true")
    (tmp_path / "dos").write_text("#!/bin/sh\r\ntrue\r\n")
    (tmp_path / "dos").chmod(0o755)
    process = run(STAT, *split, name, cwd=tmp_path)
    assert process.returncode == code
    assert f"'{name}'" in process.stderr and cause in process.stderr
    assert "elapsed" not in process.stderr


def test_path_is_searched_as_a_shell_does(tmp_path):
    for folder, mode in (("first", 0o644), ("second", 0o755)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "job").write_text(f'echo {folder} "$1"')
        (tmp_path / folder / "job").chmod(mode)
    path = f"/nowhere:{tmp_path}/first:{tmp_path}/second"
    assert stat("job", "x", env={"PATH": path}).stdout == "second x\n"


@pytest.mark.parametrize("options", [[], ["--per", "thread"], ["-C", "0"], ["--per", "core"]])
@pytest.mark.parametrize("probe", [
    ["grep", "-E", "^(Sig(Blk|Ign|Cgt)|Cpus_allowed|Umask|NoNewPrivs)", "/proc/self/status"],
    ["cat", "/proc/self/limits"], ["ls", "/proc/self/fd"], ["env"]])
def test_the_command_starts_in_the_state_it_would_have_alone(options, probe):
    def unusual_state():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 1000))
        os.dup2(1, 7)
        os.close(0)

    how = {"preexec_fn": unusual_state, "close_fds": False}
    seen = re.sub(r"PM_SHARED_MEMORY=.*\n", "", stat(*options, *probe, **how).stdout)
    assert seen == run(*probe, **how).stdout


def test_standard_input_reaches_the_command():
    assert stat("cat", input="text").stdout == "text"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("sends", [
    [os.kill], [os.killpg], pytest.param([os.kill, os.killpg], marks=pytest.mark.timing)])
def test_a_signal_reaches_the_command_once(tmp_path, number, sends):
    report = tmp_path / "r.json"
    with started(STAT, "--json", "-o", report, KNOWN, "signals", start_new_session=True) as process:
        assert process.stdout.readline() == "ready\n"
        for send in sends:
            send(process.pid, number)
        assert process.communicate(timeout=20)[0] == "1\n"
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    assert Result(json.loads(report.read_text()))["elapsed"] > 0


def test_ctrl_c_reaches_the_command_once():
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(STAT, [STAT, "-o", "/dev/null", KNOWN, "signals"])
    with open(terminal, "r+b", buffering=0) as screen:
        assert screen.readline() == b"ready\r\n"
        screen.write(b"\x03")
        assert screen.readline() == b"^C1\r\n"
        assert os.waitpid(pid, 0)[1] == 0


def test_a_terminated_command_still_has_its_report():
    with started(STAT, "--json", "sh", "-c", "echo $$; exec sleep 60") as process:
        command = int(process.stdout.readline())
        process.terminate()
        assert json.loads(process.communicate(timeout=20)[1])["exit_code"] == 143
    assert process.returncode == 143
    assert not Path(f"/proc/{command}").exists()


def limited(soft, hard):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))}


@needs_perf
def test_the_file_limit_is_raised_for_pm_stat_only():
    result = stat("-e", ",".join(["dummy"] * 40), "sh", "-c", "ulimit -Sn", **limited(20, 200))
    assert result.stdout == "20\n"
    assert [record["status"] for record in result.records("dummy")] == ["counted"] * 40


@needs_perf
def test_a_hard_file_limit_is_named():
    result = stat("-e", ",".join(["dummy"] * 40 + ["max-rss"]), "true", **limited(20, 20))
    records = result.records("dummy")
    assert records[0]["status"] == "counted"
    assert "hard limit of 20" in records[-1]["reason"] and "ulimit -Hn" in records[-1]["reason"]


def test_an_unwritable_report_is_refused_before_the_command_runs(tmp_path):
    assert "/no/such/folder/r" in refusal("-o", "/no/such/folder/r", "touch", tmp_path / "ran")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("options", [[], ["-I", "10"]])
def test_a_full_disk_fails_but_lets_the_command_finish(tmp_path, options):
    script = f"sleep 0.1; touch {tmp_path}/ran"
    assert "No space left" in refusal(*options, "-o", "/dev/full", "sh", "-c", script)
    assert (tmp_path / "ran").exists()


def test_a_closed_pipe_ends_a_timeline_that_has_no_command():
    with started(STAT, "-p", os.getpid(), "-I", "10", "--csv", "-o", "-") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(timeout=20) == 125


def test_a_failed_start_leaves_files_as_they_were(tmp_path):
    (tmp_path / "old").write_text("precious" * 10000)
    for name in ("old", "new"):
        refusal("-o", tmp_path / name, "-e", "cylces", "true")
        assert run(STAT, "-o", tmp_path / name, "no-such-command").returncode == 127
    assert [path.name for path in tmp_path.iterdir()] == ["old"]
    assert (tmp_path / "old").read_text() == "precious" * 10000
    run(STAT, "--json", "-o", tmp_path / "old", "true")
    assert json.loads((tmp_path / "old").read_text())["exit_code"] == 0


def test_a_report_to_dev_stdout_keeps_what_the_command_wrote(tmp_path):
    with open(tmp_path / "log", "w") as log:
        run(STAT, "-o", "/dev/stdout", "echo", "first", stdout=log)
    text = (tmp_path / "log").read_text()
    assert text.startswith("first\n") and "elapsed" in text


def test_pm_stat_does_not_wait_for_what_the_command_leaves_running():
    result = stat("sh", "-c", "sleep 60 >/dev/null 2>&1 & echo $!")
    os.kill(int(result.stdout), signal.SIGKILL)
    assert "left processes running" in result.notes


def test_children_from_before_the_command_are_not_counted():
    process = run("sh", "-c", f"{KNOWN} pages 20000 & exec {STAT} --json -e proc::page-faults sleep 0.5")
    assert Result(json.loads(process.stderr))["proc::page-faults"] < 2000


def test_killing_pm_stat_leaves_only_the_command():
    with started(STAT, "sh", "-c", "sleep 0.1; echo $$; exec sleep 60", start_new_session=True,
                 stderr=subprocess.DEVNULL) as process:
        command = int(process.stdout.readline())
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        process.kill()
        (witness,) = set(map(int, children)) - {command}
        os.kill(command, signal.SIGKILL)
    status = Path(f"/proc/{witness}/stat")
    for _ in range(500):
        try:
            if ") Z" in status.read_text():
                return
        except OSError:
            return
        time.sleep(0.01)
    pytest.fail("pm-stat's second process stayed")


@needs_perf
def test_ctrl_z_and_fg_work_on_a_traced_command_that_handles_them():
    script = "trap 'trap - TSTP; kill -TSTP $$' TSTP; echo ready; read line; read line; exit 5"
    with started(STAT, "--per", "thread", "-I", "1s", "sh", "-c", script,
                 preexec_fn=os.setpgrp) as process:
        assert process.stdout.readline() == "ready\n"
        os.killpg(process.pid, signal.SIGTSTP)
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        os.killpg(process.pid, signal.SIGCONT)
        process.communicate("", timeout=20)
        assert process.returncode == 5


@pytest.mark.parametrize("arguments, advice", [
    (["-x,"], "--csv"), (["-x", ","], "--csv"), (["--per-core", "-a"], "--per core"), (["-ddd"], "-g L1"),
    (["--timeout=100"], "--duration"), (["-m", "-g", "OS"], "by itself"), (["-g", "L2CACHE"], "did you mean L2?"),
    (["-g", "mem_dp2"], "did you mean MEM_DP?"), (["-g", "INSTR_RETIRED_ANY:FIXC0,L1D_REPLACEMENT:PMC0"], "after -e"),
    (["-i"], "--per thread"), (["--append"], "2>>"), (["--pre", "sync"], "script"), (["--control=fd:3"], "regions"),
    (["--per-cache"], "-C C0"), (["--no-scale"], "--exact"), (["-v"], "pm-list encode"),
])
def test_the_flags_and_groups_of_other_tools_get_advice(arguments, advice):
    process = run(STAT, *arguments, "echo", "ran")
    assert (process.returncode, process.stdout) == (125, "") and advice in process.stderr


def test_perfs_name_for_the_elapsed_time_takes_a_modifier():
    result = stat("-e", "duration_time:u", "true")
    assert result["duration_time:u"] == result["elapsed"] > 0
