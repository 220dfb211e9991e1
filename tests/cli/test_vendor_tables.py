"""PM_EVENTS_PATH: the events of Linux's and Intel's tables, by name."""
import os
import re
import shutil
from collections import defaultdict

import pytest

from support.made_up_machine import made_up_machine
from support.tools import FIXTURES, ROOT, SANITIZED, run, run_json, tool

LINUX = FIXTURES / "vendor" / "linux"
PERFMON = FIXTURES / "vendor" / "perfmon"
REAL_LINUX = os.environ.get("PM_LINUX_TABLES", "")
REAL_PERFMON = ROOT.parent / "shared" / "data" / "intel-perfmon"
needs_linux = pytest.mark.skipif(not os.path.isdir(REAL_LINUX), reason="needs PM_LINUX_TABLES")


def on(cpu):
    return ("--cpu", cpu) if cpu else ()


def encode(path, cpu, names, **env):
    """Each name's PMU, config and config1, or a list of them if it has several."""
    found = defaultdict(list)
    for event in run_json("pm-list", "encode", *on(cpu), *names,
                          env={"PM_EVENTS_PATH": str(path), **env})["events"]:
        found[event["name"]].append(
            (event["pmu"], int(event["config"], 16), int(event["config1"], 16)))
    return {name: each[0] if len(each) == 1 else sorted(each) for name, each in found.items()}


def listed(path, cpu, *pattern):
    events = run_json("pm-list", "events", "--all", *on(cpu), *pattern,
                      env={"PM_EVENTS_PATH": str(path)})["events"]
    return {event["name"]: event for event in events}


def refusal(path, cpu, name):
    result = run(tool("pm-list"), "encode", *on(cpu), name, env={"PM_EVENTS_PATH": str(path)})
    assert result.returncode in (1, 2), result.stdout
    return " ".join(result.stderr.split())


@pytest.mark.parametrize("path, cpu, expected", [
    (LINUX, "sapphirerapids", {
        "test_which": ("cpu", 0x0101, 0),
        "Test:Which:k": ("cpu", 0x0101, 0),
        "TEST:U": ("cpu", 0x0702, 0),
        "cpu/TEST.WHICH,cmask=1/": ("cpu", 0x1000101, 0),
        "TEST.STALLS": ("cpu", 0x0c8404a3, 0),
        "TEST.OFFCORE": ("cpu", 0x012a, 0x3fbfc00001),
        "TEST.LATENCY": ("cpu", 0x01cd, 0x80),
        "TEST.FRONTEND": ("cpu", 0x01c6, 0x600106),
        "cpu/OFFCORE_RESPONSE,offcore_rsp=0x11/": ("cpu", 0x012a, 0x11),
        "INST_RETIRED.ANY": ("cpu", 0xc0, 0),
        "CPU_CLK_UNHALTED.REF_TSC": ("cpu", 0x0300, 0),
        # The CPU's own file comes before the table.
        "L1D.REPLACEMENT": ("cpu", 0x0151, 0),
        "UNC_TEST.WIDE": ("uncore_cha", 0xc817fe00000135, 0),
        "UNC_TEST.THRESHOLD": ("uncore_imc", 0x02000110, 0),
        "UNC_TEST.PORT": ("uncore_iio", 0x7002000000483, 0),
        "UNC_TEST.CLOCK": ("uncore_imc", 0xff, 0)}),
    (PERFMON, "sapphirerapids", {
        "TEST.WHICH": ("cpu", 0x0801, 0),
        "UNC_TEST.WIDE": ("uncore_cha", 0xc817fe00000135, 0),
        "UNC_TEST.PORT": ("uncore_iio", 0x7002000000483, 0),
        "UNC_TEST.LINK": ("uncore_upi", 0x0f02, 0)}),
    (LINUX / "x86", "skylakex", {
        "TEST.BOTH_THREADS": ("cpu", 0x200105, 0),
        "UNC_TEST.FILTERED": ("uncore_cha", 0x2135, 0x4043300000000),
        "uncore_cha/UNC_TEST_LLC_LOOKUP.ANY,filter_state=1/": ("uncore_cha", 0x1134, 1 << 17)}),
    (LINUX, "alderlake", {
        "TEST.WHICH": [("cpu_atom", 0x0702, 0), ("cpu_core", 0x0601, 0)],
        "cpu_atom/TEST.WHICH/": ("cpu_atom", 0x0702, 0)}),
    (PERFMON, "alderlake", {"TEST.WHICH": [("cpu_atom", 0x0902, 0), ("cpu_core", 0x0a01, 0)]}),
    (LINUX, "zen4", {
        "test.wide": ("cpu", 0x100001ea0, 0),
        "test.l3": ("amd_l3", 0x0303c000000001ac, 0),
        "test.fabric": ("amd_df", 0x10700fe1f, 0),
        "test.memory": ("amd_umc", 0x205, 0)}),
    (LINUX, "neoverse-n1", {"test_standard": ("cpu", 0x4005, 0), "TEST_OWN": ("cpu", 0x108, 0)}),
])
def test_fields_reach_their_bits(path, cpu, expected):
    assert encode(path, cpu, expected) == expected


