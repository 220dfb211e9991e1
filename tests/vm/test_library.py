"""The library on QEMU's PMU, which has six counters and one for cycles, and counts instructions exactly."""
import pytest

from support.vm import boot, copies

STAT = "pm-stat --json -o -"
NOBODY = f"restricted nobody {STAT}"
FOUR = copies(4)
SHORT = "with_regions loops 2 200 5000"
LONG = "with_regions loops 2 2 20000000"
PROCESS = "with_steps both:spin=3e6 process=loop both:spin=2e7 new:spin=1e7 end=loop both:spin=3e6"
EMPTY_PROCESS = "with_steps both:spin=3e6 process=loop end=loop"
SETS = "with_event_sets"

CASES = {
    "four": f"{NOBODY} -e {FOUR} {SHORT}",
    "four_alone": f"{NOBODY} -e {FOUR} sh -c 'unset PM_SHARED_MEMORY; exec {SHORT}'",
    "braces": f"{STAT} -e '{{{copies(2)}}},{{{copies(2, 2)}}}' {LONG}",
    "six": f"{STAT} -e {copies(6)},cycles {LONG}",
    "two": f"{STAT} -e {copies(2)} {LONG}",
    "default": f"{STAT} {SHORT}",
    "threads": f"{STAT} --per thread -e {FOUR} {LONG}",
    "timeline": f"{STAT} -I 10 -e {FOUR} {LONG}",
    "killed": f"{STAT} -e {FOUR} with_regions dies 9",
    "execs": f"{STAT} -e {FOUR} with_regions execs",
    "crowd": f"{NOBODY} -e {FOUR} with_regions loops 300 1 100000",
    "eleven": f"{STAT} -e {copies(11)} with_regions loops 1 2 100000000",
    "exact": f"{STAT} --exact -e {copies(11)} {SHORT}",
    "by_cpu": f"{STAT} --per cpu -e {FOUR} {SHORT}",
    "by_cpu_two": f"{STAT} --per cpu -e {copies(2)} {SHORT}",
    "alone": f"PM_EVENTS={FOUR} PM_FORMAT=json PM_OUTPUT=- {SHORT}",
    "process_copy": f"{NOBODY} -e {copies(1)} {PROCESS}",
    "process_shared": f"{NOBODY} -e {FOUR} {PROCESS}",
    "process_alone": f"PM_EVENTS={FOUR} PM_FORMAT=json PM_OUTPUT=- {PROCESS}",
    "process_alone_empty": f"PM_EVENTS={FOUR} PM_FORMAT=json PM_OUTPUT=- {EMPTY_PROCESS}",
    "region_cost": f"{STAT} -e instructions with_regions empty 10000",
    "read_cost": f"TEST_EVENTS=instructions {SETS} read-cost 10000",
    "loop": f"TEST_EVENTS={FOUR},page-faults restricted nobody {SETS} loop 10000000 1",
    "longer_loop": f"TEST_EVENTS={FOUR},page-faults restricted nobody {SETS} loop 30000000 1",
    "wrapping": f"TEST_EVENTS=instructions:u,cycles:u {SETS} loop 2200000000 10",
    "multiplexed": f"TEST_EVENTS={copies(11)} {SETS} loop 200000000 1",
    "stretches": f"TEST_EVENTS={copies(10)} {SETS} accumulates 400 500000",
    "turns": f"TEST_EVENTS={copies(6)} {SETS} take-turns 10000000",
    "rates": f"{SETS} rates 10000000",
    "papi": "TEST_EVENTS='PAPI_TOT_INS PAPI_TOT_CYC' restricted nobody with_papi work 10000000 100 1 0",
    "bench": "pm-bench read --json --samples 500 -e instructions",
    "closed": "sysctl -qw kernel.perf_user_access=0; pm-bench read --json --samples 500 -e instructions",
    "closed_loop": f"TEST_EVENTS={FOUR} {SETS} loop 10000000 1",
    "closed_regions": f"{STAT} -e {FOUR} {SHORT}",
}
NAMES = [f"i{k}" for k in range(4)]


@pytest.fixture(scope="module")
def vm():
    return boot(CASES)


def statuses(result):
    return {record["status"] for record in result.document["values"]}


@pytest.mark.parametrize("case", ["four", "closed_regions", "alone", "exact"])
def test_short_regions_are_counted_where_their_events_fit_only_once(vm, case):
    assert statuses(vm(case)) == {"counted"}
    assert vm(case).split("calls", "region") == {"loop": 400}
    for name in NAMES:
        assert 0 < vm(case).split(name, "region")["loop"] - 400 * 10_000 < 400 * 400


def test_totals_with_regions_are_those_without_plus_the_librarys_work(vm):
    for name in NAMES:
        assert 0 < vm("four")[name] - vm("four_alone")[name] < 600_000


@pytest.mark.parametrize("case", ["braces", "six", "two", "threads", "timeline"])
def test_each_instruction_is_in_the_total_once(vm, case):
    assert statuses(vm(case)) == {"counted"}
    assert vm(case)["i1"] == pytest.approx(3 * 80_000_000, rel=0.03)
    assert vm(case).split("i1", "region")["loop"] == pytest.approx(2 * 80_000_000, rel=1e-4)


