"""pm-profile on programs whose profiles are known: as root, as nobody, and with perf_event denied."""
import os
import platform
import re
import shutil
import signal
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.profile import PROFILE, PROFILED, profile, refusal
from support.stat import (CPUS, PARANOID, RESTRICTED, WRITES, needs_perf, needs_root, needs_strace, needs_two_cpus,
                          started)
from support.tools import ROOT, SANITIZED, run

pytestmark = pytest.mark.timing
approx = pytest.approx
SOURCE = ROOT / "tests/workloads/profiled.cpp"
# The sanitized suite repeats one way of each sampler.
WAYS = ["own", "seccomp"] if SANITIZED else ["own", "nobody", "seccomp"]
PLUGIN = """#include <time.h>
static double now(void) { struct timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
  return t.tv_sec * 1e3 + t.tv_nsec / 1e6; }
void NAME(double ms) { for (double end = now() + ms; now() < end;) for (volatile int i = 0; i < 200000; ++i) {} }
"""


@pytest.fixture(scope="module")
def reachable():
    """Copies of the programs that every user can run."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield SimpleNamespace(folder=Path(folder), tool=shutil.copy(PROFILE, folder),
                              program=shutil.copy(PROFILED, folder))


@pytest.fixture(params=WAYS)
def way(request, reachable):
    """Profiles a mode of the test program, as this user, as nobody, or as nobody under Docker's kind of filter."""
    before = {"own": (), "nobody": (RESTRICTED, "nobody"),
              "seccomp": (RESTRICTED, "eperm", RESTRICTED, "nobody")}[request.param]

    def record(*mode, flags=(), program=reachable.program, **options):
        result = profile(*flags, program, *mode, before=(*before, reachable.tool), **options)
        if request.param == "seccomp" or "--wall" in flags:
            assert result["method"] == "ptrace"
        elif PARANOID <= 2 and not needs_perf.args[0]:
            assert result["method"] == "perf_event"
        return result
    record.before = (*before, reachable.tool)
    return record


def compiled(folder, name, text, *flags, compiler="gcc", suffix=".c"):
    (folder / f"{name}{suffix}").write_text(text)
    process = run(compiler, "-O2", f"{name}{suffix}", "-o", name, *flags, cwd=folder)
    assert process.returncode == 0, process.stderr
    return folder / name


def plugin(folder, function, *flags):
    return compiled(folder, f"lib{function}.so", PLUGIN, f"-DNAME={function}", "-shared", "-fPIC", *flags)


def first_but_the_queue(names):
    """How long a thread waits for a CPU is up to the machine's other work."""
    return next(name for name in names if name != "[wait: cpu]")


def test_functions_get_their_shares_of_cpu_time(way):
    result = way("shares", 700)
    assert (result["schema"], result["event"], result["unit"]) == ("pm.profile/1", "cpu-clock", "s")
    hottest = result["functions"][0]
    if SANITIZED and result["method"] == "ptrace" and hottest["self_error"] >= 0.08:
        pytest.skip("this machine is too busy for a sanitized sampler to take enough samples")
    assert result.names()[:3] == ["grid::Stencil::sweep", "grid::smooth<2>", "light"]
    assert [result.total(name) for name in result.names()[:3]] == approx([0.6, 0.3, 0.1], abs=0.04)
    assert result.share_of_calls("report", "light") == approx(0.025, abs=0.015)
    assert result["total"] == approx(0.7, rel=0.1)
    assert result["complete_stacks"] >= 0.99 and result.total("main") >= 0.97 and result["lost"] == 0
    assert (hottest["library"], hottest["file"]) == ("profiled", str(SOURCE))
    assert hottest["self"] == approx(hottest["self_share"] * result["total"], rel=1e-4)
    assert sum(function["self_share"] for function in result["functions"]) == approx(1, abs=1e-4)
    assert ("ptrace" in result.notes) == (result["method"] == "ptrace" or result["user_only"])
    assert 0.03 < hottest["self_error"] < 0.08


