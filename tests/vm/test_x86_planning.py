"""Which events are counted together, on Linux's x86 drivers, and where they are counted from."""
import pytest

from support.x86_vm import on

CACHES = "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses,dTLB-loads,dTLB-load-misses"
# One rate for each of so many events that any general counter can count.
RAW = {f"r{umask:02x}c5:u": (6 + umask) / 256 for umask in range(1, 13)}


def stand_in(pmu):
    return f"TEST_PMU={pmu} LD_PRELOAD=/pm/tests/libstand_in_pmu.so"


def statuses(result, names):
    return {result.record(name)["status"] for name in names}


def passes(result):
    return sum(each["name"].startswith("elapsed") for each in result.document["definitions"])


def set_values(x86, names, before=""):
    """What `work set` prints for 1e8 instructions: each value's number, or its reason."""
    lines = (line.split(maxsplit=2) for line in x86.output(f"{before} work set {names}").splitlines())
    return {name: reason[0] if reason else float(number) for name, number, *reason in lines}


@on("sapphirerapids")
def test_exact_follows_the_kernels_constraints(x86):
    result = x86.stat(f"--exact --strict -e {CACHES},instructions:u work spin 2e7")
    assert statuses(result, CACHES.split(",")) == {"counted"}
    assert passes(result) == 2


@on("zen3", "alderlake")
def test_exact_leaves_the_watchdog_a_counter_only_while_it_is_on(x86):
    """Alder Lake's small cores have six counters for cycles, and one that only counts cycles."""
    names = list(RAW)[:6] + (["cycles:u"] if x86.cpu == "alderlake" else [])
    for watchdog in (1, 0):
        x86.sysctl(nmi_watchdog=watchdog)
        for pm_stat_cpu in (0, 1):
            result = x86.stat(f"--exact -e {','.join(names)} taskset -c 1 work spin 1e7",
                              before=f"taskset -c {pm_stat_cpu}")
            assert (statuses(result, names), passes(result)) == ({"counted"}, 1 + watchdog)


@on("zen3")
def test_amds_flop_events_take_two_counters_in_any_spelling(x86):
    names = ["r0f03", "cpu/event=3,umask=1/", "r0203"]
    result = x86.stat(f"--exact -e {','.join(names)} work spin 1e6", nobody=True)
    assert (statuses(result, names), passes(result)) == ({"counted"}, 2)


@on("skylakex")
def test_a_group_that_opens_but_cannot_run_is_multiplexed(x86):
    """Pinned counters stand for the erratum that leaves Sandy Bridge two of its four."""
    x86.output("mkfifo ready; pm-stat -a -e r11c5:D,r12c5:D sh -c ': >ready; sleep 600' & : <ready")
    names = list(RAW)[:4]
    for modifier, events in (("", ",".join(names)), (":W", "{%s}:W" % ",".join(names))):
        result = x86.stat(f"-e '{events}' work spin 1e8")
        assert statuses(result, [name + modifier for name in names]) == {"estimated"}
    assert all(number > 0 for number in set_values(x86, ",".join(names)).values())
    result = x86.stat(f"--exact -e {','.join(names)} work spin 2e7")
    assert (statuses(result, names), passes(result)) == ({"counted"}, 2)


@on("skylakex")
def test_strict_fails_if_something_else_makes_exact_multiplex(x86):
    four = ",".join(list(RAW)[:4])
    process = x86.run(f"pm-stat -o /dev/null -e {four} pm-stat --exact --strict -e {four} work spin 1e8")
    assert process.returncode == 125 and "only estimated" in process.stderr


@on("sapphirerapids")
def test_an_event_set_is_split_where_the_kernel_says(x86):
    values = set_values(x86, "cycles," + CACHES)
    assert len(values) == 7 and all(number > 0 for number in values.values())


@on("alderlake")
def test_top_down_fits_both_kinds_of_core(x86):
    assert set_values(x86, "TMA", before="taskset -c 0")["retiring"] == pytest.approx(102 / 255, abs=0.002)
    assert set_values(x86, "TMA", before="taskset -c 1")["retiring"] == pytest.approx(3 / 256 / 2.5, rel=0.01)
    result = x86.stat("--pin 0 -g TMA work spin 5e7", before="REGIONS=1")
    for record in (result.record("retiring"), *result.records("retiring", "region")):
        assert (record["status"], record["value"]) == ("counted", pytest.approx(102 / 255, abs=0.002))
    assert result.split("retiring", "region").keys() == {"spin"}


