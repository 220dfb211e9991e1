"""pm-bench validate: its verdicts, its formats, and the truth of its expected values."""
import csv
import io
import json
import os
import platform
import re
import shutil
import signal
import subprocess

import pytest

from support.kernel_listing import check_flop_kernels, kernel_loops, turns
from support.stat import CPUS, RESTRICTED, needs_two_cpus, started, stat
from support.tools import SANITIZED, run, run_json, tool

BENCH = tool("pm-bench")
ACCOUNTED = ("page-faults", "context-switches", "task-clock", "cpu-time")


def validate(*arguments, before=(BENCH,), exit_code=0, **options):
    process = run(*before, "validate", "--json", *arguments, **options)
    assert process.returncode == exit_code, process.stdout + process.stderr
    return {check["name"]: check for check in json.loads(process.stdout)["checks"]}


@pytest.fixture(scope="module")
def checks():
    """Most cases need only the expected values, which a check that fails has too."""
    process = run(BENCH, "validate", "--json", env={"XDG_CONFIG_HOME": os.devnull, "PM_GROUPS_PATH": ""})
    found = {check["name"]: check for check in json.loads(process.stdout)["checks"]}
    assert process.returncode == any(check["verdict"] == "fail" for check in found.values()), process.stderr
    return found


@pytest.fixture
def amend(tmp_path):
    """Writes a user's file for this CPU, and gives the environment that finds it."""
    name = run_json("pm-topology")["cpu"]["microarchitecture"] or "generic"

    def write(contents):
        (tmp_path / "cpus").mkdir(exist_ok=True)
        (tmp_path / f"cpus/{name}.json").write_text(contents if isinstance(contents, str) else json.dumps(contents))
        return {"PM_GROUPS_PATH": str(tmp_path)}
    return write


@pytest.mark.timing
def test_every_check_has_a_count_within_its_tolerance_or_a_reason(checks):
    assert {"instructions", "branches", "branch-misses", "loads", "stores", "flops.sp.scalar", "flops.dp.128.fma",
            "l1d.misses", "l2.misses", "l3.misses", "memory.bytes", "dtlb.misses", "syscalls",
            "topdown.memory", "topdown.branches", "topdown.arithmetic"} < set(checks)
    for check in checks.values():
        if check["verdict"] == "pass":
            assert check["low"] <= check["measured"] <= check["high"]
        else:
            assert (check["verdict"], check["measured"], bool(check["reason"])) == ("unavailable", None, True)
    assert checks["page-faults"]["verdict"] == checks["cpu-time"]["verdict"] == "pass"


@pytest.mark.parametrize("restriction", ["nobody", "eperm"])
@pytest.mark.timing
def test_without_privileges_or_perf_event_the_rest_is_checked(restriction, nobody):
    program = shutil.copy(BENCH, nobody.folder)
    found = validate("page-faults", "context-switches", "memory.bytes", before=(RESTRICTED, restriction, program))
    assert found["page-faults"]["verdict"] == "pass"
    assert found["context-switches"]["verdict"] == "pass" or "preempted" in found["context-switches"]["reason"]


@pytest.mark.skipif(SANITIZED, reason="slow there, and runs no other code")
@pytest.mark.timing
@pytest.mark.slow
def test_the_checks_hold_on_one_cpu_that_is_shared_with_busy_programs():
    cpu = str(min(os.sched_getaffinity(0)))
    with subprocess.Popen(["taskset", "-c", cpu, BENCH, "validate", "--kernel", "loads,100000000000"]) as hog, \
            subprocess.Popen(["taskset", "-c", cpu, BENCH, "validate", "--kernel", "switches,1000000000"]) as rival:
        try:
            found = validate(*ACCOUNTED, before=("taskset", "-c", cpu, BENCH))
        finally:
            hog.kill()
            rival.kill()
    assert {check["cpu"] for check in found.values()} == {int(cpu)}
    assert found["page-faults"]["verdict"] == found["cpu-time"]["verdict"] == "pass"


