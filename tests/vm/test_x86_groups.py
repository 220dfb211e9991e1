"""Every shipped group on the x86 machines, in total and in a region, against the values that the known rates give.

The expected values come from the files under groups/ through Python's own arithmetic. pm-stat shares the command's
CPU, since a second busy CPU would slow the first.
"""
import itertools

import pytest

from support.cpu_files import GROUPS, core_pmus
from support.x86_counts import SECONDS_PER_INSTRUCTION, START_UP, TOP_DOWN, USER_START_UP, Work, made_up_rate
from support.x86_vm import MACHINES, on

SYSTEM_GROUPS = ["GPU", "IO", "OS", "SCHED", "WAIT"]
# SIM runs its command under Valgrind, where no other group has values.
COUNTER_GROUPS = [name for name in GROUPS if name not in [*SYSTEM_GROUPS, "SIM"]]
# Timer interrupts add this share of instructions at most, and with multiplexing a little more for each group.
TICKS = 0.015
MULTIPLEXING = 0.002
TICK_S = 0.004
ERRORS = {"counted": 0.001, "estimated": 0.02}
# A metric that fits in no single pass joins counts of several, in which the kernel's work differs.
ERRORS_OF_PASSES = {**ERRORS, "counted": 0.01}

on_each_kind_of_core = pytest.mark.parametrize(
    "x86, pin", [*((machine, 0) for machine in MACHINES), ("alderlake", 1)], indirect=["x86"])


def measure(x86, pin, groups, loop, flags="", nobody=False):
    arguments = f"--pin {pin} {flags} -g {','.join(groups)} work spin {loop}"
    return x86.stat(arguments, f"REGIONS=1 taskset -c {pin}", nobody)


def records_of(result, group, by):
    return {record["name"]: record for record in result.document["values"]
            if record.get("group") == group and record["by"] == by}


def extremes(x86, pin, result, loop, overhead, by, nobody):
    """The Works at the ends of what the counts and times can be."""
    most = loop * (1 + overhead) + (0 if by else START_UP)
    counts = (loop, loop + (1000 if by else USER_START_UP) if nobody else most)
    # The kernel can borrow a moment for work on the other CPU.
    cpu_times = (loop * SECONDS_PER_INSTRUCTION, most * SECONDS_PER_INSTRUCTION + TICK_S)
    # A command also waits for the host's files, so its elapsed time is not known. Each pass has its own.
    elapsed = [record["value"] for record in result.document["values"]
               if record["name"].partition("#")[0] == "elapsed" and record["by"] == by]
    assert cpu_times[0] <= min(elapsed) and (not by or max(elapsed) <= cpu_times[1])
    # The kernel divides CPU time between itself and user space by ticks, and gives interrupts to the latter.
    busy_errors = (-3 * TICK_S, 3 * TICK_S + overhead * cpu_times[0]) if nobody else (0, TICK_S)
    pmu = ("cpu_core", "cpu_atom")[pin] if "cpu_core" in core_pmus(x86.cpu) else None
    return [Work(x86.cpu, x86.kernel, pmu, not nobody, count, elapsed_s, cpu_s,
                 count * SECONDS_PER_INSTRUCTION + error)
            for count, elapsed_s, cpu_s, error
            in itertools.product(counts, {min(elapsed), max(elapsed)}, cpu_times, busy_errors)]


def mistakes(records, group, works, errors):
    """The metrics that lie outside their range, or that have a value where none can be had, or the reverse."""
    for metric in GROUPS[group]["metrics"]:
        name, record = metric["name"], records.get(metric["name"], {"value": None})
        values = {work.metric(group, name) for work in works}
        if "fallback_for" in metric and works[0].metric(group, metric["fallback_for"]) is not None:
            values = {None}
        if None in values or record["value"] is None:
            is_right = None in values and record["value"] is None
        else:
            # A share can be the small difference of two large counts.
            scale = max(*map(abs, values), metric["unit"] == "share")
            # Socket-wide events start a moment before the command, and stop a moment after it.
            error = scale * (errors[record["status"]] + ("scope" in record) * TICK_S / works[0].elapsed_s)
            is_right = min(values) - error <= record["value"] <= max(values) + error
        if not is_right:
            yield f"{group}: {name} should be within {values}, but is {record}"


def check(x86, pin, groups, loop, flags="", nobody=False, region_groups=None):
    result = measure(x86, pin, groups, loop, flags, nobody)
    overhead, errors = (TICKS, ERRORS_OF_PASSES) if "--exact" in flags else (TICKS + MULTIPLEXING * len(groups), ERRORS)
    found = []
    for by, checked in (([], groups), (["region"], region_groups or groups)):
        works = extremes(x86, pin, result, loop, overhead, by, nobody)
        for group in checked:
            found += (f"{by} {each}" for each in mistakes(records_of(result, group, by), group, works, errors))
    assert not found, "\n".join(found)
    return result


