"""pm-stat's -r, --warmup, --baseline and --fail-if."""
import json
import os
import pty
import re
import signal
import statistics

import pytest

from support import made_up_results as made_up
from support.stat import KNOWN, STAT, refusal, started, stat
from support.tools import BUILD, FIXTURES, run

MINIMAL = FIXTURES / "results" / "minimal.json"


def numbered(tmp_path, script):
    """A command in which $n is the number of its run."""
    return ["sh", "-c", f'echo >>"$0"; n=$(wc -l <"$0"); {script}', tmp_path / "runs"]


def test_the_mean_and_spread_are_those_of_the_runs(tmp_path):
    result = stat("-r", 5, "--warmup", 2, *numbered(tmp_path, f"{KNOWN} pages ${{n}}000"))
    assert (result.document["runs"], result.document["warmup"]) == (5, 2)
    faults = result.split("page-faults", "run")
    assert [count // 1000 for count in faults.values()] == [3, 4, 5, 6, 7]
    for name in ("elapsed", "page-faults"):
        runs = list(result.split(name, "run").values())
        mean = result.record(name)
        assert (mean["min"], mean["max"]) == (min(runs), max(runs))
        assert [mean["value"], mean["stddev"], mean["ci95"]] == pytest.approx(
            [statistics.mean(runs), statistics.stdev(runs),
             2.7764451 * statistics.stdev(runs) / 5**0.5])
    assert len(set(result.document["notes"])) == len(result.document["notes"])


def test_regions_and_their_threads_have_means():
    result = stat("-r", 3, "--per", "thread", BUILD / "tests" / "with_regions", "threads", 2)
    assert result.split("calls", "region") == {"work": 8}
    assert [(each["thread_name"], each["value"], each["stddev"])
            for each in result.records("calls", "region", "thread")] == [
        ("#2 worker0", 4, 0), ("#3 worker1", 4, 0)]
    assert len(result.records("calls", "run", "region", "thread")) == 6


def test_one_run_has_no_spread():
    record = stat("-r", " 1", "true").record("elapsed")
    assert (record["stddev"], record["ci95"], record["min"]) == (None, None, record["value"])


@pytest.mark.timing
def test_an_outlier_is_named(tmp_path):
    script = f"{KNOWN} pages $((n == 4 ? 9000 : 1000))"
    assert re.search("outliers: .*page-faults in run 4", stat(
        "-r", 6, *numbered(tmp_path, script)).notes)


def test_a_run_that_ends_otherwise_ends_the_series(tmp_path):
    result = stat("-r", 5, *numbered(tmp_path, "exit $((n == 3 ? 7 : 0))"), exit_code=7)
    assert list(result.split("elapsed", "run")) == [1, 2]
    assert "Run 3 exited with 7" in result.notes and result.document["exit_code"] == 7
    assert stat("-r", 3, "false", exit_code=1).record("elapsed")["runs"] == 3
    assert run(STAT, "-r", "3", "no-such-program").returncode == 127


@pytest.mark.parametrize("wait", [
    "echo waiting; exec sleep 50", "trap 'exit 0' INT; echo waiting; while :; do sleep 0.01; done"])
def test_ctrl_c_leaves_the_complete_runs(tmp_path, wait):
    command = numbered(tmp_path, "[ $n = 3 ] || exit 0; " + wait)
    with started(STAT, "--json", "-r", 9, *command) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        document = json.loads(process.communicate(timeout=30)[1])
    assert (process.returncode, document["runs"]) == (130, 2)


def test_every_run_reads_the_same_file(tmp_path):
    (tmp_path / "input").write_text("skipped\nread\n")
    with open(tmp_path / "input", "rb", buffering=0) as file:
        file.seek(8)
        assert stat("-r", 2, "--warmup", 1, "cat", stdin=file).stdout == "read\n" * 3
    assert "pipe" in stat("-r", 2, "cat", input="once").notes


def test_progress_is_shown_on_a_terminal_only():
    screen, terminal = pty.openpty()
    run(STAT, "-r", "3", "-o", "/dev/null", "true", stderr=terminal, env={"TERM": "xterm"})
    assert re.search(rb"run 3/3 \[#+\.+\]", os.read(screen, 4096))
    os.close(screen)
    os.close(terminal)
    assert run(STAT, "-r", "3", "-o", "/dev/null", "true").stderr == ""


@pytest.mark.parametrize("conditions, command, exit_code", [
    (["{page-faults} > 1000"], [KNOWN, "pages", 2000], 123),
    (["{Page-Faults} > 1000", "TIME < 0"], ["true"], 0),
    (["elapsed < 0", "{max-rss} > 0"], ["-r", 2, KNOWN, "pages", 40000], 123),
    (["time > 0"], ["sh", "-c", "exit 9"], 9),
    (["OS.minor_faults > 0 && twice > 0"], ["-g", "OS", "--metric", "twice=2*time", "true"], 123),
    (["time / 0 > 1"], ["true"], 125),
    (["time < 0 && gone > 1", "time > 0"], ["--metric", 'gone=unavailable("no")', "true"], 125),
    (["{page-faults} == 105611"], ["--from", MINIMAL], 123),
    (["{branch-misses} < 1"], ["--from", MINIMAL], 0),
    (["flops.dp < 1"], ["--from", MINIMAL], 125)])
def test_the_exit_code_of_conditions(conditions, command, exit_code):
    flags = [word for condition in conditions for word in ("--fail-if", condition)]
    result = stat(*flags, *command, exit_code=exit_code)
    assert [each["condition"] for each in result.document["conditions"]] == conditions


def test_what_a_condition_names_is_counted():
    def names(*arguments):
        document = json.loads(run(STAT, "--json", "-o", "-", *arguments, "true").stdout)
        return [record["name"] for record in document["values"]]

    assert sorted(names("-e", "cs", "--fail-if", "ipc < 1 || {minor-faults} < 1")) == [
        "cs", "cycles", "elapsed", "instructions", "ipc", "minor-faults"]
    assert sorted(names("--fail-if", "ipc < {minor-faults}")) == sorted(names() + ["minor-faults"])
    assert names("--metric", "cpi=1/IPC") == ["elapsed", "instructions", "cycles", "ipc", "cpi"]


def test_a_baseline_gives_changes_and_conditions(tmp_path):
    old = tmp_path / "old.json"
    run(STAT, "--json", "-o", old, KNOWN, "pages", "4000")
    before = stat("--from", old)["page-faults"]
    gate = ["--baseline", old, "--fail-if", "{page-faults} > 1.2 * baseline(page-faults)"]
    assert "baseline" not in stat(*gate, KNOWN, "pages", 4000).notes
    result = stat(*gate, KNOWN, "pages", 6000, exit_code=123)
    record = result.record("page-faults")
    assert record["baseline"] == before
    assert record["change"] == pytest.approx(record["value"] / before - 1)
    assert "another command" in result.notes
    table = run(STAT, *gate, KNOWN, "pages", "6000").stderr
    assert re.search(r"page-faults +6,\d+ +4,\d+ +\+4\d\.\d\d %", table) and "FAIL" in table


@pytest.mark.parametrize("arguments, words", [
    (["-r", "0"], "1 to"), (["-r", "many"], "1 to"), (["--warmup=-1"], "0 to"),
    (["-r", "2", "-I", "10"], "intervals"), (["--fail-if", "ipc <"], "column"),
    (["--fail-if", "instrutions > 1"], "did you mean instructions"),
    (["--fail-if", "page-faults > 1"], "{page-faults}"),
    (["--fail-if", "baseline(cs) > 1"], "--baseline"), (["--metric", "x=baseline(cs)"], "--fail-if"),
    (["--baseline", MINIMAL, "--fail-if", "baseline(cs) > 1"], "no 'cs'"),
    (["--baseline", MINIMAL, "--fail-if", "baseline({flops.dp}) > 1"], "no such event"),
    (["--baseline", "no/such.json"], "no/such.json")])
def test_misuse_is_refused_before_the_run(arguments, words):
    assert words in refusal(*arguments, "echo", "ran")


def test_a_saved_run_that_failed_does_not_pass_a_gate(tmp_path):
    saved = tmp_path / "failed.json"
    run(STAT, "--json", "-o", saved, "sh", "-c", "exit 7")
    assert run(STAT, "--from", saved).returncode == 0
    assert run(STAT, "--from", saved, "--fail-if", "time > 100").returncode == 7


def test_a_baseline_with_another_formula_is_noted(tmp_path):
    run(STAT, "--json", "-o", tmp_path / "old.json", "--metric", "m=1000 * time", "true")
    assert "another formula for m" in stat("--baseline", tmp_path / "old.json", "--metric", "m=time", "true").notes


def test_regions_show_their_change(tmp_path):
    for name, calls in ("old.json", 200), ("new.json", 250):
        (tmp_path / name).write_text(json.dumps(made_up.result([
            made_up.record("elapsed", 1), made_up.record("cycles", 2 * calls, "region", region="solve")])))
    for form in "table", "html":
        process = run(STAT, "--from", "new.json", "--baseline", "old.json", "--format", form, cwd=tmp_path)
        assert re.search(r"solve.*500.*\+25\.00 %", process.stderr)