@needs_two_cpus
@pytest.mark.timing
def test_task_clock_does_not_fail_when_another_cpu_keeps_waking_a_rival():
    """Each preemption adds microseconds that the scheduler's clock does not have."""
    other, cpu = map(str, CPUS[:2])
    # Two cats pass a line round, so that each wakes the other.
    with started("taskset", "-c", other, "cat") as waker, \
            started("taskset", "-c", cpu, "sh", "-c", "echo; exec cat", stdin=waker.stdout, stdout=waker.stdin):
        check = validate("--pin", cpu, "task-clock")["task-clock"]
    assert check["tolerance"] == 0.1
    assert check["verdict"] == "pass" or "took the CPU away" in check["reason"]


def test_a_wrong_definition_fails_and_the_other_checks_go_on(amend):
    env = amend({"quantities": {"loads": {"formula": "{proc::minor-faults}", "note": "A guess."}}})
    found = validate("loads", "page-faults", env=env, exit_code=1)
    assert (found["loads"]["verdict"], found["loads"]["reason"]) == ("fail", "A guess.")
    assert abs(found["loads"]["measured"]) < 1000 and found["page-faults"]["verdict"] == "pass"
    table = run(BENCH, "validate", "loads", env=env).stdout
    assert re.search(r"loads +64,000,000 +\S+ +-100.00 % +±2 % +fail", table)
    assert "0 passed, 1 failed" in table and env["PM_GROUPS_PATH"] in table


def slots_by_cpu_time(**shares):
    """A CPU file in which every kernel has these shares of the slots, and no others are known."""
    names = ("retiring", "bad_speculation", "frontend_bound", "backend_bound", "smt_contention", "heavy_operations",
             "branch_mispredicts", "fetch_latency", "memory_bound")
    return {"quantities": {"slots.total": "1e9 * {proc::cpu-time}", **{
        f"slots.{name}": f"{shares[name]} * slots.total" if name in shares else {"unavailable": "it is not made up"}
        for name in names}}}


@pytest.mark.timing
def test_only_the_kernel_whose_class_is_the_largest_lands_in_it(amend):
    env = amend(slots_by_cpu_time(retiring=0.1, bad_speculation=0.05, frontend_bound=0.05, backend_bound=0.8,
                                  branch_mispredicts=0.04, memory_bound=0.2))
    found = validate("topdown.*", env=env, exit_code=1)
    assert {name: (check["verdict"], check["event"], round(check["measured"], 6), round(check["low"], 6))
            for name, check in found.items()} == {"topdown.memory": ("fail", "memory_bound", 0.2, 0.6),
                                                  "topdown.branches": ("fail", "branch_mispredicts", 0.04, 0.8),
                                                  "topdown.arithmetic": ("pass", "core_bound", 0.6, 0.2)}
    assert found["topdown.memory"]["reason"] == "the kernel lands in core_bound, and not in memory_bound"


@pytest.mark.timing
def test_a_cpu_with_one_top_down_level_is_checked_on_that(amend):
    env = amend(slots_by_cpu_time(retiring=0.1, bad_speculation=0.6, frontend_bound=0.25, backend_bound=0.05))
    table = run(BENCH, "validate", "topdown.branches", env=env).stdout
    assert re.search(r"topdown.branches +largest +60.0 % +> 25.0 % +pass +as bad_speculation", table)


def test_an_amendment_reaches_pm_stat_and_keeps_the_other_definitions(amend):
    env = amend({"constants": {"factor": 3},
                 "quantities": {"loads": "factor * {proc::minor-faults}", "stores": "loads + 1"}})
    result = stat("-e", "loads,stores,proc::minor-faults", "true", env=env)
    assert result["loads"] == 3 * result["proc::minor-faults"] == result["stores"] - 1
    assert run_json("pm-list", "encode", "branch.misses", env=env) == run_json("pm-list", "encode", "branch.misses")


def test_an_amendment_can_define_a_quantity_by_an_event_of_its_own(tmp_path):
    (tmp_path / "cpus").mkdir()
    (tmp_path / "cpus/zen4.json").write_text(json.dumps(
        {"events": {"my_loads": {"terms": "event=0x29,umask=0x01"}}, "quantities": {"loads": "my_loads"}}))
    listing = run_json("pm-list", "encode", "loads", "--cpu", "zen4", env={"PM_GROUPS_PATH": str(tmp_path)})
    assert [int(event["config"], 16) for event in listing["events"]] == [0x129]