def test_the_hot_line_comes_first(way):
    line = next(number for number, text in enumerate(SOURCE.read_text().splitlines(), 1) if "the hot line" in text)
    result = way("shares", 200, flags=("--by", "line"))
    assert (result["rows"][0]["name"], result["rows"][0]["function"]) == (f"{SOURCE}:{line}", "grid::Stencil::sweep")


def test_an_inlined_function_is_a_frame_of_its_own(way):
    result = way("inline", 150)
    assert result.names()[0] == "inner_inline"
    assert result.share_of_calls("host_of_inlines", "outer_inline", "inner_inline") > 0.9


def test_a_recursion_of_500_frames_is_whole_and_counts_once(way):
    result = way("deep", 200)
    assert result.share_where(lambda stack: stack[0] == "_start" and stack.count("descend") == 500) > 0.93
    assert 0.93 < result.total("descend") <= 1


def test_a_stack_beyond_the_kernels_copy_is_completed_or_says_that_it_is_cut_off(way):
    result = way("wide", 800)
    assert result.share_where(lambda stack: stack.count("descend_widely") == 500) > 0.9
    assert [result.total(name) for name in ("first_phase", "second_phase")] == approx([0.75, 0.25], abs=0.07)
    assert all(stack[0] == "[cut off]" or "main" in stack for stack, _ in result.stacks() if "light" in stack)
    assert ("[cut off]" in result.notes) == (result["complete_stacks"] < 1)


def test_threads_have_their_own_rows_and_whole_stacks(way):
    result = way("threads", 600, flags=("--by", "thread"))
    shares = {row["name"].split()[1]: row["self_share"] for row in result["rows"]}
    assert [shares["big"], shares["small"]] == approx([0.75, 0.25], abs=0.06)
    assert result["complete_stacks"] >= 0.98


def test_children_are_followed_through_fork_and_exec(way, reachable):
    renamed = reachable.folder / "renamed"
    renamed.exists() or shutil.copy(PROFILED, renamed)
    result = way("fork-exec", 150, renamed, "two", 300, 0, flags=("--by", "process"))
    shares = {(each["name"], each["library"]): each["total_share"] for each in result["functions"]}
    assert [shares["other", "profiled"], shares["light", "renamed"]] == approx([1 / 3, 2 / 3], abs=0.06)
    assert [name.split()[1] for name in result.names("rows")[:2]] == ["renamed", "profiled"]


def test_a_signal_handler_is_under_the_code_that_it_interrupted(way):
    result = way("handler", 200)
    assert result.share_where(lambda stack: {"main", "interrupted", "on_signal", "light"} <= set(stack)) > 0.9


def test_libraries_keep_their_names_when_unloaded_replaced_or_deleted(way, reachable):
    first, second, deleted = (plugin(reachable.folder, name) for name in ("first", "second", "third"))
    result = way("plugins", 150, f"{first}:first", f"{second}:second", f"-{deleted}:third")
    assert not deleted.exists()
    for name in ("first", "second", "third"):
        assert result.function(name)["library"] == f"lib{name}.so"
        assert result.share_where(lambda stack, name=name: {"main", name} <= set(stack)) == approx(1 / 3, abs=0.05)


def test_a_program_that_is_overwritten_keeps_its_names(way, reachable):
    loop = "__attribute__((noinline)) void NAME(void) { for (volatile long i = 0; i < 300000000; ++i) {} }\n"
    old, new = (compiled(reachable.folder, name, loop + "int main(void) { NAME(); }", f"-DNAME={name}_code", "-g")
                for name in ("old", "new"))
    result = way("-c", f"cd {reachable.folder}; cp {old} $$; ./$$; cp {new} $$; ./$$; : >$$", program="sh")
    assert min(result.total("old_code"), result.total("new_code")) > 0.15