@on_each_kind_of_core
@pytest.mark.parametrize("group", COUNTER_GROUPS)
def test_a_group_as_root_beside_the_watchdog(x86, pin, group):
    check(x86, pin, [group], 50_000_000)


@on("zen4-6.1")
@pytest.mark.parametrize("group", ["L3", "TMA"])
def test_a_group_on_an_older_amd_driver(x86, group):
    check(x86, 0, [group], 50_000_000)


@pytest.mark.timing
@on_each_kind_of_core
def test_all_groups_at_once_as_nobody(x86, pin):
    # On a hybrid CPU, a region cannot scale an event that only one kind of core has.
    region_groups = ["CLOCK", "CPI"] if x86.cpu == "alderlake" else None
    result = check(x86, pin, COUNTER_GROUPS, 800_000_000, nobody=True, region_groups=region_groups)
    assert region_groups is None or not records_of(result, "BRANCH", ["region"]) and "per region" in result.notes


@on_each_kind_of_core
def test_all_groups_exactly_without_the_watchdog(x86, pin):
    x86.sysctl(nmi_watchdog=0)
    result = check(x86, pin, COUNTER_GROUPS, 10_000_000, "--exact")
    assert "estimated" not in {record["status"] for record in result.document["values"]}


@on("meteorlake")
@pytest.mark.parametrize("pin", [0, 1])
def test_the_groups_in_which_meteor_lake_differs_from_alder_lake(x86, pin):
    check(x86, pin, ["BRANCH", "FLOPS_DP", "FLOPS_SP", "L2", "L3", "TMA"], 10_000_000, "--exact")


@pytest.mark.parametrize("x86, pin", [("sapphirerapids", 0), ("alderlake", 0), ("alderlake", 1), ("skylakex", 0)],
                         indirect=["x86"])
def test_a_cpu_without_a_file_has_top_down_from_sysfs(x86, pin):
    x86.output(f"""mkdir cpus && echo '{{"extends": "generic"}}' >cpus/{x86.cpu}.json""")
    result = x86.stat(f"--pin {pin} --exact -g TMA work spin 2e7", f"PM_GROUPS_PATH=/job taskset -c {pin}", nobody=True)
    names = ["retiring", "bad_speculation", "frontend_bound", "backend_bound",
             "heavy_operations", "branch_mispredicts", "fetch_latency", "memory_bound"]
    if x86.cpu == "skylakex":
        # Linux scales cycles and recovery cycles to four slots each.
        total, issued, retired, empty = 4 / 2, made_up_rate(0x0e, 1), made_up_rate(0xc2, 2), made_up_rate(0x9c, 1)
        recovery = 4 * made_up_rate(0x0d, 1)
        slots = [retired, issued - retired + recovery, empty, total - empty - issued - recovery]
    else:
        slots = [made_up_rate(event) for event in (0xc2, 0x73, 0x71, 0x74)] if pin else TOP_DOWN
    shares = {name: record["value"] for name, record in records_of(result, "TMA", []).items()
              if name in names and record["value"] is not None}
    assert shares == pytest.approx({name: part / sum(slots[:4]) for name, part in zip(names, slots)}, abs=0.002)


@on(*MACHINES)
def test_the_groups_that_need_no_pmu(x86):
    result = measure(x86, 0, SYSTEM_GROUPS, 100_000_000)
    loop_s = 100_000_000 * SECONDS_PER_INSTRUCTION
    total, region = ({record["name"]: record["value"] for group in SYSTEM_GROUPS
                      for record in records_of(result, group, by).values()} for by in ([], ["region"]))
    assert {record["status"] for record in records_of(result, "GPU", []).values()} == {"unavailable"}
    most_s = loop_s * (1 + TICKS) + START_UP * SECONDS_PER_INSTRUCTION
    assert loop_s - 4 * TICK_S < total["user_time"] and loop_s < total["user_time"] + total["system_time"] < most_s
    assert 30 < total["minor_faults"] < 1000 and 1 << 20 < total["peak_memory"] < 16 << 20
    assert total["write_volume"] == total["migration_rate"] == total["machine_steal_time"] == 0
    assert region["user_time"] == pytest.approx(loop_s, abs=4 * TICK_S)
    assert region["cpus_busy"] == pytest.approx(1, abs=TICKS)
    assert region["waits"] == region["major_faults"] == region["read_volume"] == region["write_volume"] == 0
