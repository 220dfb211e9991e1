"""Groups and metrics in pm-stat, and the files that users write."""
import json

import pytest

from support.stat import KNOWN, STAT, WRITES, needs_perf, needs_tracepoints, refusal, stat
from support.tools import run, run_json

GROUP = """{
  "name": "FAULTS",
  "summary": "Page faults",
  "metrics": [
    {"name": "rate", "unit": "1/s", "formula": "{page-faults} / time"},
    {"name": "per_cpu", "formula": "rate / online_cpus"},
    {"name": "excess", "unit": "%", "formula": "100 * {page-faults}"}
  ],
  "verdicts": [{"when": "rate < 0", "say": "No."}, {"when": "rate > 0", "say": "It faults."}]
}
"""


@pytest.fixture
def group_file(tmp_path):
    def write(text=GROUP, name="mine.json", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name
    return write


def test_a_groups_metrics_can_be_recomputed_from_the_result(group_file):
    result = stat("-g", group_file(), KNOWN, "pages", 1000)
    assert result["rate"] == pytest.approx(result["page-faults"] / result["elapsed"])
    assert result.record("rate")["group"] == "FAULTS"
    cpus = result.definition("per_cpu")["constants"]["online_cpus"]
    assert result["per_cpu"] == pytest.approx(result["rate"] / cpus)
    assert result.record("excess")["warning"] == "outside 0 to 100 %"
    assert result.document["verdicts"] == [{"group": "FAULTS", "text": "It faults."}]
    assert "=> It faults." in run(STAT, "-g", group_file(), "true").stderr


@pytest.mark.parametrize("text", [
    "\ufeff" + GROUP.replace("\n", "\r\n"), GROUP.replace('"formula"', '"Formula"'),
    GROUP.replace("page-faults", " PAGE-FAULTS "), "// mine\n" + GROUP,
    GROUP.replace('"summary"', '"author": "me", "summary"')])
def test_files_as_users_save_them(group_file, text):
    assert stat("-g", group_file(text), "true")["rate"] > 0


@pytest.mark.parametrize("old, new, line, words", [
    ("/ time", "/ tmie", 5, ["'rate'", "tmie", "did you mean time"]),
    ("{page-faults} /", "page-faults /", 5, ["'rate'", "{page-faults}"]),
    ("rate / online", "rate // online", 6, ["'per_cpu'", "column 7"]),
    ("rate / online_cpus", "per_cpu", 6, ["'per_cpu'", "unknown operand"]),
    ('"per_cpu"', '"rate"', 6, ["'rate'", "earlier"]),
    ('"per_cpu"', '"elapsed"', 6, ["reserved"]),
    ('"unit": "%"', '"unti": "%"', 7, ["'excess'", "did you mean unit"]),
    ('"unit": "%"', '"unit": 5', 7, ["'excess'", "not text"]),
    ('"unit": "%"', '"unit": "%", "unit": "s"', 7, ["twice"]),
    (', "formula": "100 * {page-faults}"', "", 7, ["'excess'", "missing"]),
    ('faults}"}\n', 'faults}"},\n', 8, ["not JSON"]),
    ('"name": "FAULTS"', '"schema": "pm.group/2"', 2, ["upgrade"]),
    ("rate > 0", "rat > 0", 9, ["verdict", "did you mean rate"])])
def test_a_bad_file_is_refused_with_its_line_and_name(group_file, old, new, line, words):
    path = group_file(GROUP.replace(old, new))
    message = refusal("-g", path, "true")
    assert f"{path}:{line}:" in message
    assert all(word in message for word in words)


def test_files_that_are_no_groups(group_file):
    assert "UTF-16" in refusal("-g", group_file(encoding="utf-16"), "true")
    assert "1 MiB" in refusal("-g", "/dev/zero", "true")
    assert "No such file" in refusal("-g", "absent.json", "true")
    assert "did you mean FLOPS_DP" in refusal("-g", "flop_dp", "true")


def test_groups_are_found_by_name_and_the_users_come_first(group_file, tmp_path):
    group_file(name="config/pm/groups/any.json")
    group_file(GROUP.replace("FAULTS", "OS"), name="site/os.json")
    group_file("{", name="site/broken.json")
    env = {"PM_GROUPS_PATH": f"/nowhere::{tmp_path}/site"}
    result = stat("-g", "faults,Os", "-g", "FAULTS", "true", env=env)
    assert [record["group"] for record in result.records("rate")] == ["FAULTS", "OS"]
    assert len(result.records("page-faults")) == 1
    listed = {group["name"]: group for group in run_json("pm-list", "groups", env=env)["groups"]}
    assert listed["FAULTS"]["available"] and "broken.json:1" in listed["broken"]["reason"]


@needs_tracepoints
def test_metrics_work_for_every_part_from_summed_events():
    result = stat("--per", "thread", "--metric", f"twice = 2 * {{{WRITES}}}",
                  "--metric", "inverse=1 / twice", KNOWN, "workers", 100, 2)
    assert sorted(result.split("twice", "thread").values()) == [14, 200, 400]
    assert result["inverse"] == 1 / 614


@needs_perf
def test_unavailable_operands_and_division_by_zero():
    result = stat("-e", "dummy/name=none/", "--metric", "a=1/none", "--metric", "b=1+{cs:u}",
                  "--metric", "c=none ? {cs:u} : 2^3", "true")
    assert "divides by zero" in result.reason("a")
    assert result.reason("b") == result.reason("cs:u")
    assert result["c"] == 8


@pytest.mark.parametrize("metric, words", [
    ("cycles", "NAME=FORMULA"), ("x=", "missing"), ("x=cylces", "did you mean cycles"),
    ("time=1", "reserved"), ("cycles=2*cycles", "has that name")])
def test_a_bad_metric_is_refused(metric, words):
    assert words in refusal("--metric", metric, "true")


@pytest.mark.timing
def test_the_groups_that_need_no_pmu_work_without_root(nobody):
    result = stat("-g", "OS,IO,SCHED", nobody.known, "sleeps", 200, before=nobody.stat)
    assert result["waits"] >= 200 and result["minor_faults"] > 0 and result["read_volume"] >= 0


def test_every_shipped_group_runs_and_saves_every_operand():
    names = [group["name"] for group in run_json("pm-list", "groups")["groups"]]
    document = stat("-g", ",".join(names), "--exact", "true").document
    assert {record.get("group") for record in document["values"]} == {None, *names}
    assert {(each.get("group"), each["name"]) for each in document["values"]} == {
        (each.get("group"), each["name"]) for each in document["definitions"]}
    assert all(record["reason"] for record in document["values"] if record["value"] is None)


def test_exact_runs_once_when_nothing_needs_a_counter():
    assert stat("--exact", "-g", "OS", "echo", "run").stdout == "run\n"


def test_metrics_can_build_on_each_other_up_to_the_limit(group_file):
    metrics = [{"name": f"m{i}", "formula": f"m{i - 1} + m{max(i - 2, 0)}" if i else "{faults}"}
               for i in range(257)]
    assert "over 256" in refusal("-g", group_file(json.dumps({"name": "G", "metrics": metrics})), "true")
    result = stat("-g", group_file(json.dumps({"name": "G", "metrics": metrics[:256]})), "true")
    assert result["m3"] == 5 * result["faults"]


@needs_perf
def test_modifiers_that_differ_in_case_are_different_events():
    result = stat("-e", "page-faults:H,page-faults:h", "--metric", "h={page-faults:h}", "true")
    assert result["page-faults:H"] > 0 and "hypervisor" in result.reason("h")
    assert "both named" in refusal("--metric", "A=1", "--metric", "a=2", "true")


@pytest.mark.timing
def test_tick_based_ratios_are_not_given_for_an_instant():
    result = stat("-g", "SCHED", "true")
    if result["elapsed"] >= 0.08:
        pytest.skip("this machine is too busy for a short run")
    assert "too short" in result.reason("machine_cpus_busy")


def test_names_that_belong_to_other_flags_and_groups():
    result = stat("-g", "OS", "-e", "proc::*-bytes", "--metric", "twice=2 * OS.fault_rate", "true")
    assert result["twice"] == pytest.approx(2 * result["fault_rate"])
    assert result.record("proc::read-bytes")["unit"] == result.record("proc::write-bytes")["unit"] == "B"
    assert "--metric ipc" in refusal("-e", "ipc", "true") and "-g OS" in refusal("-e", "OS", "true")