@pytest.mark.parametrize("cpu_id, umask", [
    (("GenuineIntel", 6, 0xcf, 2), 2), (("GenuineIntel", 6, 0x55, 4), 3),
    (("GenuineIntel", 6, 0x55, 11), 4), (("GenuineIntel", 19, 0x2a, 0), 5)])
def test_the_cpu_id_chooses_the_table_even_without_a_cpu_file(tmp_path, cpu_id, umask):
    machine = made_up_machine(tmp_path, cpu_id, {})
    assert encode(LINUX, None, ["TEST.WHICH"], **machine) == {
        "TEST.WHICH": ("cpu", umask << 8 | 1, 0)}


def test_an_uncore_event_is_counted_on_every_unit(tmp_path):
    units = {f"uncore_iio_free_running_{number}": 0 for number in (0, 1)}
    machine = made_up_machine(tmp_path, ("GenuineIntel", 6, 0x8f, 0), units)
    name = "UNC_IIO_BANDWIDTH_IN.PART2_FREERUN"
    assert encode(PERFMON, None, [name], **machine) == {name: [(pmu, 0x22ff, 0) for pmu in units]}


def test_the_listing_describes_events_and_says_which_cannot_be_encoded():
    events = listed(LINUX, "sapphirerapids", "*test*")
    assert events["TEST.WHICH"]["description"] == "Tells the tables apart."
    assert "test_metric" not in events
    assert "register 0x123" in events["TEST.NEW_REGISTER"]["reason"]
    assert "any=0x1" in events["TEST.BOTH_THREADS"]["reason"]
    assert "twelve" in events["TEST.GARBLED"]["reason"]
    events = listed(LINUX, "skylakex", "UNC_TEST*")
    assert "kernel ignores" in events["UNC_TEST.LOW_FILTER"]["reason"]
    assert "without a filter" in events["UNC_TEST_LLC_LOOKUP.ANY"]["reason"]
    events = listed(LINUX, "neoverse-n1", "TEST_*")
    assert sorted(events) == ["TEST_OWN", "TEST_STANDARD"]
    assert events["TEST_STANDARD"]["description"] == "From the architecture."


def test_events_that_need_the_same_counter_are_not_grouped(tmp_path):
    (tmp_path / "two.json").write_text("""{"name": "TWO", "metrics": [
        {"name": "a", "formula": "TEST.FIRST_A / TEST.WHICH"},
        {"name": "b", "formula": "TEST.FIRST_B / TEST.STALLS"}]}""")
    (group,) = run_json("pm-list", "groups", tmp_path / "two.json", "--cpu", "sapphirerapids",
                        env={"PM_EVENTS_PATH": str(LINUX)})["groups"]
    assert len(group["kernel_groups"]) == 2


