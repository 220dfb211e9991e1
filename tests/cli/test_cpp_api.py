"""The C++ headers for listings, topology and saved results, against known answers and against the tools."""
import json
import re

import pytest

from support.made_up_ranks import save_ranks
from support.made_up_results import interval, record, result
from support.stat import CPUS, STAT, needs_two_cpus
from support.tools import BUILD, ROOT, run, run_json

PROGRAM = BUILD / "tests/with_cpp_api"
USAGE_ERROR, ERROR = 2, 3
COUNTED, ESTIMATED, UNAVAILABLE = range(3)
TWO_SOCKETS = {"HWLOC_SYNTHETIC": "pack:2 [numa] l3:1 core:2 pu:2"}
SAVED = ROOT / "tests/released/7da5aaa/saved"


def call(*arguments, **options):
    process = run(PROGRAM, *arguments, **options)
    assert (process.returncode, process.stderr) == (0, "")
    return json.loads(process.stdout)


def failure(exception, *arguments, **options):
    process = run(PROGRAM, *arguments, **options)
    assert (process.returncode, process.stdout) == (exception, ""), process.stderr
    return process.stderr


def saved(folder, document):
    return save_ranks(folder, [document])[0]


def assert_listed_alike(ours, theirs):
    assert len(ours) == len(theirs) > 0
    for own, other in zip(ours, theirs):
        assert own["reason"].endswith(own.pop("remedy"))
        assert own == {key: "" if other[key] is None else other[key] for key in own}


@pytest.mark.parametrize("pattern", ["proc::*", "cycles", "faults"])
def test_events_are_those_of_pm_list(pattern):
    assert_listed_alike(call("events", pattern, "all"), run_json("pm-list", "events", "--all", pattern)["events"])
    assert [event["name"] for event in call("events", pattern)] == [
        event["name"] for event in run_json("pm-list", "events", pattern)["events"]]


def test_an_event_has_its_unit_and_source_and_no_match_is_an_empty_list():
    (event,) = call("events", "proc::max-rss")
    assert (event["source"], event["unit"], event["available"], event["reason"]) == ("proc", "B", True, "")
    assert call("events", "no such event", "all") == []


def test_groups_are_those_of_pm_list():
    ours, theirs = call("groups"), run_json("pm-list", "groups")["groups"]
    for own, other in zip(ours, theirs):
        assert_listed_alike(own.pop("metrics"), other["metrics"])
        own["events"] = [name for name in own["events"] if not re.search(r"#\d+$", name)]
    assert_listed_alike(ours, theirs)


def test_a_damaged_group_is_listed_with_its_reason(tmp_path):
    (tmp_path / "BROKEN.json").write_text("{")
    (group,) = [each for each in call("groups", env={"PM_GROUPS_PATH": str(tmp_path)}) if each["name"] == "BROKEN"]
    assert not group["available"] and "BROKEN.json:1" in group["reason"] and group["metrics"] == []


def test_sources_are_those_of_pm_list():
    assert_listed_alike(call("sources"), run_json("pm-list", "sources")["sources"])


def test_the_topology_of_a_known_machine():
    found = call("topology", env=TWO_SOCKETS)
    halves = [[2, [0, 1, 2, 3]], [2, [4, 5, 6, 7]]]
    assert (found["sockets"], found["cores"]) == (2, 4)
    assert found["domains"] == {"N": [4, list(range(8))],
                                **{f"{letter}{i}": halves[i] for letter in "SDCM" for i in range(2)}}
    assert found["caches"] == [["L3", "unified", cpus] for _, cpus in halves]
    assert call("socket_of", "5", env=TWO_SOCKETS) == 1
    assert call("cpus", "S1:0-1@S1:0", env=TWO_SOCKETS) == {"observe": [4, 6], "run": [4, 6, 4]}


def test_this_machine_is_the_one_of_pm_topology():
    ours, theirs = call("topology"), run_json("pm-topology")
    assert (ours["name"] or None, ours["cores"]) == (theirs["cpu"]["name"], theirs["counts"]["cores"])
    assert ours.get("caches", []) == [[cache["name"], cache["type"], cache["cpus"]] for cache in theirs["caches"]]


def test_the_nominal_clock_under_another_root_is_cpufreqs(tmp_path):
    cpu = tmp_path / "sys/devices/system/cpu/cpu0"
    (cpu / "cpufreq").mkdir(parents=True)
    assert call("clock", env={"PM_SYSROOT": str(tmp_path)}) is None
    (cpu / "cpufreq/base_frequency").write_text("2400000\n")
    assert call("clock", env={"PM_SYSROOT": str(tmp_path)}) == 2.4e9


@needs_two_cpus
def test_a_pinned_thread_can_be_pinned_elsewhere():
    assert call("pin", str(CPUS[-1]), str(CPUS[0])) == [CPUS[-1], CPUS[0]]


@pytest.mark.parametrize("exception, arguments, words", [
    (USAGE_ERROR, ["socket_of", "8"], "CPU 8 is offline or does not exist; the online CPUs are 0-7"),
    (USAGE_ERROR, ["socket_of", "-1"], "CPU -1"), (USAGE_ERROR, ["cpus", "S2"], "there is no S2"),
    (USAGE_ERROR, ["cpus", ""], "it is empty"), (USAGE_ERROR, ["pin", "60000"], "CPU 60000"),
    (ERROR, ["topology", "/dev/null"], "it is empty"), (ERROR, ["load", "/no/such.json"], "No such file"),
    (ERROR, ["load", SAVED / "roofline.json"], "pm.roofline/1"), (ERROR, ["load", __file__], "line 1"),
    (USAGE_ERROR, ["merge"], "no file"), (ERROR, ["merge", "/no/such.*.json"], "No such file"),
    (USAGE_ERROR, ["total", SAVED / "default.json", "elpased"], "did you mean elapsed")])