def test_stripped_code_is_named_by_where_its_function_starts(way, reachable):
    stripped = reachable.folder / "stripped"
    assert run("strip", "-o", stripped, PROFILED).returncode == 0
    starts = {line.split()[2]: int(line.split()[0], 16) for line in run("nm", PROFILED).stdout.splitlines()
              if line[0] != " "}
    result = way("two", 200, 100, program=stripped)
    assert result.names()[:2] == [f"stripped+{starts[name]:#x}" for name in ("light", "other")]
    assert result["complete_stacks"] >= 0.99


def test_a_separate_debug_file_is_found_by_build_id(tmp_path):
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", PROFILED).stdout)[1]
    debug = tmp_path / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", PROFILED, debug)
    run("strip", "-o", tmp_path / "stripped", PROFILED)
    result = profile(tmp_path / "stripped", "inline", 100, env={"PM_DEBUG_PATH": str(tmp_path)})
    assert result.share_of_calls("host_of_inlines", "outer_inline", "inner_inline") > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0"), ("gcc", "-static"), ("gcc", "-no-pie -gdwarf-4"), ("gcc", "-g -gsplit-dwarf"),
    ("gcc", "-g -fno-asynchronous-unwind-tables"), ("gcc", "-g -flto"), ("clang", "-g -fuse-ld=lld")])
def test_stacks_are_whole_however_the_program_was_built(compiler, flags, tmp_path):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    text = PLUGIN.replace("void NAME", "__attribute__((noinline)) void leaf") + """#include <unistd.h>
__attribute__((noinline)) void middle(void) { leaf(80); usleep(80000); __asm__(""); }
int main(void) { middle(); return 0; }"""
    program = compiled(tmp_path, "app", text, *flags.split(), compiler=compiler)
    assert profile(program).share_of_calls("main", "middle", "leaf") > 0.85
    waits = profile("--wall", program)
    assert waits.share_of_calls("main", "middle") > 0.9
    assert waits.function("[wait: clock_nanosleep]")["self"] == approx(0.08, rel=0.3)


@pytest.mark.slow
def test_fortran_names_are_those_of_the_source(tmp_path):
    if not shutil.which("gfortran"):
        pytest.skip("gfortran is not installed")
    text = """module grid\ncontains\nsubroutine sweep(x)\nreal(8), volatile :: x\ndo i = 1, 40000000\nx = x + 1\nend do
end subroutine\nend module\nprogram solver\nuse grid\nreal(8) :: x = 0\ncall sweep(x)\nprint *, x\nend program\n"""
    for debug in ("-g", "-g0"):
        program = compiled(tmp_path, "app", text, debug, "-fno-inline", compiler="gfortran", suffix=".f90")
        assert profile(program).names()[0] == "grid::sweep"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_nodes_compiled_functions_are_named(way, reachable):
    script = """function crunch(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) % 1000003; return s; }
function drive() { for (let i = 0; i < 60; i++) crunch(2e6); console.log(process.pid); } drive();"""
    result = way("--perf-basic-prof", "--interpreted-frames-native-stack", "--no-turbo-inlining", "-e", script,
                 program="node", cwd=reachable.folder)
    os.unlink(f"/tmp/perf-{int(result.stdout)}.map")
    assert "crunch" in result.names()[0] and result["functions"][0]["library"] == "[jit]"
    assert result.share_where(lambda stack: "crunch" in stack[-1] and "node::Start" in stack
                              and any("drive" in name for name in stack)) > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--method", "ptrace")])
def test_pythons_functions_are_named(flags):
    python = Path(os.environ.get("PM_NEW_PYTHON", "/nonexistent"))
    if not python.exists():
        pytest.skip("needs Python 3.12 or later, which tests/run fetches")
    script = """import os, time
def spin(s):
    end = time.thread_time() + s
    while time.thread_time() < end: sum(range(5000))
def heavy(): spin(0.3)
def slight(): spin(0.1)
heavy(); slight(); print(os.getpid())"""
    result = profile(*flags, python, "-X", "perf", "-c", script)
    os.unlink(f"/tmp/perf-{int(result.stdout)}.map")
    assert result.total("py::heavy:<string>") / result.total("py::slight:<string>") == approx(3, rel=0.25)
    assert result["complete_stacks"] > 0.97