@pytest.mark.parametrize("contents, message", [
    ("{\n,", ".json:2: this is not JSON"),
    ([], "not a JSON object"),
    ({"quantities": []}, "'quantities' is not an object"),
    ({"quantities": {"lods": "cycles"}}, "unknown quantity 'lods'"),
    ({"quantities": {"loads": 3}}, "'loads' has no formula"),
    ({"quantities": {"loads": "2 * loads"}}, "in terms of itself"),
    ({"quantities": {"loads": "{stores:u}", "stores": "1 + PAPI_LD_INS"}}, "in terms of itself"),
    ({"quantities": {"loads": "no_such_event"}}, "no_such_event"),
    ({"events": {"mine": {}}}, "has no terms"),
    ({"constants": {"width": "4"}}, "not a number"),
])
def test_a_broken_amendment_is_refused(amend, contents, message):
    process = run(BENCH, "validate", "loads", env=amend(contents))
    assert (process.returncode, process.stdout) == (2, "") and message in process.stderr


def test_a_cache_that_the_topology_lacks_is_not_checked():
    check = validate("l3.misses", env={"HWLOC_SYNTHETIC": f"l2:{os.cpu_count()} l1d:1 core:1 pu:1"})["l3.misses"]
    assert (check["verdict"], check["expected"]) == ("unavailable", None) and "no L3" in check["reason"]


def test_csv_is_one_rectangle():
    rows = list(csv.DictReader(io.StringIO(run(BENCH, "validate", "--csv", "page-faults", "*.128").stdout)))
    assert [row["name"] for row in rows][:3] == ["flops.dp.128", "flops.sp.128", "page-faults"]
    assert (rows[2]["expected"], rows[2]["tolerance"], rows[2]["verdict"]) == ("20000", "0.01", "pass")
    assert all(None not in row and None not in row.values() for row in rows)


@pytest.mark.timing
def test_a_signal_ends_the_checks_without_a_report():
    with subprocess.Popen([BENCH, "validate", "task-clock", "cpu-time"], stdout=subprocess.PIPE) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=20)[0] == b"" and process.returncode != 0


@pytest.mark.parametrize("arguments, message", [
    (["instructoins"], "instructions"), (["--pin", "99999"], "99999"), (["--kernel", "loads"], "NAME,TURNS"),
    (["--kernel", "loads,0"], "NAME,TURNS"), (["--kernel", "lods,1"], "loads"), (["--kernel", "read,1,100"], "size"),
    (["--kernel", "loads,1", "stores"], "neither"),
])
def test_misuse(arguments, message):
    process = run(BENCH, "validate", *arguments)
    assert (process.returncode, process.stdout) == (2, "") and message in process.stderr


@pytest.fixture(scope="module")
def loops():
    if SANITIZED or not shutil.which("objdump"):
        pytest.skip("needs objdump, and is the same with sanitizers")
    return kernel_loops("objdump", BENCH)


def test_the_disassembly_has_the_expected_flops(loops, checks):
    if platform.machine() != "x86_64":
        pytest.skip("needs x86-64: the VM's tests disassemble the arm64 kernels")
    assert check_flop_kernels(loops, checks.values()) == 16


