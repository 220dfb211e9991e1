"""Counting on a hardware PMU: QEMU's, with six counters and one for cycles, under a real kernel.

One instruction there takes one cycle and one nanosecond. A counter also sees the other
CPU's instructions, so the exact cases come after that CPU is taken offline. The machine boots once.
"""
import pytest

from support.vm import boot, copies

TURNS = 100_000_000
STAT = "pm-stat --json -o -"
NOBODY = f"restricted nobody {STAT}"


def ratios(count):
    """Metrics that each need a counter of their own beside a shared one."""
    return " ".join(f"--metric 'm{k}={{cpu/inst_retired,name=i{k}/u}} / {{instructions:u}}'"
                    for k in range(count))


CASES = {
    "eleven_per_cpu": f"{STAT} --per cpu -e {copies(11)} known loop-hops {TURNS} 0 1",
    "per_cpu": f"{STAT} --per cpu -I 5 -e instructions:u known loop-hops 10000000 0 1",
    "many_threads": f"{STAT} --per thread -e instructions:u known short-threads 500",
    "all_cpus": f"{STAT} -a --per cpu -e instructions:u --pin 1 known loop 10000000",
    "process": f"known spin 9000 & {STAT} -p $! --per cpu -e instructions,cycles --duration 0.1; kill $!",
    "attached": "(sleep 1; echo; sleep 1) | known attachable 100 >/dev/null & sleep 0.5;"
                f"{STAT} -p $! --per thread -e syscalls:sys_enter_write",
    "topology": "pm-topology --json",
    "hotplug": f"{STAT} -a -e cpu-clock sh -c 'echo 0 >/sys/devices/system/cpu/cpu1/online; sleep 1'",
    # From here on there is one CPU. The loader's own work varies a little with its addresses.
    "steady": "sysctl -qw kernel.randomize_va_space=0",
    "short": f"{STAT} -e instructions:u known loop 1000000",
    "long": f"{STAT} -e instructions:u known loop 3000000",
    "default": f"{STAT} known loop {TURNS}",
    "six": f"{STAT} -e {copies(6)},cycles known loop {TURNS}",
    "eleven": f"{STAT} -e {copies(11)} known loop {4 * TURNS}",
    "eleven_per_thread": f"{STAT} --per thread -e {copies(11)} known loopers {TURNS} 2",
    "eleven_timeline": f"{STAT} -I 100 -e {copies(11)} known loop {2 * TURNS}",
    "per_thread": f"{NOBODY} --per thread -e instructions,cycles known loopers 10000000 5",
    "per_process": f"{NOBODY} --per process -g WAIT -e instructions "
                   "sh -c 'known loop 10000000; known loop 20000000; :'",
    "oversized": f"{STAT} -e '{{{copies(7)}}}' known loop 1000000",
    "weak": f"{STAT} -e '{{{copies(7)}}}:W' known loop {TURNS}",
    "starved": f"{STAT} -e '{copies(1, 9)}D,{{{copies(6)}}}' known loop 10000000",
    "overpinned": f"{STAT} -e {copies(7).replace('/u', '/uD')} known loop 1000000",
    "ratios": f"{STAT} {ratios(8)} known loop {2 * TURNS}",
    "exact": f"{STAT} --exact -e {copies(11)} sh -c 'echo >>/tmp/runs; exec known loop 1000000'",
    "runs": "wc -l </tmp/runs",
    "exact_ratios": f"{STAT} --exact {ratios(8)} --metric 'rate=i7 / time' known loop 10000000",
    "cpi": f"{STAT} -g CPI,BRANCH -e PAPI_TOT_INS:uk,INST_RETIRED,L1D_CACHE_REFILL known loop 10000000",
    "narrowed": f"{NOBODY} known loop {TURNS}",
    "events": "pm-list events --json",
    "doctor": "restricted nobody pm-list doctor --json",
    "denied": f"sysctl -qw kernel.perf_event_paranoid=3; {NOBODY} known pages 1000",
    "denied_sleeps": f"{NOBODY} known sleeps 100",
}