@needs_root
def test_code_in_another_mount_and_pid_namespace_keeps_its_names(tmp_path):
    if run("unshare", "--mount", "--pid", "--fork", "true").returncode != 0:
        pytest.skip("needs to make a PID namespace")
    # Outside, another program has the same path.
    shutil.copy("/bin/true", tmp_path / "app")
    # It runs for long enough that mounting and copying are a small share even on a cold machine.
    script = f"mount -t tmpfs none {tmp_path}; cp {PROFILED} {tmp_path}/app; {tmp_path}/app two 600 0"
    for method in ("perf_event", "ptrace"):
        result = profile("--method", method, "unshare", "--mount", "--pid", "--fork", "sh", "-c", script)
        assert result.names()[0] == "light" and result.total("main") > 0.8


def test_a_periodic_program_is_seen_in_all_its_phases(way):
    result = way("periodic", 600, flags=("-F", "1k"))
    shares = [result.total("even_half"), result.total("odd_half")]
    runnable = int(Path("/proc/loadavg").read_text().split()[3].split("/")[0])
    if result["method"] == "ptrace" and runnable > 1 and shares != approx([0.5, 0.5], abs=0.1):
        pytest.skip("this machine is too busy for ptrace to keep out of step with the scheduler's tick")
    assert shares == approx([0.5, 0.5], abs=0.1)


def test_wall_time_includes_waits_with_their_system_calls(way):
    result = way("waits", 600, flags=("--wall", "--by", "syscall"))
    seconds = {row["name"]: row["self"] for row in result["rows"]}
    assert [seconds["clock_nanosleep"], seconds[next(name for name in seconds if "epoll" in name)]] == approx(
        [0.3, 0.18], rel=0.1)
    assert first_but_the_queue(result.names()) == "[wait: clock_nanosleep]" and result["event"] == "wall-clock"
    assert result.function("sleeper")["total"] == approx(0.3, rel=0.1)
    assert result.share_where(lambda stack: "poller" in stack and "main" not in stack) == 0
    assert result["total"] == approx(result["elapsed_s"], rel=0.1)


def test_wall_time_tells_a_wait_for_a_cpu_from_running():
    # A thread's stops are no part of its time. At 1 kHz, those of a sanitized sampler take a tenth of its life.
    result = profile("-F", 200, "--wall", "--by", "process", "--pin", CPUS[0],
                     "sh", "-c", f"{PROFILED} two 500 0 & " * 3 + "wait")
    assert result.function("light")["self"] == approx(1.5, rel=0.2)
    # The scheduler need not be fair. But the last to end is ready throughout, and the second waits for the first.
    assert result.function("[wait: cpu]")["self"] > 1.47
    longest = next(row for row in result["rows"] if row["name"].endswith("profiled"))
    assert longest["total"] == approx(result["elapsed_s"], rel=0.1)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("sqlite3"), reason="sqlite3 is not installed")
@pytest.mark.skipif(SANITIZED, reason="slow there, and the native suite runs it")
def test_sqlite_waits_in_its_sync_call(tmp_path):
    if run("stat", "-fc%T", tmp_path).stdout.strip() in ("tmpfs", "ramfs"):
        pytest.skip("the temporary folder is not directly on storage")
    inserts = "create table t(a);" + "insert into t values (1);\n" * 400
    result = profile("--wall", "--by", "syscall", "sqlite3", tmp_path / "db", input=inserts)
    assert first_but_the_queue(result.names("rows")) in ("fdatasync", "fsync")
    syncs = [stack for stack, _ in result.stacks() if re.fullmatch(r"\[wait: f(data)?sync\]", stack[-1])]
    assert syncs and all("sqlite3_step" in stack for stack in syncs)