@pytest.mark.parametrize("bits", [128, 256, 512])
def test_a_reading_loop_loads_each_byte_that_it_passes(loops, bits):
    if platform.machine() != "x86_64":
        pytest.skip("needs x86-64: the VM's tests disassemble the arm64 kernels")
    *loads, (_, step), _, _ = loops[f"read_{bits}"]
    register = {128: "x", 256: "y", 512: "z"}[bits]
    offsets = [int(re.fullmatch(rf"(\w*)\(%rax\),%{register}mm\d+", operands)[1] or "0", 16) for _, operands in loads]
    assert offsets == list(range(0, int(step[1:].split(",")[0], 16), bits // 8))


def simulate(kernel, folder, *options):
    """Valgrind's counts for each of the kernels that ran."""
    if SANITIZED or not shutil.which("valgrind"):
        pytest.skip("needs valgrind, and a build without sanitizers")
    # Its optimiser would drop loads whose values go unused, and join branches.
    process = run("valgrind", "--tool=cachegrind", "--cache-sim=yes", "--branch-sim=yes", *options,
                  "--vex-iropt-level=0", "--vex-guest-chase=no",
                  f"--cachegrind-out-file={folder}/counts", BENCH, "validate", "--kernel", kernel)
    assert process.returncode == 0, process.stderr
    text = (folder / "counts").read_text()
    names = re.search(r"^events: (.*)", text, re.MULTILINE)[1].split()
    return {name: dict(zip(names, map(int, counts.split())))
            for name, counts in re.findall(r"^fn=pm_kernel_(\w+)\n\d+ (.*)", text, re.MULTILINE)}


@pytest.mark.parametrize("name, counter, tolerance", [
    ("instructions", "Ir", 1e-6), ("loads", "Dr", 1e-6), ("stores", "Dw", 1e-6), ("branch-misses", "Bcm", 0.01)])
@pytest.mark.slow
def test_valgrind_counts_what_is_expected(checks, tmp_path, name, counter, tolerance):
    (counts,) = simulate(checks[name]["kernel"], tmp_path).values()
    assert counts[counter] == pytest.approx(checks[name]["expected"], rel=tolerance)


@pytest.mark.slow
def test_the_top_down_kernels_have_only_their_own_kind_of_stall(tmp_path):
    coin, chain = (simulate(f"{name},100000", tmp_path)[name.replace("-", "_")] for name in ("slow-coin", "chain"))
    assert coin["Bcm"] == pytest.approx(50_000, rel=0.02) and chain["Bcm"] < 100
    assert chain["Ir"] // 100_000 == 18 and all(each["Dr"] + each["Dw"] < 10 for each in (coin, chain))


@pytest.mark.slow
def test_valgrind_finds_the_expected_branches(checks, tmp_path):
    """It counts no unconditional jump. The kernel's other instructions are a test and a decrement."""
    counts = simulate("branches,100000", tmp_path)["branches"]
    if platform.machine() == "x86_64":
        assert counts["Bc"] == 7 * 100000
    others = 2 if platform.machine() == "x86_64" else 1
    assert counts["Ir"] // 100000 - others == checks["branches"]["expected"] / turns(checks["branches"])


@pytest.mark.slow
def test_simulated_caches_miss_as_often_as_expected(tmp_path):
    machine = f"l2:{os.cpu_count()}(size=1048576) l1d:1(size=32768) core:1 pu:1"
    found = run(BENCH, "validate", "--json", "l[12]*", env={"HWLOC_SYNTHETIC": machine}).stdout
    for check, counter in zip(json.loads(found)["checks"], ("D1mr", "DLmr"), strict=True):
        counts = simulate(check["kernel"], tmp_path, "--D1=32768,8,64", "--LL=1048576,16,64")
        assert counts["scatter"][counter] == pytest.approx(check["expected"], rel=0.01)


@pytest.mark.slow
def test_a_simulated_tlb_misses_as_often_as_expected(checks, tmp_path):
    """A cache whose lines are pages, with 4,096 entries."""
    page = os.sysconf("SC_PAGESIZE")
    counts = simulate(checks["dtlb.misses"]["kernel"], tmp_path, f"--D1={4096 * page},8,{page}")["scatter"]
    assert counts["D1mr"] - 65536 == pytest.approx(checks["dtlb.misses"]["expected"] * 15 / 16, rel=0.01)


@pytest.mark.parametrize("kernel, counter", [("read", "D1mr"), ("write", "D1mw")])
@pytest.mark.slow
def test_the_memory_kernels_move_each_line_once_in_a_turn(tmp_path, kernel, counter):
    counts = simulate(f"{kernel},3,4194304", tmp_path, "--D1=32768,8,64")
    assert sum(each[counter] for each in counts.values()) == pytest.approx(3 * 4194304 / 64, rel=1e-3)


@pytest.mark.slow
def test_the_mix_runs_the_expected_flops(checks, tmp_path):
    counts = simulate("flops.mixed,1", tmp_path)
    mixed = checks["flops"]
    # Valgrind's CPU can lack vectors that this one has.
    runnable = [name for name, check in checks.items()
                if re.match(r"flops\..p\.", name) and "this CPU has no" not in (check["reason"] or "")]
    assert len(counts) >= 8
    for name, each in counts.items():
        alone = checks["flops." + name.replace("_", ".")]
        assert each["Bc"] * alone["expected"] / turns(alone) == mixed["expected"] / turns(mixed) / len(runnable)
