"""Application counters in pm-stat and pm-list."""
import json

import pytest

from support.stat import STAT, refusal, stat
from support.tools import BUILD, run, run_json, tool

PROGRAM = str(BUILD / "tests" / "with_counters")


@pytest.fixture(scope="module")
def kinds():
    return stat(PROGRAM, "kinds")


def test_counters_need_no_flag_and_keep_their_values(kinds):
    expected = {"large": 2**53 + 1, "negative": -5, "real": 0.25, "unused": 0, 'odd, "name"': 1, "level": 7}
    values = {name: kinds["app::" + name] for name in expected}
    assert json.dumps(values) == json.dumps(expected)
    assert "not finite" in kinds.reason("app::nan")
    assert not kinds.records("app::pm.regions.calls")


def test_use_tells_totals_from_levels(kinds):
    assert [(kinds.definition(name)["kind"], kinds.definition(name)["aggregate"])
            for name in ("app::work", "app::level", "app::peak")] == [
                ("total", "sum"), ("level", "last"), ("level", "max")]


def test_workers_and_codelets_have_values_of_their_own(kinds):
    assert (kinds["app::peak"], kinds.split("app::peak", "worker")) == (42, {0: 42, 5: -3})
    assert (kinds["app::work"], kinds.split("app::work", "codelet")) == (60, {0: 10, 1: 20, 7: 30})
    assert [each.get("codelet_name") for each in kinds.records("app::work", "codelet")] == ["gemm", "trsm", None]


def test_a_saved_result_shows_the_same(tmp_path):
    saved = tmp_path / "saved.json"
    run(STAT, "--json", "-o", saved, PROGRAM, "kinds")
    assert run(STAT, "--from", saved, "--json", "-o", "-").stdout == saved.read_text()
    assert " -5\n" in run(STAT, "--from", saved, "-o", "-").stdout


def test_threads_lose_no_addition():
    result = stat(PROGRAM, "threads", 8, 200_000)
    assert json.loads(result.stdout) == [1_600_000, 3_200_000, 3_200_000]
    assert (result["app::all"], result["app::busy"]) == (1_600_000, 0)
    assert result.split("app::each", "worker") == dict.fromkeys(range(8), 400_000)


def test_they_work_alone_and_print_nothing():
    process = run(PROGRAM, "threads", "3", "1000")
    assert (json.loads(process.stdout), process.stderr) == ([3000, 6000, 6000], "")
    assert "app::all" in run(PROGRAM, "threads", "1", "1", env={"PM_EVENTS": "page-faults"}).stderr


def test_a_killed_child_counts_once():
    result = stat(PROGRAM, "forks")
    assert (result.stdout, result["app::tasks"]) == ("30 1004\n", 1034)
    assert run(PROGRAM, "forks").stdout == "30 1004\n"


def test_codelets_go_by_name_between_programs_and_a_level_does_not_outlive_an_exec():
    result = stat(PROGRAM, "codelets", 0, 1)
    assert result.split("app::work", "codelet", "codelet_name") == {"gemm": 100, "trsm": 101}
    assert result["app::level"] == 8


def test_codelets_go_by_name_between_runs(tmp_path):
    script = f"echo >>{tmp_path}/runs; exec {PROGRAM} codelets $(($(wc -l <{tmp_path}/runs) - 1)) 0"
    assert stat("-r", 2, "sh", "-c", script).split("app::work", "codelet", "codelet_name") == {"gemm": 100, "trsm": 101}


def test_names_in_lists_and_formulas():
    result = stat("-e", "APP::Level,app::'odd, \"name\"',app::wrok", "--metric", "twice=2 * {app::work}",
                  PROGRAM, "kinds")
    assert (result["APP::Level"], result["app::'odd, \"name\"'"], result["twice"]) == (7, 1, 120)
    assert result.split("twice", "codelet") == {0: 20, 1: 40, 7: 60}
    assert "did you mean work" in result.reason("app::wrok") and not result.records("app::large")
    assert "known only once it runs" in refusal("-e", "app::*", "true")
    assert "app::wrok" in run(STAT, "--strict", "-e", "app::wrok", PROGRAM, "kinds").stderr.splitlines()[-2]


def test_the_library_reports_its_own_activity():
    result = stat("-e", "app::pm.regions.calls,app::pm.regions.threads", BUILD / "tests/with_regions", "threads", 3)
    assert (result["app::pm.regions.calls"], result["app::pm.regions.threads"]) == (12, 3)


@pytest.mark.parametrize("form", ["json", "jsonl"])
def test_timelines_difference_totals_and_not_levels(form, tmp_path):
    saved = tmp_path / "saved"
    run(STAT, "--format", form, "-o", saved, "-I", "20", "-e", "app::tasks,app::queue", PROGRAM, "slowly")
    result = stat("--from", saved)
    tasks, queue = ([each["value"] for each in result.records(name, "time_s") if each["value"] is not None]
                    for name in ("app::tasks", "app::queue"))
    assert sum(tasks) == result["app::tasks"] == 100 and result.split("app::tasks", "worker") == {0: 50, 1: 50}
    assert sum(each["value"] for each in result.records("app::tasks", "time_s", "worker")) == 100
    assert queue[-1] == result["app::queue"] == 1 and queue[1:] == sorted(queue[1:], reverse=True)
    assert result.definition("app::queue")["kind"] == "level"


def test_a_timeline_ends_with_the_counters_that_were_not_named():
    result = stat("-I", 20, "-e", "page-faults", PROGRAM, "slowly")
    assert result["app::tasks"] == 100 and result.definition("app::tasks")["source"] == "app"


def test_without_a_command_they_are_unavailable():
    assert "pm-stat's command" in stat("-p", 1, "--duration", "1ms", "-e", "app::x").reason("app::x")


def test_pm_list_runs_the_program_and_keeps_its_output_aside():
    process = run(tool("pm-list"), "counters", "--json", "--", "sh", "-c", f"echo --help; {PROGRAM} kinds; exit 3")
    document = json.loads(process.stdout)
    counters = {each.pop("name"): each for each in document["counters"]}
    assert counters["large"] == {"id": 6, "scope": "global", "type": "int64", "help": "Past 2^53"}
    assert (counters["peak"]["scope"], counters["work"]["scope"]) == ("per_worker", "per_codelet")
    assert process.stderr == "--help\n" and "exit code 3" in document["notes"][0]


def test_pm_list_without_counters():
    assert all(each["name"].startswith("pm.") for each in run_json("pm-list", "counters")["counters"])
    assert run_json("pm-list", "counters", "true")["counters"] == []
    process = run(tool("pm-list"), "counters", "--", "/nonexistent")
    assert (process.returncode, process.stdout) == (1, "") and "/nonexistent" in process.stderr