@on("sapphirerapids")
def test_a_top_down_metric_keeps_its_own_exclude_bits(x86):
    """The command runs almost only in the kernel."""
    result = x86.stat("--exact -e slots,topdown-retiring:u,instructions:u "
                      "dd if=/dev/urandom of=/dev/null bs=1M count=2")
    assert result["topdown-retiring:u"] == pytest.approx(result["instructions:u"] * 3 * 102 / 255, rel=0.05)
    assert result["slots"] > 20 * result["topdown-retiring:u"]


@on("sapphirerapids")
def test_top_down_is_unavailable_unless_sysfs_lists_it(x86):
    hidden = """unshare -m sh -c 'mount -t tmpfs none /sys/devices/cpu/events && exec "$@"' -"""
    result = x86.stat("-g TMA work spin 1e6", before=hidden)
    assert "no such top-down metric" in result.reason("retiring")
    assert "bottleneck" not in str(result.document)


@on("skylakex")
def test_a_pmu_that_needs_exclude_guest_gets_it(x86):
    names = list(RAW)[:6]
    result = x86.stat(f"--exact -e instructions:u,{','.join(names)} work spin 2e7",
                      before=stand_in("apple"), nobody=True)
    for name in names:
        assert result[name] == pytest.approx(RAW[name] * result["instructions:u"], rel=0.01)
    assert (statuses(result, names), passes(result)) == ({"counted"}, 2)


@on("skylakex")
def test_an_offcore_event_in_a_guest_has_its_cause(x86):
    result = x86.stat("-e cpu/event=0xb7,umask=1,offcore_rsp=1,name=offcore/,cycles true", before=stand_in("guest"))
    assert "virtual machines" in result.reason("offcore") and result["cycles"] > 0


@on("skylakex")
def test_a_zero_that_a_hypervisor_may_have_made_is_marked_or_absent(x86):
    def measure(vendor, flags=""):
        x86.output(f"mkdir -p {vendor}/dmi/id; echo {vendor} >{vendor}/dmi/id/sys_vendor")
        return x86.stat(f"{flags} -e instructions,loads,branches,branch-misses,alignment-faults,flops.dp work spin 1e7",
                        before=f"""unshare -m sh -c 'mount --bind {vendor} /sys/class && exec env "$@"' - """
                        + stand_in("filtered"))
    guest = measure("QEMU")
    assert "stayed at zero" in guest.reason("loads") and "stayed at zero" in guest.reason("branches")
    assert "virtual machine" in guest.record("flops.dp")["warning"]
    assert "virtual machine" in measure("QEMU", "-a").record("branch-misses")["warning"]
    assert not guest.record("instructions").get("warning") and not guest.record("alignment-faults").get("warning")
    assert not measure("Metal").record("flops.dp").get("warning")


@on("zen4-6.1")
def test_memory_traffic_comes_from_the_fabric_without_a_pmu_for_the_controllers(x86):
    """Each of the twelve channels' events has the same made-up rate."""
    result = x86.stat("-g MEM sleep 1")
    assert result["read_bandwidth"] == pytest.approx(12 * 64 * 1e9 * (1 + (0x1f + 0xfe) % 64) / 256, rel=0.1)
    assert result["write_bandwidth"] == pytest.approx(12 * 64 * 1e9 * (1 + (0x1f + 0xff) % 64) / 256, rel=0.1)
    assert result["memory_bandwidth"] == pytest.approx(result["read_bandwidth"] + result["write_bandwidth"], rel=0.05)


@on("skylakex", "zen3")
def test_energy_comes_from_the_power_pmu_where_powercap_is_roots(x86):
    assert "perf_event_paranoid=0" in x86.stat("-g ENERGY true", nobody=True).reason("package_power")
    x86.sysctl(perf_event_paranoid=0)
    for target in ("", "-C 1 --per cpu"):
        assert x86.stat(f"{target} -g ENERGY sleep 1", nobody=True)["package_power"] == pytest.approx(100, rel=0.1)
    assert set_values(x86, "ENERGY", before="restricted nobody")["package_power"] == pytest.approx(100, rel=0.1)