def test_bad_input_throws_with_a_cause(exception, arguments, words):
    assert words in failure(exception, *arguments, env=TWO_SOCKETS)


@pytest.mark.parametrize("path", sorted(set(SAVED.iterdir()) - {SAVED / "roofline.json"}), ids=lambda path: path.name)
def test_the_records_of_a_released_result_are_those_of_its_json_lines(path):
    lines = [json.loads(line) for line in run(STAT, "--from", path, "--format", "jsonl", "-o", "-").stdout.splitlines()]
    expected = [line for line in lines if "name" in line]
    (ending,) = [line for line in lines if "exit_code" in line]
    found = call("load", path)
    assert [each["fields"] for each in found["records"]] == expected != []
    assert [each["coordinates"] for each in found["records"]] == [
        {by: each[by] for by in each["by"]} for each in expected]
    assert [each["fields"] for each in found["totals"]] == [each for each in expected if not each["by"]]
    for key in "command", "machine", "rank", "interval_s":
        assert found[key] == lines[0].get(key)
    assert (found["exit_code"], found["notes"]) == (ending["exit_code"], ending["notes"])
    assert found["runs"] == ending.get("runs", 0)


def test_values_are_exact_estimated_or_absent(tmp_path):
    path = saved(tmp_path, result([
        record("large", 2**53 + 1), record("largest", 2**64 - 1), record("cycles", None, reason="no PMU"),
        record("rate", 0.5, group="G", unit="1/s", coverage=0.25)], exit_code=7))
    large, largest, rate, cycles = (call("total", path, name) for name in ("LARGE", "largest", "G.rate", "cycles"))
    assert (large["fields"]["value"], large["is_int64"]) == (2**53 + 1, True)
    assert (large["status"], large["coverage"]) == (COUNTED, 1)
    assert (largest["fields"]["value"], largest["is_int64"]) == (2**64 - 1, False)
    assert (rate["group"], rate["number"], rate["unit"]) == ("G", 0.5, "1/s")
    assert (rate["status"], rate["coverage"]) == (ESTIMATED, 0.25)
    assert (cycles["number"], cycles["status"], cycles["reason"]) == (None, UNAVAILABLE, "no PMU")
    assert call("load", "-", input=path.read_text())["exit_code"] == 7


def test_a_timeline_has_its_intervals_as_coordinates(tmp_path):
    found = call("load", saved(tmp_path, result([interval("cycles", i, 10 * i, "cpu", cpu=3) for i in range(2)])))
    assert [(each["coordinates"], each["number"]) for each in found["records"]] == [
        ({"time_s": 0.001, "cpu": 3}, 0), ({"time_s": 0.002, "cpu": 3}, 10)]


def test_a_timeline_that_was_cut_off_has_no_total_and_no_exit_code():
    found, total = call("load", SAVED / "cut-off.jsonl"), call("total", SAVED / "cut-off.jsonl", "page-faults")
    assert (found["complete"], found["exit_code"], found["totals"]) == (False, None, [])
    assert (total["number"], total["status"]) == (None, UNAVAILABLE) and "no total" in total["reason"]


def test_ranks_are_merged_and_a_missing_one_is_noted(tmp_path):
    paths = save_ranks(tmp_path, [
        result([record("elapsed", 1.5 + rank, unit="s"), record("cycles", 100 + rank)], rank=rank, ranks=3,
               machine={"host": "n0"}) for rank in range(3)])
    whole = call("merge", tmp_path / "run.*.json")
    assert {each["name"]: each["number"] for each in whole["totals"]} == {"elapsed": 3.5, "cycles": 303}
    assert {each["coordinates"]["rank"]: each["number"] for each in whole["records"]
            if each["name"] == "cycles" and "rank" in each["coordinates"]} == {0: 100, 1: 101, 2: 102}
    assert (whole["complete"], whole["rank"]) == (True, None)
    for some, note in (paths[:2], "Missing: rank 2."), (paths[:1], "Missing: ranks 1-2."):
        part = call("merge", *some)
        assert not part["complete"] and note in " ".join(part["notes"])
    assert call("load", paths[1])["rank"] == 1


@pytest.mark.parametrize("binding", ["lua", "octave", "papi", "likwid/api"])
def test_a_binding_includes_only_public_headers_and_its_own(binding):
    folder = ROOT / "libcore/bindings" / binding
    public = ROOT / "libcore/include"
    allowed = {str(path.relative_to(public)) for path in public.rglob("*.h")} | {path.name for path in folder.iterdir()}
    allowed |= {"papi.h", "likwid.h", "sys/stat.h", "sys/utsname.h"}
    included = {name for path in (*folder.glob("*.cpp"), *folder.glob("*.h"))
                for name in re.findall(r'^#include "(.*)"|^#include <((?!fmt/).*/.*)>', path.read_text(), re.M)}
    assert included and {quoted or angled for quoted, angled in included} <= allowed