@pytest.fixture(scope="module")
def vm():
    return boot(CASES, cpus=2)


def test_loops_that_differ_by_2n_instructions_count_exactly_2n_apart(vm):
    assert vm("long")["instructions:u"] - vm("short")["instructions:u"] == 2 * 2_000_000


@pytest.mark.timing
def test_the_default_metrics(vm):
    result = vm("default")
    assert result["instructions"] == pytest.approx(2 * TURNS, rel=0.02)
    assert result["ipc"] == pytest.approx(1, rel=0.001)
    assert result["clock"] == pytest.approx(1e9, rel=0.01)
    assert "no such event" in result.reason("branches")


def test_events_that_fit_the_counters_are_counted(vm):
    assert {record["status"] for record in vm("six").document["values"]} == {"counted"}


@pytest.mark.timing
def test_eleven_events_on_six_counters_are_each_within_one_percent(vm):
    for k in range(11):
        record = vm("eleven").record(f"i{k}")
        assert record["status"] == "estimated" and 0.4 < record["coverage"] < 0.7
        assert record["value"] == pytest.approx(8 * TURNS, rel=0.01)


@pytest.mark.parametrize("case, by, label, expected", [
    ("eleven_per_cpu", "cpu", "cpu", {0: 2 * TURNS, 1: 4 * TURNS}),
    ("eleven_per_thread", "thread", "thread_name", {"worker1": 2 * TURNS, "worker2": 4 * TURNS})])
@pytest.mark.timing
def test_multiplexed_parts_are_scaled_once(vm, case, by, label, expected):
    for name in (f"i{k}" for k in range(11)):
        parts = vm(case).split(name, by, label)
        assert vm(case)[name] == pytest.approx(6 * TURNS, rel=0.02)
        assert {key: parts[key] for key in expected} == pytest.approx(expected, rel=0.03)
        # The main thread only waits, and can end before its counter gets a turn. The total allows for its time.
        rest = vm(case)[name] - sum(filter(None, parts.values()))
        unavailable = [key for key, value in parts.items() if value is None]
        assert (unavailable, rest) == ([], 0) or unavailable == ["known"] and 0 < rest < 2e6


@pytest.mark.timing
def test_multiplexed_intervals_add_up(vm):
    result = vm("eleven_timeline")
    for name in (f"i{k}" for k in range(11)):
        assert result[name] == pytest.approx(4 * TURNS, rel=0.01)
        *whole, last = result.records(name, "time_s")
        rest = result[name] - sum(each["value"] for each in whole)
        if last["value"] is None:
            # The last interval can end before the counter gets a turn. The total allows for its time.
            assert "never got a turn" in last["reason"]
            assert rest == pytest.approx(last["interval_s"] * 1e9, rel=0.2)
        else:
            assert rest == last["value"]


@pytest.mark.timing
def test_time_on_another_cpu_is_not_taken_for_multiplexing(vm):
    result = vm("per_cpu")
    assert {record["status"] for record in result.document["values"]} == {"counted"}
    assert result.split("instructions:u", "cpu") == pytest.approx({0: 2e7, 1: 4e7}, rel=0.02)


def test_each_process_has_its_own_count_beside_its_waits(vm):
    counts, running = (vm("per_process").split(name, "pid", "command") for name in ("instructions", "running"))
    for turns in (10_000_000, 20_000_000):
        assert counts[f"known loop {turns}"] == pytest.approx(2 * turns, rel=0.02)
        assert running[f"known loop {turns}"] > 0.8


def test_threads_are_counted_without_root(vm):
    parts = vm("per_thread").split("instructions", "thread", "thread_name")
    assert sum(parts.values()) == vm("per_thread")["instructions"]
    for k in range(1, 6):
        assert parts[f"worker{k}"] == pytest.approx(2e7 * k, abs=2e4)
    assert {record["status"] for record in vm("per_thread").document["values"]} == {"counted"}
    assert len(list(filter(None, vm("many_threads").split("instructions:u", "thread").values()))) == 501


