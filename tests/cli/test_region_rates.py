"""What a program states in application counters inside its regions, and their points on a roofline."""
import json

import pytest

from support.html_page import HARDWARE, ROOFLINE, report
from support.made_up_results import record, result
from support.stat import STAT, STEPS, stat
from support.tools import run

KERNELS = ("flops=7 begin=triad flops=2e6 bytes=24e6 pass=20 begin=dot flops=8e6 bytes=1e6 pass=20 end=dot end=triad "
           "begin=copy bytes=5e6 pass=20 end=copy begin=idle end=idle").split()


def values(region):
    return {name: each["value"] for name, each in region.items()}


def test_stated_work_gives_the_rates_of_each_region():
    measured = stat(STEPS, *KERNELS)
    triad = values(measured.region("triad"))
    assert (triad["app::flops.dp"], triad["app::memory.bytes"], triad["arithmetic_intensity"]) == (1e7, 25e6, 0.4)
    assert [triad["dp_rate"], triad["memory_bandwidth"]] == pytest.approx([1e7 / triad["elapsed"],
                                                                           25e6 / triad["elapsed"]])
    assert values(measured.region("triad/dot"))["arithmetic_intensity"] == 8
    assert "dp_rate" not in measured.region("idle") and measured["app::flops.dp"] == 10_000_007
    assert measured.record("dp_rate")["group"] == "STATED"
    table = run(STAT, STEPS, *KERNELS).stderr
    assert "stated by the program" in table and "STATED.dp_rate" in table


def test_a_thread_states_its_own_work_and_a_process_that_of_all():
    steps = "process=all begin=own both:flops=100 flops=5 end=own end=all both:begin=each both:flops=1000 " \
            "both:end=each start=m flops=3 stop=m reset=m start=m flops=4 stop=m"
    measured = stat(STEPS, *steps.split())
    assert measured.split("app::flops.dp", "region") == {"all": 205, "all/own": 5, "each": 2000, "m": 4}


def test_any_counter_that_is_named_has_a_value_in_regions():
    steps = "tasks=1 begin=b end=b repeat=3 begin=a tasks=10 end=a begin=b end=b".split()
    assert stat("-e", "app::TASKS", STEPS, *steps).split("app::TASKS", "region") == {"a": 30, "b": 0}
    assert stat(STEPS, *steps).split("app::tasks", "region") == {}


@pytest.mark.timing
def test_stated_totals_leave_out_the_work_before_the_delay():
    measured = stat("-D", "400", STEPS, *"flops=1e9 pass=800 flops=5".split())
    assert (measured["app::flops.dp"], measured["dp_rate"]) == (5, pytest.approx(5 / measured["elapsed"]))


@pytest.mark.timing
@pytest.mark.parametrize("steps, is_warned", [
    ("1:begin=a 1:flops=1 pass=20 1:end=a 2:begin=a 2:flops=1 pass=20 2:end=a", True),
    ("both:begin=a both:flops=1 pass=20 both:end=a pass=40", False)], ids=["in-turn", "together"])
def test_the_rate_of_threads_that_alternate_has_a_warning(steps, is_warned):
    rate = stat(STEPS, "repeat=3", *steps.split()).region("a")["dp_rate"]
    assert ("different times" in rate.get("warning", "")) == is_warned


def points(tmp_path, *records):
    (tmp_path / "run.json").write_text(json.dumps(result([record("elapsed", 1), *records])))
    return stat("--from", tmp_path / "run.json", "--roofline", ROOFLINE).document["roofline"]


def kernel(threads, flops, traffic, **more):
    return [record(name, value, by=["region"], region="k", threads=threads, **more)
            for name, value in (("elapsed", 1), ("flops.dp", flops), ("memory.bytes", traffic))]


# One thread has 50 GFLOP/s and 20 GB/s, and eight have 400 GFLOP/s and 50 GB/s.
@pytest.mark.parametrize("threads, flops, traffic, ceiling, height, share", [
    (1, 1e9, 10e9, "memory", 20e9, 0.5), (8, 1e9, 10e9, "memory", 50e9, 0.2), (1, 10e9, 1e9, "flops.dp", 50e9, 0.2),
    (8, 40e9, 1e9, "flops.dp", 400e9, 0.1), (2, 1e9, 10e9, "memory", 40e9, 0.25), (4, 1e9, 10e9, "memory", 50e9, 0.2),
    (4, 50e9, 1e9, "flops.dp", 200e9, 0.25), (64, 1e9, 10e9, "memory", 50e9, 0.2), (1, 0, 5e9, "memory", 20e9, 0.25)])
def test_a_region_is_bounded_by_the_ceilings_of_its_threads(tmp_path, threads, flops, traffic, ceiling, height, share):
    (point,) = points(tmp_path, *kernel(threads, flops, traffic))
    assert [point[key] for key in ("region", "threads", "ceiling", "ceiling_value")] == ["k", threads, ceiling, height]
    assert [point["rate"], point["intensity"], point["share"]] == pytest.approx([flops, flops / traffic, share])
    assert point.get("interpolated", False) == (threads in (2, 4)) and "stated" not in point


def test_a_rate_with_a_warning_gives_no_point(tmp_path):
    warned = record("dp_rate", 1e9, by=["region"], region="k", warning="doubtful")
    assert points(tmp_path, *kernel(1, 1e9, 1e9), warned) == []
    assert "gets no point: k" in run(STAT, "--from", tmp_path / "run.json", "--roofline", ROOFLINE).stderr


def test_measured_operations_and_stated_bytes_make_a_stated_point(tmp_path):
    stated = record("app::memory.bytes", 4e9, by=["region"], region="k", threads=1)
    (point,) = points(tmp_path, *kernel(1, 1e9, None), stated)
    assert (point["intensity"], point["stated"]) == (0.25, True)


def test_the_table_has_a_row_for_each_point():
    table = run(STAT, "--roofline", ROOFLINE, STEPS, *KERNELS).stderr
    heading, columns, *rows = table.split(" Roofline: ")[1].split("\n\n")[0].splitlines()
    assert heading == "double precision, stated by the program"
    assert columns.split() == ["threads", "intensity", "rate", "bound", "by", "ceiling", "share"]
    cells = {row.split()[0]: row.split() for row in rows}
    assert list(cells) == ["(program)", "triad", "triad/dot", "copy"]
    assert cells["triad"][1:4] + cells["triad"][6:9] == ["1", "0.400", "FLOP/B", "memory", "20.00", "GB/s"]
    assert cells["triad/dot"][6] == "flops.dp"
    assert "The roofline has no point" in run(STAT, "--roofline", ROOFLINE, "true").stderr


def test_the_picture_has_a_region_under_the_ceilings_of_its_threads(tmp_path):
    steps = "begin=one flops=1e6 bytes=1e6 pass=20 end=one both:begin=two both:flops=1e6 both:bytes=1e6 pass=20 " \
            "both:end=two".split()
    cards = report(tmp_path, "--roofline", ROOFLINE, STEPS, *steps).sections["roofline"].all(".card")
    kind = "double precision, stated by the program"
    assert [list(card.rows())[-1] for card in cards] == [f"2. one {kind}", f"1. two {kind}", f"1. program {kind}"]
    assert [len(card.all("circle")) for card in cards] == [2, 1, 1]


def test_a_region_of_an_earlier_release_is_compared_with_every_number_of_threads():
    found = stat("--from", HARDWARE, "--roofline", ROOFLINE).document["roofline"]
    assert [(each["threads"], each["ceiling_threads"]) for each in found if each.get("region") == "solve/dot"] == [
        (None, 1), (None, 8)]
