"""Regions with socket-wide events, and regions of a whole process, against the machines' known rates."""
import pytest

from support.x86_counts import PACKAGE_WATTS, Work
from support.x86_vm import on

FOUR = "instructions:u,cycles:u,branches:u,branch-misses:u"
# Two threads are inside for 0.4 s each, and for 0.6 s together.
OVERLAP = "pass=50 1:begin=a pass=200 2:begin=a pass=200 1:end=a pass=200 2:end=a pass=50"
# The threads run 2e7, 2e7 and 1e7 instructions inside, and more before and after.
LOOP = "both:spin=3e6 process=loop both:spin=2e7 new:spin=1e7 end=loop both:spin=3e6"


def measure(x86, flags, steps, **options):
    return x86.stat(f"{flags} with_steps {steps}", **options)


def counted(region, name):
    assert (region[name]["status"], region[name].get("warning")) == ("counted", None), region[name]
    return region[name]["value"]


def bytes_per_second(x86):
    return Work(x86.cpu, x86.kernel, None, True, 1, 1, 1, 1).metric("MEM", "memory_volume")


@on("sapphirerapids", "zen3", "zen5")
@pytest.mark.parametrize("nobody", [False, True], ids=["powercap", "power-pmu"])
def test_threads_that_overlap_get_the_energy_of_that_time_once(x86, nobody):
    x86.sysctl(perf_event_paranoid=0)
    region = measure(x86, "-g ENERGY", OVERLAP, nobody=nobody).region("a")
    assert counted(region, "package_energy") == pytest.approx(0.6 * PACKAGE_WATTS, rel=0.02)
    assert counted(region, "package_power") == pytest.approx(PACKAGE_WATTS, rel=0.01)
    assert region["package_energy"]["scope"] == "socket"


@on("zen5")
def test_a_kernels_operations_traffic_and_intensity_agree(x86):
    result = measure(x86, "-g MEM_DP", "1:cpu=0 2:cpu=1 repeat=2 both:begin=a both:spin=2e7 both:end=a pass=30")
    region = result.region("a")
    bandwidth = counted(region, "memory_bandwidth")
    assert bandwidth == pytest.approx(bytes_per_second(x86), rel=0.01)
    assert counted(region, "memory_volume") == pytest.approx(bandwidth * region["socket_time"]["value"])
    flops = Work(x86.cpu, x86.kernel, None, True, 8e7, 1, 1, 1).metric("MEM_DP", "dp_rate")
    assert counted(region, "arithmetic_intensity") == pytest.approx(flops / region["memory_volume"]["value"], rel=0.02)
    assert result["memory_bandwidth"] == pytest.approx(bytes_per_second(x86), rel=0.01)


@on("sapphirerapids+2", "zen5+2")
@pytest.mark.parametrize("nobody", [False, True], ids=["powercap", "power-pmu"])
def test_each_of_two_sockets_counts_once(x86, nobody):
    x86.sysctl(perf_event_paranoid=0)
    steps = (f"1:cpu=0 2:cpu=1 cpu=0 {OVERLAP} begin=moved pass=300 cpu=1 pass=300 end=moved "
             "process=all pass=200 end=all 2:cpu=0 both:begin=shared pass=200 both:end=shared")
    result = measure(x86, "-g ENERGY" + (",MEM" if x86.cpu == "zen5" else ""), steps, nobody=nobody)
    socket_seconds = {"a": 0.8, "moved": 0.6, "all": 0.4, "shared": 0.2}
    rates = {"package_energy": PACKAGE_WATTS, **({"memory_volume": bytes_per_second(x86)} if x86.cpu == "zen5" else {})}
    for name, rate in rates.items():
        found = {region: counted(result.region(region), name) / rate for region in socket_seconds}
        assert found == pytest.approx(socket_seconds, rel=0.03)


@on("zen3")
def test_a_region_shorter_than_a_step_of_the_energy_counter_has_no_value(x86):
    result = measure(x86, "-g ENERGY", "repeat=5 begin=tiny end=tiny begin=short pass=5 end=short")
    statuses = [result.region(name)["package_energy"]["status"] for name in ("tiny", "short")]
    assert statuses == ["unavailable", "estimated"]


@on("skylakex", "sapphirerapids", "alderlake", "zen3", "sapphirerapids-6.1")
@pytest.mark.parametrize("events", ["instructions:u", FOUR])
@pytest.mark.parametrize("inner", ["", "both:begin=own both:spin=1e6 both:end=own"], ids=["alone", "beside-threads"])
def test_a_region_of_the_process_counts_all_threads_and_leaves_the_totals_exact(x86, events, inner):
    result = measure(x86, f"-e {events}", f"{inner} {LOOP}", nobody=True)
    assert counted(result.region("loop"), "instructions:u") == pytest.approx(5e7, rel=0.002)
    assert result.record("instructions:u")["status"] == "counted"
    assert 6.2e7 < result["instructions:u"] < 6.9e7


@on("zen3")
def test_another_process_is_left_out_or_the_value_is_absent(x86):
    script = f"sh -c 'work spin 3e8 & with_steps {LOOP}; kill $!'"
    with_room = x86.stat(f"-e instructions:u {script}").region("loop")
    assert counted(with_room, "instructions:u") == pytest.approx(5e7, rel=0.002)
    assert "other processes" in x86.stat(f"-e {FOUR} {script}").region("loop")["instructions:u"]["reason"]