@pytest.mark.timing
def test_a_group_that_cannot_fit_or_never_runs_is_unavailable_and_not_zero(vm):
    assert "does not fit" in vm("oversized").reason("i6") and vm("oversized")["i5"] > 2e6
    assert vm("weak")["i6"] == pytest.approx(2 * TURNS, rel=0.05)
    assert "never got a turn" in vm("starved").reason("i0") and vm("starved")["i9"] > 2e7
    assert vm("overpinned").reason("i6") and vm("overpinned").record("i5")["value"] > 2e6


def test_a_ratios_events_cover_the_same_time(vm):
    result = vm("ratios")
    assert [(result[f"m{k}"], result.record(f"m{k}")["status"]) for k in range(8)] == [
        (1, "estimated")] * 8
    assert result.definition("m7")["formula"] == "i7 / {instructions:u#2}"


def test_exact_runs_the_command_once_for_each_pass(vm):
    assert vm("runs") == 2
    records = [vm("exact").record(f"i{k}") for k in range(11)]
    assert {record["status"] for record in records} == {"counted"}
    assert [record["value"] for record in records] == pytest.approx([records[0]["value"]] * 11, rel=0.001)
    result = vm("exact_ratios")
    assert {record["status"] for record in result.document["values"]} == {"counted"}
    assert [result[f"m{k}"] for k in range(8)] == [1] * 8
    assert result["rate"] == pytest.approx(result["i7"] / result["elapsed#2"])


def test_groups_presets_and_native_names_on_a_cpu_without_a_file(vm):
    result = vm("cpi")
    assert result["cpi"] == pytest.approx(1, rel=0.001)
    assert result["INST_RETIRED"] == pytest.approx(result["PAPI_TOT_INS:uk"], rel=0.001)
    assert result.reason("branch_miss_ratio") and result.reason("L1D_CACHE_REFILL")


@pytest.mark.timing
def test_cpus_and_processes(vm):
    assert vm("all_cpus").split("instructions:u", "cpu")[1] == pytest.approx(2e7, rel=0.03)
    assert vm("process").record("instructions")["status"] == "counted"
    assert vm("process")["ipc"] == pytest.approx(1, rel=0.01)
    assert "CPU 1 went offline" in vm("hotplug").notes


@pytest.mark.timing
def test_an_attached_process_has_true_rows_whether_or_not_the_kernel_records_ended_threads(vm):
    rows = vm("attached").split("syscalls:sys_enter_write", "thread", "thread_name")
    assert (rows.pop("worker1"), rows.pop("worker2")) == (100, 200)
    assert rows in ({"known": 0, "worker3": 300}, {"known": None, "worker3": None, "(several threads)": 300})


@pytest.mark.timing
def test_without_root_the_clock_is_that_of_user_space(vm):
    result = vm("narrowed")
    assert result.record("instructions")["user_only"]
    assert result["clock"] == pytest.approx(1e9, rel=0.05)
    assert "proc::user-time" in result.definition("clock")["formula"]


def test_paranoid_3_falls_back_to_process_accounting(vm):
    result = vm("denied")
    assert "perf_event_paranoid is 3" in result.reason("cycles")
    assert result.reason("cycles") == result.reason("cpu-migrations")
    assert 1000 < result["page-faults"] < 1200 and result["task-clock"] > 0
    assert vm("denied_sleeps")["context-switches"] >= 100


def test_the_other_tools_see_the_pmu(vm):
    names = {event["name"] for event in vm("events")["events"]}
    assert {"cycles", "instructions", "armv8_pmuv3/inst_retired/"} <= names
    assert not {"branches", "L1D_CACHE_REFILL"} & names
    checks = {check["name"]: check["ok"] for check in vm("doctor")["checks"]}
    assert checks["pmu"] and checks["user-space-reads"] and not checks["paranoid"]
    assert vm("topology")["counts"]["threads"] == 2
