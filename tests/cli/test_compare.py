"""pm-bench compare."""
import csv
import re

import pytest

from support.stat import KNOWN
from support.tools import run, run_json, tool

BENCH = tool("pm-bench")


def pages(count):
    return f"'{KNOWN}' pages {count}"


@pytest.mark.timing
def test_a_known_ratio_of_each_command_to_the_first():
    document = run_json("pm-bench", "compare", "-r", "6", "-e", "page-faults,cs:u",
                        pages(2000), pages(4000), pages(1000))
    assert [(each["name"], each["command"]) for each in document["comparisons"]] == [
        (name, pages(count)) for count in (4000, 1000)
        for name in ("elapsed", "page-faults", "cs:u")]
    for each, expected in zip(document["comparisons"][1::3], (2, 0.5)):
        assert each["ratio"] == pytest.approx(expected, rel=0.08)
        assert each["ratio_low"] < each["ratio"] < each["ratio_high"] and each["significant"]
        assert len(each["values"]) == len(each["first_values"]) == 6
    absent = document["comparisons"][2]
    assert (absent["ratio"], absent["significant"], absent["status"]) == (
        None, False, "unavailable")
    assert document["notes"] == []


def test_runs_are_interleaved_in_random_order_and_silent(tmp_path):
    commands = [f"echo {letter} | tee -a {tmp_path}/order; echo noise >&2" for letter in "ab"]
    process = run(BENCH, "compare", "--csv", "-r", "39", "--warmup", "1", *commands)
    assert (process.returncode, process.stderr) == (0, "")
    assert {row["command"] for row in csv.DictReader(process.stdout.splitlines())} == {commands[1]}
    rounds = re.findall("..", (tmp_path / "order").read_text().replace("\n", ""))
    assert len(rounds) == 40 and set(rounds) == {"ab", "ba"}


def test_the_table_with_a_chosen_number_of_runs():
    table = run(BENCH, "compare", "--warmup", "0", pages(1000), pages(3000)).stdout
    assert "10 runs of each" in table
    assert re.search(r"page-faults +1,\d+ +3,\d+ +2\.\d+ +2\.\d+ to 2\.\d+ +higher", table)


@pytest.mark.parametrize("arguments, exit_code, words", [
    (["true", "sh -c 'exit 4'"], 1, "'sh -c 'exit 4'' exited with 4"),
    (["true", "no-such-program x"], 1, "no-such-program x"), (["true", "./none"], 1, "./none"),
    (["true"], 2, "two or more"), (["true", " "], 2, "empty"),
    (["-r", "0", "true", "true"], 2, "-r"), (["-e", "cylces", "true", "true"], 2, "cycles")])
def test_failures_name_their_cause(arguments, exit_code, words):
    process = run(BENCH, "compare", *arguments)
    assert (process.returncode, process.stdout) == (exit_code, "")
    assert words in process.stderr


def test_the_events_behind_a_metric_are_compared_too():
    document = run_json("pm-bench", "compare", "-r", "1", "--metric", "rate={proc::page-faults}/time",
                        "--metric", "alias={proc::minor-faults}", "true", "true")
    assert [each["name"] for each in document["comparisons"]] == ["elapsed", "rate", "alias", "proc::page-faults"]