@pytest.mark.timing
def test_threads_and_intervals_add_up(vm):
    by_name = [(each["thread_name"], each["value"]) for each in vm("threads").records("i0", "thread")]
    assert [value for name, value in by_name if name in ("plain", "marked")] == pytest.approx([8e7] * 3, rel=0.005)
    intervals = vm("timeline").records("i0", "time_s")
    assert sum(each["value"] for each in intervals) == vm("timeline")["i0"]
    assert len(intervals) > 20
    for each in intervals[2:-1]:
        assert each["value"] == pytest.approx(each["interval_s"] * 1e9, rel=0.2)


def test_the_default_metrics_of_a_region(vm):
    assert vm("default").split("ipc", "region")["loop"] == pytest.approx(1, rel=0.01)


def test_totals_survive_a_kill_an_exec_and_many_threads(vm):
    assert vm("killed").record("i0")["status"] == "counted" and vm("killed")["i0"] > 10_000_000
    assert statuses(vm("crowd")) == {"counted"} and vm("execs")["i0"] > 2_000_000
    assert {each["status"] for each in vm("execs").records("i3", "region")} == {"counted"}
    assert list(vm("execs").split("i3", "region")) == ["first program", "outer", "outer/empty"]
    assert vm("crowd")["i0"] == pytest.approx(301 * 200_000, rel=0.25)


@pytest.mark.timing
def test_events_that_do_not_fit_are_estimated_in_regions_too(vm):
    for k in range(11):
        (region,) = vm("eleven").records(f"i{k}", "region")
        assert (region["status"], region["value"]) == ("estimated", pytest.approx(4e8, rel=0.02))
        total = vm("eleven").record(f"i{k}")
        assert (total["status"], total["value"]) == ("estimated", pytest.approx(8e8, rel=0.03))


def test_counting_by_cpu_gives_regions_counters_only_if_it_can_spare_them(vm):
    assert statuses(vm("by_cpu")) == statuses(vm("by_cpu_two")) == {"counted"}
    assert not vm("by_cpu").records("i0", "region") and "no hardware counters for regions" in vm("by_cpu").notes
    assert vm("by_cpu_two").split("i0", "region")["loop"] == pytest.approx(4e6, rel=0.04)


@pytest.mark.parametrize("case", ["process_copy", "process_shared", "process_alone"])
def test_a_region_of_the_process_counts_all_threads(vm, case):
    assert statuses(vm(case)) == {"counted"}
    # Without pm-stat the program reads all counters itself, and so that work is among its own.
    reading = vm("process_alone_empty").split("i0", "region")["loop"] if case == "process_alone" else 0
    assert vm(case).split("i0", "region")["loop"] - reading == pytest.approx(5e7, rel=0.002)


def test_costs_in_instructions(vm):
    assert vm("read_cost")["c"] <= 100 and vm("read_cost")["c++"] <= 100
    assert vm("region_cost").split("instructions", "region")["outer"] <= 450 * 10_000


def test_a_set_reads_exact_counts_with_and_without_the_registers(vm):
    assert [b - a for a, b in zip(vm("loop")["counts"][:4], vm("longer_loop")["counts"])] == [40_000_000] * 4
    assert vm("closed_loop")["counts"] == pytest.approx([20_000_000] * 4, abs=5000)
    paths = [next(each["path"] for each in vm(case)["operations"] if each["name"] == "read")
             for case in ("bench", "closed")]
    assert paths == ["counter registers", "read()"]


def test_counts_go_past_the_registers_32_bits(vm):
    assert vm("wrapping")["counts"] == pytest.approx([4.4e9, 4.4e9], rel=1e-4)


@pytest.mark.timing
def test_a_multiplexed_set_is_scaled_and_says_so(vm):
    assert vm("multiplexed")["counts"] == pytest.approx([4e8] * 11, rel=0.02)
    assert 0.3 < vm("multiplexed")["coverage"] < 0.8


@pytest.mark.timing
def test_stretches_shorter_than_a_turn_on_the_pmu_still_add_up(vm):
    counts = vm("stretches")["counts"]
    # All ten count the same: the loop, and the library's own work.
    assert 4e8 < min(counts) <= max(counts) < min(1.01 * min(counts), 4.2e8) and vm("stretches")["coverage"] < 1


def test_a_stopped_set_leaves_its_counters_to_others(vm):
    assert vm("turns") == {"counts": pytest.approx([8e7] * 6, rel=1e-3), "coverage": 1}


def test_rates(vm):
    assert vm("rates") == {"totals": pytest.approx([0, 2e7, 4e7], rel=0.01), "ipc": pytest.approx(1, rel=0.01),
                           "mixed": -1, "counters": 7}


def test_papis_presets_count_user_space(vm):
    assert vm("papi") == pytest.approx([2e7, 2e7], abs=20_000)
