"""Regions in timelines, and in comparisons."""
import csv
import io
import json

import pytest

from support.html_page import report
from support.stat import STAT, STEPS, stat
from support.tools import run, tool

PHASES = "begin=long pass=350 pages=500 end=long process=all pass=100 both:pages=1000 pass=100 end=all " \
         "repeat=30 begin=short pages=100 pass=5 end=short".split()


def series(result, name, region):
    return [each for each in result.records(name, "time_s", "region") if each["region"] == region]


@pytest.fixture(scope="module")
def phases():
    return stat("-e", "page-faults", "-I", 50, STEPS, *PHASES)


@pytest.mark.parametrize("region", ["long", "all", "short"])
def test_a_regions_intervals_add_up_to_its_totals(phases, region):
    for name, error in (("calls", 0), ("page-faults", 0), ("elapsed", 0.005)):
        parts = [each["value"] for each in series(phases, name, region)]
        assert sum(parts) == pytest.approx(phases.region(region)[name]["value"], abs=error)


@pytest.mark.timing
def test_a_long_call_is_in_every_interval_and_its_counts_are_marked():
    result = stat("-e", "page-faults", "-I", 50, STEPS, *PHASES[:4])
    middle = series(result, "elapsed", "long")[1:-1]
    assert len(middle) >= 4
    assert [each["value"] for each in middle] == pytest.approx([each["interval_s"] for each in middle], abs=0.005)
    (counts,) = series(result, "page-faults", "long")
    assert "earlier intervals" in counts["warning"] and "earlier intervals" in result.notes


def test_a_region_is_only_in_the_intervals_of_its_phase(phases):
    times = {region: [each["time_s"] for each in series(phases, "elapsed", region)] for region in ("long", "short")}
    assert max(times["long"]) < min(times["short"])


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_a_saved_timeline_shows_its_regions(tmp_path, suffix):
    saved = tmp_path / f"run.{suffix}"
    run(STAT, "-e", "page-faults", "-I", "50", "-o", saved, STEPS, *PHASES)
    table = run(STAT, "--from", saved).stderr
    assert ["time", "calls", "elapsed", "page-faults"] in [line.split() for line in table.splitlines()]
    assert table.count(" long ") > 5 and table.count(" all (all threads) ") > 2
    maps = report(tmp_path, "--from", saved).sections["regions-over-time"].all(".card")
    assert maps[0].text.startswith("elapsed") and all(name in maps[0].text for name in ("long", "short"))


def compare(*flags):
    commands = (f"{STEPS} begin=same pages=2000 end=same process=grown pages={count} pass=100 end=grown {more}"
                for count, more in ((2000, ""), (4000, "begin=new end=new")))
    process = run(tool("pm-bench"), "compare", "-r", "6", "-e", "page-faults", *flags, *commands)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.timing
def test_a_comparison_gives_each_region_its_ratio_and_interval():
    document = json.loads(compare("--json"))
    assert [each["name"] for each in document["comparisons"]] == ["elapsed", "page-faults"]
    faults = {each["region"]: each for each in document["regions"] if each["name"] == "page-faults"}
    grown, same = faults["grown"], faults["same"]
    assert 1.9 < grown["ratio_low"] <= grown["ratio"] <= grown["ratio_high"] < 2.1
    assert (grown["significant"], grown["whole_process"], same["ratio"]) == (True, True, pytest.approx(1, abs=0.01))
    assert faults["new"]["reason"] == "not every command has it"
    risks = [1 - each["confidence"] for each in document["comparisons"] + document["regions"] if "confidence" in each]
    assert sum(risks) == pytest.approx(0.03)


@pytest.mark.timing
def test_the_table_and_the_csv_of_a_comparison_have_the_regions():
    grown = compare().split("\n grown (all threads)\n")[1].splitlines()
    assert [line.split()[0] for line in grown[:2]] == ["elapsed", "page-faults"] and grown[1].endswith("higher")
    rows = csv.DictReader(io.StringIO(compare("--csv")))
    assert [row["region"] for row in rows if row["name"] == "elapsed"] == ["", "same", "grown", "new"]
