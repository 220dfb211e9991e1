"""The library on Intel's and AMD's drivers. Zen 3 has room for FOUR once, and only Alder Lake's large cores twice."""
import json

import pytest

from support.stat import Result
from support.x86_vm import on

FOUR = "instructions:u,cycles:u,branches:u,branch-misses:u"
THREE = FOUR.rpartition(",")[0]
INSTRUCTIONS = "instructions:u"
REGIONS = "REGIONS=1"
# The most instructions that starting `work` and its regions take, with a wrapper.
START_UP = 6_000_000


def statuses(result):
    return {each["status"] for each in result.document["values"] if each["name"].endswith(":u")}


def assert_counted(result, loops, in_regions=True):
    assert statuses(result) == {"counted"}
    assert 0 < result[INSTRUCTIONS] - loops < START_UP
    if in_regions:
        assert result.split(INSTRUCTIONS, "region") == {"spin": pytest.approx(loops, abs=20_000)}


@on("zen3")
@pytest.mark.parametrize("wrapper", ["", "unshare -pf --mount-proc"])
def test_each_thread_has_its_count_also_in_a_pid_namespace(x86, wrapper):
    result = x86.stat(f"-e {FOUR} --per thread {wrapper} work threads 2e7", before=REGIONS)
    assert_counted(result, 6e7)
    totals = result.split(INSTRUCTIONS, "thread")
    for each in result.records(INSTRUCTIONS, "region", "thread"):
        assert 0 < totals[each["thread"]] - each["value"] < 1_000_000


@on("zen3", "alderlake")
def test_every_interval_is_counted_and_has_the_known_ratio(x86):
    result = x86.stat(f"-e {FOUR} -I 20 work threads 4e7", before=REGIONS)
    assert_counted(result, 1.2e8)
    instructions, cycles = (result.split(name, "time_s") for name in (INSTRUCTIONS, "cycles:u"))
    assert sum(instructions.values()) == result[INSTRUCTIONS]
    assert instructions == pytest.approx({time: 2 * count for time, count in cycles.items()}, abs=1000)


@on("alderlake")
@pytest.mark.parametrize("events", [FOUR, f"{FOUR},cpu_core/branches/u"])
def test_a_thread_that_moves_to_another_kind_of_core_is_counted(x86, events):
    assert_counted(x86.stat(f"-e {events} work migrate 5e7", before=REGIONS), 5.1e7)


@on("sapphirerapids", "alderlake")
def test_top_down_is_counted_in_total_though_its_slots_fit_only_once(x86):
    result = x86.stat("--pin 0 -g TMA work spin 2e7", before=REGIONS)
    for record in result.record("retiring"), *result.records("retiring", "region"):
        assert (record["status"], record["value"]) == ("counted", pytest.approx(0.4, abs=0.01))
    assert result.records("retiring", "region")


@on("zen3")
def test_a_delay_leaves_the_totals_counted(x86):
    result = x86.stat(f"-e {FOUR} -D 100 work spin 1e9", before=REGIONS)
    assert statuses(result) == {"counted"} and 1e8 < result[INSTRUCTIONS] < 1e9 + START_UP


@on("zen3")
def test_nothing_is_counted_twice_if_the_watchdog_frees_its_counter(x86):
    command = "sh -c 'echo 0 >/proc/sys/kernel/nmi_watchdog; work spin 5e7; true'"
    assert_counted(x86.stat(f"-e {THREE} {command}", before=REGIONS), 5e7)


@on("zen3")
@pytest.mark.parametrize("arguments, why", [(f"-e {FOUR} --per cpu", "Counting by CPU"),
                                            (f"-e '{{{FOUR},page-faults:u}}'", "As they are grouped")])
def test_regions_go_without_hardware_events_sooner_than_spoil_the_totals(x86, arguments, why):
    result = x86.stat(f"{arguments} work spin 2e7", before=REGIONS)
    assert_counted(result, 2e7, in_regions=False)
    assert not result.records(INSTRUCTIONS, "region") and why in result.notes


@on("zen3")
@pytest.mark.parametrize("outer, inner, has_room", [(INSTRUCTIONS, FOUR, False), ("page-faults", FOUR, True),
                                                    (INSTRUCTIONS, "instructions:u,branches:u", True)])
def test_an_outer_pm_stat_loses_nothing_to_an_inner_ones_regions(x86, outer, inner, has_room):
    result = x86.stat(f"-e {outer} pm-stat --json -o - -e {inner} work spin 2e7", before=REGIONS)
    nested = Result(json.loads(result.stdout))
    assert result.record(outer)["status"] == "counted"
    assert outer != INSTRUCTIONS or result[outer] > nested[outer]
    assert_counted(nested, 2e7, in_regions=has_room)
    assert ("An outer pm-stat" in nested.notes) != has_room


@on("zen3")
def test_the_totals_of_many_threads_stay_exact_when_they_give_up_their_descriptors(x86):
    result = x86.stat(f"-e {FOUR} sh -c 'ulimit -n 256; with_descriptors opens-all 20 1; true'")
    assert result.record(INSTRUCTIONS)["status"] == "counted"
    assert result.stdout == x86.output("ulimit -n 256; with_descriptors opens-all 20 0")


@on("zen3", "alderlake")
def test_hardware_counters_whose_descriptors_are_replaced_are_true_or_unavailable(x86):
    result = x86.stat(f"-e {FOUR} with_descriptors in-region", before="TEST_FILE=pipe")
    assert result.record(INSTRUCTIONS)["status"] == "counted"
    (region,) = result.records(INSTRUCTIONS, "region")
    # Zen's are read from registers, which needs no descriptor.
    assert 0 < region["value"] < result[INSTRUCTIONS] if x86.cpu == "zen3" else "closed the" in region["reason"]
    _, stopped, again = x86.output(f"TEST_FILE=counter TEST_EVENTS={FOUR} with_descriptors in-set 0").splitlines()
    assert "closed the descriptors" in stopped and int(again) == pytest.approx(2e6, abs=100_000)


@on("zen3", "alderlake")
def test_a_hybrid_cpus_counters_are_not_read_with_rdpmc(x86):
    event = "cpu_core/instructions/u" if x86.cpu == "alderlake" else INSTRUCTIONS
    costs = json.loads(x86.output(f"taskset -c 0 pm-bench read --json --samples 10 -e {event}"))
    (path,) = (each["path"] for each in costs["operations"] if each["name"] == "read")
    assert path == ("read()" if x86.cpu == "alderlake" else "rdpmc")


@on("zen3")
@pytest.mark.parametrize("nobody", [False, True])
def test_presets_count_user_space_for_every_user(x86, nobody):
    events = "PAPI_TOT_INS,PAPI_BR_INS,instructions"
    values, user_only = x86.output(f"TEST_EVENTS={events} with_event_sets domains 1024", nobody).splitlines()
    instructions, branches, plain = json.loads(values)["counts"]
    assert 4 * 1024 <= instructions < 50_000 and 0 < branches < instructions / 4
    assert user_only.split() == ["1", "1", "1" if nobody else "0"] and (plain > 1_000_000) != nobody


@on("zen3")
def test_a_preset_of_a_whole_socket_keeps_the_kernel(x86):
    result = x86.stat("-e PAPI_L3_TCM work spin 1e6")
    assert result["PAPI_L3_TCM"] > 0 and not result.definition("PAPI_L3_TCM").get("user_only")
