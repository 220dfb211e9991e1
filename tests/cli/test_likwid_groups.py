"""LIKWID's group files, and its spellings of events."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.made_up_machine import made_up_machine
from support.stat import needs_perf
from support.tools import BUILD, FIXTURES, run, run_json, tool

PAGES = FIXTURES / "likwid" / "PAGES.txt"
PACKAGE = Path(os.environ.get("PM_LIKWID_GROUPS", "/usr/share/likwid/perfgroups"))
needs_package = pytest.mark.skipif(not (PACKAGE / "zen3").is_dir(), reason="needs LIKWID's groups")
FOLDERS = {"zen2": "zen2", "zen3": "zen3", "skylake": "skylake", "skylakeX": "skylakex",
           "CLX": "skylakex", "ICX": "icelakex", "arm8_n1": "neoverse-n1"}


def write_group(folder, events, *metrics):
    path = folder / "MINE.txt"
    path.write_text("\n".join(["SHORT Mine", "EVENTSET", *events, "METRICS", *metrics, ""]))
    return path


def describe(path, *arguments, **options):
    (group,) = run_json("pm-list", "groups", path, *arguments, **options)["groups"]
    return group


def reasons(group):
    return {metric["name"]: metric["reason"] for metric in group["metrics"]}


def encode(names, *arguments, **options):
    return run_json("pm-list", "encode", *arguments, *names, **options)["events"]


def measure(group, *command, **options):
    result = run(tool("pm-stat"), "--json", "-o", "-", "-g", group, *command, **options)
    assert result.returncode == 0, result.stderr
    return {record["name"]: record for record in json.loads(result.stdout)["values"]}


@needs_perf
@pytest.mark.timing
def test_a_group_is_measured_to_a_known_value():
    few, many = (measure(PAGES, BUILD / "tests" / "known", "pages", str(pages))
                 for pages in (1000, 6000))
    faults = many["Faults"]["value"]
    assert faults - few["Faults"]["value"] == pytest.approx(5000, abs=20)
    volume = many["Touched volume"]
    assert (volume["group"], volume["unit"]) == ("PAGES", "MBytes")
    assert volume["value"] == pytest.approx(faults * 4096 / 1e6)
    assert many["Runtime (RDTSC)"]["value"] == pytest.approx(many["elapsed"]["value"])
    assert many["Touched bandwidth"]["value"] == pytest.approx(
        volume["value"] / many["elapsed"]["value"])
    assert many["Mean of both"]["value"] == pytest.approx(faults, abs=20)
    assert "NO_SUCH_EVENT" in many["Unknown event"]["reason"]
    assert "PMC7" in many["Undefined counter"]["reason"]


def test_variables_and_functions(tmp_path):
    cpufreq = tmp_path / "sys/devices/system/cpu/cpu0/cpufreq"
    machine = made_up_machine(tmp_path, ("GenuineIntel", 6, 0x8f, 0), {})
    path = write_group(tmp_path, ["PMC0 page-faults"], "Clock [MHz] 1.E-06/inverseClock",
                       "Sum SUM(1,2*true,MAX(3,4))+sqrt(16)+false", "Other frob(2)", "Rest floor(7.5)%4")
    assert "cpufreq" in reasons(describe(path, env=machine))["Clock"]
    cpufreq.mkdir(parents=True)
    (cpufreq / "base_frequency").write_text("2100000\n")
    values = measure(path, "true", env=machine)
    assert values["Clock"]["value"] == pytest.approx(2100)
    assert values["Sum"]["value"] == 11
    assert values["Rest"]["value"] == 3
    assert "no function frob" in values["Other"]["reason"]


def test_files_as_users_save_them_give_the_same_group(tmp_path):
    text = PAGES.read_text()
    variants = {"A": text, "B": "\ufeff" + text.replace("\n", "\r\n"),
                "C": re.sub(r"(C\d) +", "\\1\t", text).replace("\n", " \n\n"),
                "D": "# Mine\n" + text.replace("faults\n", "faults # kept\n#PMC5 gone\n"),
                "E": re.sub(r"SHORT|EVENTSET|METRICS|LONG|^PMC\d", lambda word: word[0].lower(),
                            text, flags=re.M),
                "F": text.replace("\n", "\r").rstrip(), "G": text.replace("] ", "]\u00a0")}
    for name, variant in variants.items():
        (tmp_path / f"{name}.txt").write_bytes(variant.encode())
    (tmp_path / "README.txt").write_text("My groups\n")
    groups = {group["name"]: group for group in run_json(
        "pm-list", "groups", env={"PM_GROUPS_PATH": str(tmp_path)})["groups"]}
    assert "README" not in groups
    assert len(groups["A"]["metrics"]) == 7
    for name in variants:
        for field in ("summary", "description", "metrics"):
            assert groups[name][field] == groups["A"][field], name


@pytest.mark.parametrize("text, message", [
    ("\nDear diary\n", "bad.txt:2: this is no group"),
    ("SHORT Nothing\nMETRICS\nA time\n", "bad.txt:3: it ends without any event"),
    ("EVENTSET\nPMC0 A\nPMC1\n", "bad.txt:3: 'PMC1' is not a counter and an event"),
    ("EVENTSET\nPMC0 A\nPMC0 B\n", "bad.txt:3: the name PMC0 is already taken"),
    ("EVENTSET\nPMC0 A\nMETRICS\n" + "A PMC0\n" * 257, "bad.txt:260: it has over 256 metrics"),
], ids=["prose", "no events", "half a line", "counter twice", "too many metrics"])
def test_a_file_that_is_no_group_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "bad.txt").write_text(text)
    result = run(tool("pm-stat"), "-g", "bad.txt", "echo", "ran", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (125, "")
    assert message in result.stderr


@pytest.mark.parametrize("cpu, expected", [
    ("skylakex", {
        # Config, config1, and whether the kernel is counted.
        "INSTR_RETIRED_ANY": (1, 0, True),
        "CPU_CLK_UNHALTED_REF:u": (9, 0, False),
        "CPU_CLK_UNHALTED_CORE:FIXC1": (0, 0, False),
        "CPU_CLK_UNHALTED_CORE:FIXC1:ANYTHREAD": (0x20003c, 0, False),
        "l1d_m_evict": (0x0451, 0, True),
        "L1D_REPLACEMENT:PMC0:KERNEL": (0x0151, 0, True),
        "L1D_REPLACEMENT:PMC0:THRESHOLD=10:INVERT:EDGEDETECT": (0x10840151, 0, False),
        "ITLB_MISSES_STLB_HIT:PMC1:THRESHOLD=0x2": (0x02002085, 0, False),
        "OFFCORE_RESPONSE_0_OPTIONS:PMC0:MATCH0=0x81:MATCH1=0x3f": (0x01b7, 0x3f0081, False),
        "GENERIC_EVENT:PMC0:CONFIG=0x24:UMASK=0x3f": (0x3f24, 0, False),
        "LLC_LOOKUP_DATA_READ:CBOX0C0:STATE=0x1": (0x0334, 1 << 17, True),
        "CAS_COUNT_WR": (0x0c04, 0, True)}),
    # On a counter the name has LIKWID's unit mask, and alone it has Intel's.
    ("skylake", {"L2_LINES_IN_ALL:PMC0": (0x07f1, 0, False), "L2_LINES_IN_ALL": (0x1ff1, 0, True)}),
    ("zen3", {"INSTR_RETIRED_ANY": (1, 0, True), "ACTUAL_CPU_CLOCK": (1, 0, True),
              "MAX_CPU_CLOCK:FIXC2": (2, 0, True), "DRAM_CHANNEL_4:DFC0": (0x100003807, 0, True)}),
])
def test_spellings_and_options_work_in_event_lists(cpu, expected):
    assert {event["name"]: (int(event["config"], 16), int(event["config1"], 16), event["kernel"])
            for event in encode(expected, "--cpu", cpu)} == expected


def test_what_cannot_be_counted_faithfully_spoils_only_its_metric(tmp_path):
    path = write_group(
        tmp_path, ["PMC0 L1D_REPLACEMENT", "PMC1:ANYTHREAD L1D_REPLACEMENT",
                   "PMC2:SHINY L1D_REPLACEMENT", "PMC3 OFFCORE_RESPONSE_0_OPTIONS",
                   "PMC4:THRESHOLD=0x100 L1D_REPLACEMENT", "XBOX0C0 L1D_REPLACEMENT",
                   "TMA0 RETIRING"],
        *(f"{name} {name}" for name in "PMC0 PMC1 PMC2 PMC3 PMC4 XBOX0C0 TMA0".split()))
    group = describe(path, "--cpu", "sapphirerapids")
    why = reasons(group)
    assert (why["PMC0"], why["TMA0"]) == (None, None)
    assert "TOPDOWN_SLOTS:FIXC3" in group["events"]
    for name, word in {"PMC1": "any=1", "PMC2": "SHINY", "PMC3": "without a filter",
                       "PMC4": "cmask=256", "XBOX0C0": "not known"}.items():
        assert word in why[name]


def test_an_absent_box_is_zero_only_in_a_sum_with_one_that_exists(tmp_path):
    machine = made_up_machine(tmp_path, ("GenuineIntel", 6, 0x55, 4),
                              {"uncore_imc_0": 0, "uncore_imc_1": 0}, like="skylakex")
    events = [f"MBOX{box}C0 CAS_COUNT_RD" for box in range(4)] + ["CBOX0C0 LLC_VICTIMS_M_STATE"]
    path = write_group(tmp_path, events, "Sum (MBOX0C0+MBOX1C0+MBOX2C0)*64", "Alone MBOX2C0",
                       "Both absent MBOX2C0+MBOX3C0", "Least MIN(MBOX0C0,MBOX2C0)",
                       "No such unit CBOX0C0")
    group = describe(path, env=machine)
    assert group["events"] == ["CAS_COUNT_RD:MBOX0C0", "CAS_COUNT_RD:MBOX1C0",
                               "LLC_VICTIMS_M_STATE:CBOX0C0"]
    why = reasons(group)
    assert "no box" not in (why["Sum"] or "")
    assert all("no box MBOX2" in why[name] for name in ("Alone", "Both absent", "Least"))
    assert "uncore_cha" in why["No such unit"]


def test_a_sum_over_too_few_boxes_says_so(tmp_path):
    machine = made_up_machine(tmp_path, ("GenuineIntel", 6, 0x55, 4),
                              {f"uncore_imc_{n}": 0 for n in range(3)}, like="skylakex")
    path = write_group(tmp_path, [f"MBOX{box}C0 CAS_COUNT_RD" for box in range(3)],
                       "One MBOX0C0", "Two MBOX0C0+MBOX1C0", "All MBOX0C0+MBOX1C0+MBOX2C0")
    result = run(tool("pm-stat"), "--json", "-o", "-", "-g", path, "true", env=machine)
    caveats = {each["name"]: each["caveat"] for each in json.loads(result.stdout)["definitions"]
               if each.get("caveat")}
    assert caveats == {"Two": "The file's boxes cover only 2 of this machine's 3 uncore_imc units."}


@pytest.mark.parametrize("cpu_id, like, pmus, name, expected", [
    (("GenuineIntel", 6, 0x55, 4), "skylakex", {f"uncore_imc_{n}": 0 for n in range(12)},
     "CAS_COUNT_RD:MBOX1C0", ["uncore_imc_1"]),
    (("GenuineIntel", 6, 0x6a, 0), "icelakex", {f"uncore_imc_{n}": 0 for n in range(12)},
     "CAS_COUNT_RD:MBOX7C0", ["uncore_imc_10", "uncore_imc_11"]),
    (("AuthenticAMD", 25, 0x11, 0), "zen4", {f"amd_umc_{n}": n // 12 for n in range(24)},
     "CAS_CMD_RD:UMC2C0", ["amd_umc_14", "amd_umc_2"]),
], ids=["one each", "three channels for two boxes", "numbered through the sockets"])
def test_a_box_is_one_unit_of_each_socket(tmp_path, cpu_id, like, pmus, name, expected):
    machine = made_up_machine(tmp_path, cpu_id, pmus, like)
    assert sorted(event["pmu"] for event in encode([name], env=machine)) == expected


@needs_package
@pytest.mark.parametrize("cpu", [(), ("--cpu", "alderlake"), ("--cpu", "neoverse-v2")])
def test_every_group_of_the_package_loads(tmp_path, cpu):
    files = [path for path in PACKAGE.glob("*/*.txt") if "gpu" not in path.parent.name]
    for path in files:
        shutil.copy(path, tmp_path / f"{path.parent.name}-{path.name}")
    groups = run_json("pm-list", "groups", *cpu, env={"PM_GROUPS_PATH": str(tmp_path)})["groups"]
    loaded = [group for group in groups if group["file"] and group["metrics"]]
    assert len(loaded) == len(files) > 700
    assert not [metric for group in loaded for metric in group["metrics"]
                if "cannot read the formula" in (metric["reason"] or "")]


@needs_package
@pytest.mark.parametrize("folder", FOLDERS)
def test_the_core_events_of_the_package_resolve(folder):
    names = {f"{event}:{counter}" for path in (PACKAGE / folder).glob("*.txt")
             for counter, event in re.findall(r"^((?:PMC|FIXC)\d\S*)\s+(\w+)\s*$",
                                              path.read_text(), re.M) if event != "MERGE"}
    assert len(names) > 15
    assert {event["name"] for event in encode(names, "--cpu", FOLDERS[folder])} == names