def test_a_bad_path_is_explained_and_hides_no_other_name(tmp_path):
    assert "does not exist" in refusal(tmp_path / "none", "skylake", "TEST.WHICH")
    assert "no mapfile.csv" in refusal(tmp_path, "skylake", "TEST.WHICH")
    assert "no events for the CPU zen2" in refusal(LINUX, "zen2", "TEST.WHICH")
    assert "uncore_left_out.json" in refusal(PERFMON, "sapphirerapids", "UNC_TEST.OTHER")
    assert encode(tmp_path, "skylake", ["ITLB_MISSES:STLB_HIT"]) == {
        "ITLB_MISSES:STLB_HIT": ("cpu", 0x2085, 0)}


def test_a_broken_file_is_named_and_the_others_work(tmp_path):
    tables = shutil.copytree(LINUX, tmp_path / "arch")
    (tables / "x86" / "skylakex" / "cache.json").write_text('[\n{"EventName": }')
    assert "cache.json:2" in refusal(tmp_path, "skylakex", "TEST.OTHER")
    assert encode(tmp_path, "skylakex", ["TEST.WHICH"]) == {"TEST.WHICH": ("cpu", 0x0301, 0)}


def test_files_are_read_only_when_a_name_needs_them(tmp_path):
    """Opening a named pipe blocks, so a run that ends has not read it."""
    os.mkfifo(tmp_path / "mapfile.csv")
    env = {"PM_EVENTS_PATH": str(tmp_path)}
    for cpu in ("alderlake", "sapphirerapids"):
        for group in run_json("pm-list", "groups", "--cpu", cpu)["groups"]:
            assert run_json("pm-list", "groups", group["name"], "--cpu", cpu, env=env, timeout=20)["groups"]
    assert encode(tmp_path, "skylakex", ["cycles", "flops.dp:u", "L1D.REPLACEMENT:u"])

    tables = shutil.copytree(LINUX, tmp_path / "tables")
    os.mkfifo(tables / "x86" / "sapphirerapids" / "uncore-cache.json")
    os.mkfifo(tables / "x86" / "skylakex" / "cache.json")
    assert encode(tables, "sapphirerapids", ["TEST.WHICH"])


def usable(path, cpu):
    """The names that can be encoded, by their plain spelling."""
    return {re.sub("[.:]", "_", name.upper()): name for name, event in listed(path, cpu).items()
            if event["available"] and event["source"] == "perf" and "/" not in name
            and event["description"] != "Tracepoint"}


def disagreements(cpu, first, second):
    ours, theirs = usable(first, cpu), usable(second, cpu)
    shared = sorted(ours.keys() & theirs.keys())
    a = encode(first, cpu, [ours[name] for name in shared])
    b = encode(second, cpu, [theirs[name] for name in shared])
    return len(shared), {name for name in shared if a[ours[name]] != b[theirs[name]]}


@needs_linux
@pytest.mark.parametrize("cpu, known", [
    ("zen4", set()), ("neoverse-n1", set()),
    # libpfm4 has the unit mask 0x01 for these, where Intel has 0x02.
    ("skylakex", {"UOPS_RETIRED_STALL_CYCLES", "UOPS_RETIRED_TOTAL_CYCLES"})])
@pytest.mark.skipif(SANITIZED, reason="slow there, and the next case reads the same tables")
def test_linux_tables_agree_with_libpfm4(cpu, known):
    compared, different = disagreements(cpu, REAL_LINUX, "")
    assert compared > 60
    assert different <= known


@needs_linux
@pytest.mark.skipif(not REAL_PERFMON.is_dir(), reason="needs intel/perfmon's tables")
def test_linux_tables_agree_with_intels():
    compared, different = disagreements("sapphirerapids", REAL_LINUX, REAL_PERFMON)
    assert compared > 800
    # Only the newer table has an extended unit mask for it.
    assert different <= {"UNC_M2M_CMS_CLOCKTICKS"}