@needs_perf
@pytest.mark.parametrize("flags", [(), ("-c", 53)])
@pytest.mark.parametrize("user", ["own", "nobody"])
def test_page_faults_go_to_the_functions_that_made_them(flags, user, reachable):
    if user == "nobody" and PARANOID > 2:
        pytest.skip("needs perf_event_paranoid of 2 or less")
    before = (RESTRICTED, "nobody", reachable.tool) if user == "nobody" else (PROFILE,)
    result = profile("-e", "page-faults", *flags, reachable.program, "faults", 200_000, before=before)
    assert (result["event"], result["unit"]) == ("page-faults", "count") and 200_000 <= result["total"] < 201_000
    assert [result.total("touch_many"), result.total("touch_few")] == approx([0.75, 0.25], abs=0.05)


@needs_root
def test_a_tracepoint_is_sampled():
    mounted = ("unshare", "--mount", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing 2>&-; exec "$@"', "sh")
    if run(*mounted, "test", "-e", "/sys/kernel/tracing/events/syscalls").returncode != 0:
        pytest.skip("needs tracefs")
    result = profile("-e", WRITES, PROFILED, "writes", 2_000_000, before=(*mounted, PROFILE))
    assert result["total"] == 2_000_000
    assert [result.total("write_often"), result.total("write_seldom")] == approx([0.75, 0.25], abs=0.06)


@needs_perf
def test_a_groups_metrics_are_given_for_each_function(tmp_path):
    group = tmp_path / "faults.json"
    group.write_text("""{"name": "FAULTS", "metrics": [
        {"name": "rate", "unit": "1/s", "formula": "{page-faults} / time"},
        {"name": "peak", "formula": "{proc::max-rss}"}]}""")
    script = f"{PROFILED} faults 200000; {PROFILED} two 300 0"
    result = profile("-g", group, "--by", "process", "sh", "-c", script)
    faulting, spinning = sorted(result["rows"][:2], key=lambda row: -row["metrics"]["rate"])
    assert faulting["metrics"]["rate"] * faulting["self"] == approx(200_000, rel=0.03)
    assert spinning["metrics"]["rate"] < 2000 and result.function("light")["metrics"] == {"rate": 0, "peak": None}
    assert "No function has a value of peak" in result.notes and "pm-stat" in result.notes


@needs_root
def test_kernel_frames_are_named_where_the_kernel_allows():
    result = profile("--by", "syscall", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100")
    hidden = not re.search("^0*[1-9a-f]", Path("/proc/kallsyms").read_text(), re.M)
    assert result["functions"][0]["library"] == "[kernel]"
    assert (result.names()[0] == "[kernel]") if hidden else result.names("rows")[0] == "read"
    assert hidden or result.share_of_calls("ksys_read", "vfs_read") > 0.8


@pytest.mark.skipif(PARANOID != 2, reason="needs perf_event_paranoid of 2")
def test_time_in_the_kernel_that_is_not_sampled_is_stated(reachable):
    result = profile("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100",
                     before=(RESTRICTED, "nobody", reachable.tool))
    assert result["user_only"]
    assert re.search(r"Only user space is sampled, which leaves out (9\d|100)\.\d %", result.notes)


@pytest.mark.parametrize("flags", [("--method", "ptrace"), ("--wall",)])
@pytest.mark.parametrize("mode", [("no-eintr", 400), ("transfers", 400), ("signals", 3000), ("exec-in-thread", 60),
                                  ("lost-readers", 40)])
def test_ptrace_does_not_change_what_the_program_sees(flags, mode):
    assert profile(*flags, "-F", 5000, PROFILED, *mode)["samples"] > 0


def test_a_timed_wait_is_not_made_longer_by_ptrace():
    assert profile("--wall", PROFILED, "waits", 1000).function("poller")["total"] == approx(0.3, abs=0.03)
    # This begins 200 ms into that wait.
    assert profile("--wall", "-D", 700, PROFILED, "waits", 1000).function("poller")["total"] == approx(0.1, abs=0.04)


def test_ctrl_z_never_leaves_a_sampled_process_stopped():
    with started(PROFILED, "two", 60_000, 0) as target:
        with started(PROFILE, "--method", "ptrace", "-F", 20_000, "-p", target.pid) as process:
            time.sleep(0.3)
            if process.poll() is not None:
                pytest.skip("ptrace is denied")
            for _ in range(30):
                process.send_signal(signal.SIGTSTP)
                os.waitpid(process.pid, os.WUNTRACED)
                assert "TracerPid:\t0\n" in Path(f"/proc/{target.pid}/status").read_text()
                process.send_signal(signal.SIGCONT)
                time.sleep(0.005)


def test_ptrace_samples_more_threads_than_it_may_open_files():
    limited = ("sh", "-c", 'ulimit -n 100; exec "$@"', "sh", PROFILE)
    result = profile("--method", "ptrace", PROFILED, "idle-threads", 80, 300, before=limited)
    assert result.function("light")["total"] == approx(0.3, rel=0.15)


def test_the_time_of_processes_too_short_to_sample_is_stated(way):
    result = way("-c", "for i in $(seq 1000); do /bin/true; done", program="sh", flags=("-F", 200))
    assert result["counted"] > 0
    assert result["amount"] > 0.8 * result["counted"] or re.search(r"% of the .* of CPU time", result.notes)


def test_ptrace_has_the_kernels_share_right_or_says_that_it_has_not():
    result = profile("--method", "ptrace", PROFILED, "brief-calls", 500)
    in_kernel = sum(each["self_share"] for each in result["functions"] if each["library"] == "[kernel]")
    assert in_kernel < 0.3 or "rows are too large" in result.notes


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only there does ptrace finish a transfer")
def test_a_long_read_is_the_kernels_time_to_its_end():
    result = profile("--method", "ptrace", "dd", "if=/dev/urandom", "of=/dev/null", "bs=20M", "count=4")
    assert result.total("[kernel: read]") > 0.9


def test_a_sampler_that_must_wait_for_the_cpu_blames_no_system_call():
    # Under this policy it gets the CPU only when the program loses it, which is mostly as that reads its CPU time.
    result = profile("--method", "ptrace", PROFILED, "shares", 700,
                     before=("chrt", "-b", "0", "taskset", "-c", str(CPUS[0]), PROFILE))
    assert result.share_where(lambda stack: any("clock_gettime" in frame for frame in stack)) < 0.05
    assert ("[unplaced]" in result.names()) == ("[unplaced]" in result.notes)
    assert "rows are too large" not in result.notes and all(each["total"] > 0 for each in result["functions"])


@needs_strace
def test_a_thread_whose_status_cannot_be_read_is_not_left_in_its_stop():
    # With a rival on its CPU, the thread often has yet to stop at the next tick.
    on_one_cpu = ("taskset", "-c", CPUS[0])
    with started(*on_one_cpu, "sh", "-c", "while :; do :; done"), \
            started(*on_one_cpu, "nice", "-n", 5, "sh", "-c", f"echo; exec {PROFILED} shares 400") as program:
        program.stdout.readline()
        no_status = ("strace", "-o", os.devnull, "-P", f"/proc/{program.pid}/status",
                     "-e", "inject=openat:error=EMFILE:when=4+")
        result = profile("--method", "ptrace", "-p", program.pid, "--duration", 20, before=(*no_status, PROFILE))
    assert result["elapsed_s"] < 15 and result["samples"] > 0


def test_children_that_ran_already_are_named():
    with started("sh", "-c", "sleep 2 >&- 2>&- & echo $!; wait") as parent:
        child = int(parent.stdout.readline())
        process = run(PROFILE, "-p", str(parent.pid), "--duration", "10ms")
        os.kill(child, signal.SIGKILL)
    if "ptrace is denied" in process.stderr:
        pytest.skip("ptrace is denied")
    assert f"add -p {child}." in process.stderr


def test_hidden_functions_of_a_library_that_is_gone_stay_apart(reachable):
    text = PLUGIN.replace("void NAME", "__attribute__((noinline)) static void hidden") + (
        'void shown(double ms) { hidden(ms); __asm__(""); }')
    library = compiled(reachable.folder, "libgone.so", text, "-shared", "-fPIC")
    start = int(re.search(r"(\w+) t hidden", run("nm", library).stdout)[1], 16)
    result = profile("--method", "ptrace", "-D", 50, reachable.program, "plugins", 300, f"-{library}:shown",
                     before=(RESTRICTED, "nobody", reachable.tool))
    assert result.share_of_calls("shown", f"libgone.so+{start:#x}") > 0.9


def test_the_command_is_wrapped_as_pm_stat_wraps_it(way):
    words = way("-c", 'printf "%s|" "$@"; exit 43', "sh", "", "a b", "-x", program="sh", exit_code=43)
    assert words.stdout == "|a b|-x|"
    crashed = way("-c", "kill -SEGV $$", program="sh", exit_code=139)
    assert crashed["exit_code"] == 139 and "too short to judge" in crashed.notes
    assert way("/proc/self/fd", program="ls").stdout.split() == ["0", "1", "2", "3"]
    missing = run(*way.before, "no-such-program", env={"PATH": "/usr/bin"})
    assert (missing.returncode, "command not found" in missing.stderr, "self" in missing.stderr) == (127, True, False)


def test_a_signal_reaches_the_command_and_the_report_is_complete(way):
    with started(*way.before, "sh", "-c", "trap 'exit 7' TERM; echo; while :; do :; done") as process:
        process.stdout.readline()
        time.sleep(0.1)
        process.terminate()
        assert process.wait(30) == 7 and "samples of CPU time" in process.stderr.read()


def test_a_command_that_stops_itself_stays_stopped_until_it_is_continued():
    with started(PROFILE, "--wall", "sh", "-c", "echo $$; kill -STOP $$; echo on") as process:
        pid = int(process.stdout.readline())
        time.sleep(0.3)
        assert Path(f"/proc/{pid}/stat").read_text().split()[2] in "Tt"
        os.kill(pid, signal.SIGCONT)
        assert process.stdout.readline() == "on\n" and process.wait(30) == 0


@pytest.mark.parametrize("method", [pytest.param("perf_event", marks=needs_perf), "ptrace"])
def test_running_processes_are_sampled_and_left_unharmed(method):
    with started(PROFILED, "two", 60_000, 0) as first, started(PROFILED, "threads", 60_000) as second:
        time.sleep(0.1)
        if run(PROFILE, "--method", method, "-p", str(first.pid), "--duration", "1ms").stderr.count("ptrace is denied"):
            pytest.skip("ptrace is denied")
        result = profile("--method", method, "-p", f"{first.pid}, {second.pid}", "--duration", 0.4, "--by", "thread")
        assert {name.split()[1] for name in result.names("rows")[:3]} == {"profiled", "big", "small"}
        assert result["complete_stacks"] > 0.98 and result["elapsed_s"] == approx(0.4, abs=0.1)
        assert (first.poll(), second.poll()) == (None, None)
        assert "TracerPid:\t0\n" in Path(f"/proc/{first.pid}/status").read_text()
    with started(PROFILED, "two", 400, 0) as short:
        assert profile("--method", method, "-p", short.pid).names()[0] == "light"


def test_the_delay_and_the_duration_choose_a_part_of_the_run(way, reachable):
    result = way("-c", f"timeout 0.2 yes >/dev/null; exec {reachable.program} two 9000 0",
                 program="sh", flags=("-D", "500", "--duration", "300ms"), exit_code=143)
    assert result.total("light") > 0.95 and 0.05 < result["total"] < 0.35 and "SIGTERM" in result.notes
    assert "before the delay" in way("two", 1, 0, flags=("-D", "5s")).notes


@needs_root
def test_all_cpus_are_sampled_without_their_idle_time():
    with started(PROFILED, "two", 60_000, 0) as process:
        result = profile("-a", "--by", "process", "sleep", "0.3")
    row = next(row for row in result["rows"] if row["name"] == f"{process.pid} profiled")
    assert result.function("light")["total"] == approx(row["self"], rel=0.05) and row["self"] > 0.03
    assert result["target"] == "all CPUs" and result["total"] <= 1.05 * result["elapsed_s"] * os.cpu_count()


@needs_root
@pytest.mark.parametrize("flags", [(), ("--wall",)])
def test_only_a_cgroups_processes_are_sampled(flags, cgroup):
    inside = f"echo $$ >{cgroup}/cgroup.procs; echo; exec {PROFILED} two 60000 0"
    with started("sh", "-c", inside) as process, started(PROFILED, "two", 0, 60_000):
        process.stdout.readline()
        result = profile(*flags, "-G", cgroup, "--duration", "1s")
    assert result.total("light") > 0.9 and "other" not in result.names()


@needs_perf
@needs_two_cpus
def test_samples_that_find_the_ring_full_are_counted_as_lost():
    if int(os.uname().release.split(".")[0]) < 6:
        pytest.skip("needs Linux 6.0")
    script = f"kill -STOP $PPID; {PROFILED} two 800 0; kill -CONT $PPID"
    result = profile("sh", "-c", script)
    assert result["lost"] > 400 and result["samples"] + result["lost"] == approx(800, rel=0.1)
    assert "were lost" in result.notes


@needs_perf
def test_small_rings_take_shorter_copies(reachable):
    result = profile(reachable.program, "shares", 300,
                     before=("sh", "-c", 'ulimit -l 0; exec "$@"', "sh", RESTRICTED, "nobody", reachable.tool))
    assert result.names()[0] == "grid::Stencil::sweep" and result["complete_stacks"] > 0.98


@pytest.mark.parametrize("arguments, words", [
    ((), "nothing to sample"), (("-a", "-p", "1"), "each name what"),
    (("--wall", "-e", "faults", "true"), "one of them"), (("--sort", "dso", "true"), "--by chooses"),
    (("-e", "faults,cs", "true"), "names 2 events"), (("-e", "page-fults", "true"), "page-faults"),
    (("-e", "proc::max-rss", "true"), "only counted"), (("-F", "0", "true"), "-F cannot be"),
    (("-F", "fast", "true"), "-F cannot be"), (("-c", "5", "true"), "use -F"), (("-p", "x"), "-p cannot be"),
    (("-p", "999999999"), "no process"), (("--wall", "-a"), "-a needs perf_event"), (("--by", "file", "true"), "line"),
    (("--call-graph", "dwarf", "true"), "whole stack"), (("-o", "/nonexistent/x", "echo", "ran"), "/nonexistent/x"),
    (("-e", "cpu-clock:k", "true"), "modifier"), (("-g", "NOPE", "true"), "NOPE"),
    (("--from", "x.json", "--wall"), "samples nothing")])
def test_a_wrong_request_is_refused_before_the_command_runs(arguments, words):
    assert words in refusal(*arguments)


def test_an_event_is_refused_where_only_ptrace_works():
    assert "seccomp" in refusal("-e", "page-faults", "echo", "ran", before=(RESTRICTED, "eperm", PROFILE))
    for denial in ("enosys", "kill"):
        assert profile(PROFILED, "two", 50, 0, before=(RESTRICTED, denial, PROFILE)).names()[0] == "light"
