"""-o replaces a file in one step, as the file that its users knew."""
import contextlib
import fcntl
import json
import os
import resource
import signal
import stat as modes

import pytest

from support.stat import STAT, needs_root, needs_strace, started, stat
from support.tools import run

WHOLE = ["table", "csv", "json", "jsonl", "html", "prometheus"]


def save(path, *arguments, before=(STAT,), **options):
    process = run(*before, "--json", "-o", path, *arguments, "true", **options)
    assert process.returncode == 0, process.stderr


def is_result(path):
    return json.loads(path.read_text())["exit_code"] == 0


def small_files(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize("form", WHOLE)
def test_a_report_that_does_not_fit_leaves_the_old_one(tmp_path, form):
    (tmp_path / "old").write_text("precious")
    for name in ("old", "new"):
        process = run(STAT, "--format", form, "-r", "2", "-o", tmp_path / name, "true", **small_files(300))
        assert process.returncode in (125, -signal.SIGXFSZ)
    assert os.listdir(tmp_path) == ["old"] and (tmp_path / "old").read_text() == "precious"


def test_a_timeline_that_does_not_fit_ends_with_a_whole_interval(tmp_path):
    path = tmp_path / "timeline"
    process = run(STAT, "--format", "jsonl", "-I", "1", "-e", "proc::page-faults", "-p", str(os.getpid()), "-o", path,
                  **small_files(5000))
    assert process.returncode == 125 and "File too large" in process.stderr
    assert [json.loads(line) for line in path.read_text().splitlines()][-1]["name"] == "proc::page-faults"


def test_a_killed_pm_stat_leaves_no_file(tmp_path):
    with started(STAT, "-o", tmp_path / "r", "sh", "-c", "echo ready; read line") as process:
        assert process.stdout.readline() == "ready\n"
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("form", ["json", "prometheus"])
def test_links_stay_links_and_permissions_stay(tmp_path, form):
    (tmp_path / "real").mkdir()
    (tmp_path / "real" / "old").write_text("old")
    (tmp_path / "real" / "old").chmod(0o640)
    for name in ("old", "new"):
        (tmp_path / name).symlink_to(f"real/{name}")
        assert run(STAT, "--format", form, "-o", tmp_path / name, "true").returncode == 0
        assert (tmp_path / name).is_symlink() and "elapsed" in (tmp_path / "real" / name).read_text()
    assert modes.S_IMODE((tmp_path / "old").stat().st_mode) == 0o640
    assert sorted(os.listdir(tmp_path / "real")) == ["new", "old"]


def test_a_new_file_follows_the_umask_and_may_have_the_longest_name(tmp_path):
    save("n" * 255, cwd=tmp_path, umask=0o027)
    assert modes.S_IMODE((tmp_path / ("n" * 255)).stat().st_mode) == 0o640


@pytest.mark.parametrize("name", ["", ".", "missing/", "loop", "n" * 256, "/dev/fd/99"])
def test_what_cannot_be_a_file_is_refused_before_the_command_runs(tmp_path, name):
    (tmp_path / "loop").symlink_to("loop")
    process = run(STAT, "-o", name, "echo", "ran", cwd=tmp_path)
    assert (process.returncode, process.stdout, os.listdir(tmp_path)) == (125, "", ["loop"])


def test_other_names_and_descriptors_of_the_file_get_the_report(tmp_path):
    for name in ("linked", "opened"):
        (tmp_path / name).write_text("x" * 100_000)
    os.link(tmp_path / "linked", tmp_path / "twin")
    save(tmp_path / "linked")
    assert is_result(tmp_path / "twin")
    with open(tmp_path / "opened") as opened:
        save(f"/dev/fd/{opened.fileno()}", pass_fds=[opened.fileno()])
        assert json.load(opened)["exit_code"] == 0


@needs_root
def test_the_owner_stays_and_a_closed_folder_is_no_obstacle(nobody, tmp_path):
    (tmp_path / "theirs").touch()
    os.chown(tmp_path / "theirs", 1234, 5678)
    save(tmp_path / "theirs")
    assert ((tmp_path / "theirs").stat().st_uid, (tmp_path / "theirs").stat().st_gid) == (1234, 5678)
    path = nobody.folder / "shared.json"
    path.write_text("x" * 100_000)
    path.chmod(0o666)
    save(path, before=nobody.stat)
    assert is_result(path) and path.stat().st_uid == 0


@contextlib.contextmanager
def waiting(path, label, *flags, before=(STAT,)):
    """A pm-stat whose command has begun, and ends when its standard input does."""
    with started(*before, *flags, "-o", path, "sh", "-c", "echo; exec cat", label) as process:
        assert process.stdout.readline() == "\n"
        yield process


def labels_in(folder):
    return {path.name: json.loads(path.read_text())["command"][-1] for path in folder.glob("run.json*")}


@pytest.mark.parametrize("earlier", ["none", "file", "hard link"])
def test_processes_that_end_at_once_keep_all_their_reports(tmp_path, earlier):
    path = tmp_path / "run.json"
    if earlier != "none":
        save(path)
    if earlier == "hard link":
        os.link(path, tmp_path / "twin")
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(waiting(path, label)) for label in "abcdef"]
        for process in processes:
            process.stdin.close()
        told = {label: process.stderr.read() for label, process in zip("abcdef", processes)}
        assert [process.wait() for process in processes] == [0] * 6
    labels = labels_in(tmp_path)
    assert sorted(labels) == ["run.json", *(f"run.json.{number}" for number in range(2, 7))]
    assert stat("--from", *tmp_path.glob("run.*")).document["merged"]["ranks"] == 6
    assert all(f"'{tmp_path / name}'" in "".join(told.values()) for name in labels)


