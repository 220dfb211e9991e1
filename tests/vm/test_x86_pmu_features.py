"""User-space reads, top-down with slots, uncore PMUs and energy on the x86 machines."""
import json

import pytest

from support.x86_counts import (MEMORY_CONTROLLERS, PACKAGE_WATTS, SLOTS_PER_INSTRUCTION, TOP_DOWN, USER_START_UP,
                                made_up_rate, raw_events)
from support.x86_vm import MACHINES, on

TOP_DOWN_EVENTS = [f"topdown-{name}" for name in ("retiring", "bad-spec", "fe-bound", "be-bound", "heavy-ops",
                                                  "br-mispredict", "fetch-lat", "mem-bound")]
SET = {"instructions:u": 1, "cycles:u": 1 / 2, **raw_events(2)}
FORBID_RDPMC = "for file in /sys/devices/cpu*/rdpmc; do echo 0 >$file; done"


def set_counts(x86, events, turns, cpu=0):
    command = f"TEST_EVENTS={','.join(events)} taskset -c {cpu} with_event_sets loop {turns} 1"
    return json.loads(x86.output(command, nobody=True))


def read_path(x86):
    document = json.loads(x86.output("taskset -c 0 pm-bench read --json --samples 20 -e instructions", nobody=True))
    return next(each["path"] for each in document["operations"] if each["name"] == "read")


@on(*MACHINES)
@pytest.mark.parametrize("rdpmc", [True, False], ids=["rdpmc", "read"])
def test_an_event_set_reads_exact_counts(x86, rdpmc):
    if not rdpmc:
        x86.output(FORBID_RDPMC)
    # On a hybrid CPU, rdpmc could fault after a move to the other kind of core.
    assert ("rdpmc" in read_path(x86)) == (rdpmc and x86.cpu != "alderlake")
    for cpu in (0, 1) if x86.cpu == "alderlake" else (0,):
        short, long = (set_counts(x86, SET, turns, cpu=cpu) for turns in (1_280_000, 3_840_000))
        assert short["coverage"] == long["coverage"] == 1
        assert [b - a for a, b in zip(short["counts"], long["counts"])] == pytest.approx(
            [5_120_000 * rate for rate in SET.values()], abs=10)


@on(*MACHINES)
def test_a_multiplexed_event_set_is_scaled_and_says_so(x86):
    events = raw_events(12)
    x86.shorten_turns()
    found = set_counts(x86, events, 15_000_000)
    assert found["counts"] == pytest.approx([3e7 * rate for rate in events.values()], rel=0.02)
    assert 0.2 < found["coverage"] < 0.7


@on("skylakex", "zen3")
def test_a_read_in_user_space_makes_no_system_call(x86):
    command = "TEST_EVENTS=instructions with_event_sets read-cost 1000"
    direct = json.loads(x86.output(command))
    x86.output(FORBID_RDPMC)
    assert direct["c"] * 3 < json.loads(x86.output(command))["c"]


@on("sapphirerapids", "alderlake")
@pytest.mark.parametrize("slots", ["", "slots,"], ids=["implied", "named"])
def test_top_down_events_are_their_shares_of_the_slots(x86, slots):
    names = [f"cpu_core/{name}/" if x86.cpu == "alderlake" else name for name in TOP_DOWN_EVENTS]
    result = x86.stat(f"--pin 0 -e {','.join(names[:4])},{slots}{','.join(names[4:])} work spin 1e8", "REGIONS=1", True)
    rates = {name: SLOTS_PER_INSTRUCTION * part / 255 for name, part in zip(names, TOP_DOWN)}
    for name, rate in {**rates, **({"slots": SLOTS_PER_INSTRUCTION} if slots else {})}.items():
        (region,) = result.records(name, "region")
        assert region["status"] == result.record(name)["status"] == "counted"
        assert region["value"] == pytest.approx(1e8 * rate, rel=1e-4)
        assert 1e8 < result[name] / rate < 1e8 + USER_START_UP


@pytest.mark.parametrize("x86, pin, verdict", [
    ("sapphirerapids", 0, "memory"), ("alderlake", 0, "memory"), ("alderlake", 1, "machine clears")], indirect=["x86"])
def test_the_top_down_verdict_is_the_same_however_the_events_are_multiplexed(x86, pin, verdict):
    for groups in ("TMA", "TMA,L2,TLB", "FLOPS_SP,L3,TMA"):
        (found,) = x86.stat(f"--pin {pin} -g {groups} work spin 3e7").document["verdicts"]
        assert found["text"].startswith(f"The bottleneck is {verdict}:")


@on("zen3", "zen4-6.1", "zen5")
@pytest.mark.parametrize("target", ["", "-a --per socket", "-C 1"])
def test_uncore_events_count_the_socket_once_also_when_multiplexed(x86, target):
    # The L3 has six counters, and the fabric four or sixteen.
    rates = {**{f"amd_l3/event=4,umask={k}/": made_up_rate(4, k) for k in range(9)},
             "amd_df/event=7,umask=0x38/": made_up_rate(7, 0x38)}
    result = x86.stat(f"{target} -e {','.join(rates)} work spin 1e8")
    for name, rate in rates.items():
        record = result.record(name)
        assert (record["scope"], record["status"]) == ("socket", "estimated" if "l3" in name else "counted")
        assert record["value"] == pytest.approx(result["elapsed"] * 1e9 * rate, rel=0.02)


@on("zen5")
def test_the_memory_controllers_are_added_up(x86):
    result = x86.stat("-e amd_umc/event=0xa/,amd_umc_2/event=0xa/ work spin 1e8")
    one = result["elapsed"] * 1e9 * made_up_rate(0xa)
    assert result["amd_umc_2/event=0xa/"] == pytest.approx(one, rel=0.02)
    assert result["amd_umc/event=0xa/"] == pytest.approx(MEMORY_CONTROLLERS * one, rel=0.02)


@on("zen3")
def test_nobody_is_told_why_there_are_no_uncore_counts(x86):
    assert "perf_event_paranoid" in x86.stat("-g MEM work spin 1e6", nobody=True).reason("memory_volume")


@on(*MACHINES)
def test_energy_is_in_joules_from_both_of_its_sources(x86):
    result = x86.stat("-I 100 -e power/energy-pkg/,sys::energy.package work spin 1e8")
    for name in ("power/energy-pkg/", "sys::energy.package"):
        assert result.record(name)["unit"] == "J"
        assert result[name] == pytest.approx(PACKAGE_WATTS * result["elapsed"], rel=0.02)
        for each in result.records(name, "time_s")[1:-1]:
            assert each["value"] == pytest.approx(PACKAGE_WATTS * each["interval_s"], rel=0.02)


@on("sapphirerapids", "alderlake")
def test_validate_finds_that_made_up_shares_do_not_fit_its_kernel(x86):
    process = x86.run("pm-bench validate --json topdown.arithmetic", nobody=True)
    large, *small = json.loads(process.stdout)["checks"]
    retiring, _, _, backend, *_, memory = (part / 255 for part in TOP_DOWN)
    assert (process.returncode, large["reason"]) == (1, "the kernel lands in retiring, and not in core_bound")
    assert (large["measured"], large["low"]) == pytest.approx((backend - memory, retiring), abs=0.005)
    # The small cores do not split the back end.
    assert [(each["event"], each["verdict"]) for each in small] == [("backend_bound", "fail")] * (
        x86.cpu == "alderlake")