@needs_strace
@pytest.mark.parametrize("missing, slows_name", [("renameat2", "run.json"), ("renameat2,?link,linkat", "run.json.2")])
def test_so_do_they_on_a_file_system_with_fewer_calls(tmp_path, missing, slows_name):
    strace = ("strace", "-o", os.devnull, "-e", f"inject={missing}:error=EINVAL", STAT)
    with waiting(tmp_path / "run.json", "slow", before=strace) as slow:
        save(tmp_path / "run.json", before=strace)
        slow.communicate("")
    assert labels_in(tmp_path) == {"run.json": "true", "run.json.2": "true", slows_name: "slow"}
    assert len(os.listdir(tmp_path)) == 2


@pytest.mark.parametrize("form", ["jsonl", "prometheus"])
def test_a_timeline_keeps_its_file_until_it_ends(tmp_path, form):
    path = tmp_path / "run.json"
    with waiting(path, "timeline", "--format", form, "-I", "10") as timeline:
        while not path.exists():
            assert timeline.poll() is None
        # Its file then stays as it is, like the report of an earlier run.
        timeline.send_signal(signal.SIGSTOP)
        save(path)
        timeline.send_signal(signal.SIGCONT)
        assert timeline.communicate("")[1] == ""
    assert ("pm_running" if form == "prometheus" else "time_s") in path.read_text()
    save(path)
    assert labels_in(tmp_path) == {"run.json": "true", "run.json.2": "true"}


def test_a_rerun_replaces_its_result_even_if_the_command_removes_it(tmp_path):
    for command in (["true"], ["echo", "again"], ["rm", "run.json"]):
        assert run("flock", "run.json", STAT, "-o", "run.json", *command, cwd=tmp_path).stderr == ""
        assert labels_in(tmp_path) == {"run.json": command[-1]}


@pytest.mark.parametrize("change", ["touch run.json", "sed -i s/elapsed/edited/ run.json"])
def test_a_command_that_changes_the_old_report_does_not_take_the_name(tmp_path, change):
    save(tmp_path / "run.json")
    process = run(STAT, "-o", "run.json", "sh", "-c", f"sleep 0.02; {change}", "new", cwd=tmp_path)
    assert process.returncode == 0 and "kept as 'run.json.2'" in process.stderr
    assert labels_in(tmp_path)["run.json"] == "new"


def test_another_programs_lock_is_no_report(tmp_path):
    save(tmp_path / "run.json")
    with open(tmp_path / "run.json") as reader:
        fcntl.lockf(reader, fcntl.LOCK_SH)
        assert run(STAT, "-o", "run.json", "echo", "new", cwd=tmp_path).stderr == ""
    assert labels_in(tmp_path) == {"run.json": "new"}


def test_a_monitor_keeps_its_name_beside_another(tmp_path):
    path = tmp_path / "m.prom"
    with waiting(path, "first", "-I", "10") as first:
        while not path.exists():
            assert first.poll() is None
        first.send_signal(signal.SIGSTOP)
        process = run(STAT, "-I", "10", "-o", path, "sleep", "0.1")
        first.send_signal(signal.SIGCONT)
        first.communicate("")
    assert process.stderr.count("another pm writes") == 1 and os.listdir(tmp_path) == ["m.prom"]


def test_a_report_with_no_other_place_to_go_says_what_it_overwrites(tmp_path):
    with open(tmp_path / "run.json", "w") as opened:
        name = f"/dev/fd/{opened.fileno()}"
        process = run(STAT, "--json", "-o", name, "sh", "-c", f"echo a >{name}", pass_fds=[opened.fileno()])
        assert process.returncode == 0 and "that is overwritten" in process.stderr
    assert is_result(tmp_path / "run.json")


@pytest.mark.parametrize("name, flags, start", [
    ("a.JSON", [], "{"), ("a.csv", [], "name,"), ("a.html", [], "<!"), ("a.prom", [], "# HELP"),
    ("a.svg", [], "\n true"), ("a.json", ["--format", "table"], "\n true")])
def test_the_extension_gives_the_format_unless_a_flag_does(tmp_path, name, flags, start):
    assert run(STAT, "-o", tmp_path / name, *flags, "true").returncode == 0
    assert (tmp_path / name).read_text().startswith(start)
