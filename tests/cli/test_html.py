"""pm-stat --format html. The hardware values here are made up, and come from saved results."""
import json
import re

import pytest

from support.html_page import HARDWARE, ROOFLINE, Page, hostile_result, report
from support.made_up_ranks import save_ranks
from support.made_up_results import interval, long_timeline, many_cpus, many_regions, record, result
from support.stat import CPUS, STAT, needs_perf, refusal, stat
from support.tools import BUILD, SANITIZED, run, run_json, tool


@pytest.fixture(scope="module")
def hardware(tmp_path_factory):
    return report(tmp_path_factory.mktemp("html"), "--from", HARDWARE, "--roofline", ROOFLINE)


def heights(path):
    """Those that a path reaches, as fractions of its chart."""
    return [1 - int(y) / 10000 for y in re.findall(r"(?:V|M\d+ )(\d+)", path["d"])]


def test_a_plain_run_has_only_a_summary_and_keeps_the_exit_code(tmp_path):
    page = report(tmp_path, "-e", "proc::max-rss", "sh", "-c", "exit 3", exit_code=3)
    assert list(page.sections) == ["summary"]
    assert page.root.all("h1")[0].text == "sh -c 'exit 3'"
    assert page.root.all(".chip.bad")[0].text == "exit 3"
    assert list(page.sections["summary"].rows()) == ["elapsed", "max-rss"]


def chips(page):
    return [(chip.text, chip.classes - {"chip"}) for chip in page.root.all("header")[0].all(".chip")]


def test_a_condition_that_held_comes_first_and_nothing_beside_it_is_green(tmp_path):
    saved = result([record("elapsed", 2, unit="s"), record("page-faults", 5)])
    page = report(tmp_path, "--fail-if", "elapsed > 3", "--fail-if", "elapsed > 1", saved=saved, exit_code=123)
    assert chips(page) == [("FAIL: 1 of 2 conditions", {"bad"}), ("the command itself exited with 0", set())]
    assert page.sections["summary"].text.split()[:5] == ["Summary", "ConditionsFAIL", "--fail-if", "elapsed", ">"]
    assert chips(report(tmp_path, "--fail-if", "elapsed > 3", saved=saved)) == [
        ("pass: 1 of 1 condition", {"good"}), ("exit 0", {"good"})]
    failed = report(tmp_path, saved=saved | {"exit_code": 3, "conditions": [{"condition": "x", "held": False}]})
    assert chips(failed)[0] == ("exit 3", {"bad"})


def test_a_comparison_starts_with_its_failure_and_its_verdict(tmp_path):
    process = run(tool("pm-bench"), "compare", "-r", "6", "-o", tmp_path / "a.html", "--fail-if", "elapsed > 999",
                  "--fail-if", "max(elapsed) > 0", "true", "true")
    assert process.returncode == 123, process.stderr
    page = Page(tmp_path / "a.html")
    assert chips(page)[0] == ("FAIL: 1 of 2 conditions", {"bad"})
    assert list(page.sections)[:3] == ["conditions", "values", "plots"]
    assert [chip.text for chip in page.sections["conditions"].all(".chip")] == ["FAIL", "pass"]
    values = page.sections["values"]
    _, _, ratio, _, verdict = values.rows()["elapsed"][:5]
    assert values.all(".verdict")[0].text == f"B against A: {verdict}, at {ratio} times the elapsed time."


def test_the_page_refers_only_to_itself(hardware):
    elements = hardware.root.all()
    (policy,) = (meta["content"] for meta in hardware.root.all("meta") if "http-equiv" in meta.attributes)
    assert policy.startswith("default-src 'none'")
    assert not {"script", "link", "img", "iframe"} & {element.tag for element in elements}
    targets = {"#" + element["id"] for element in elements if "id" in element.attributes}
    assert {link["href"] for link in hardware.root.all("a")} <= targets
    assert set(re.findall(r"url\((.*?)\)", hardware.path.read_text())) <= targets


def test_the_summary_is_exact_and_tells_the_statuses_apart(hardware):
    summary = hardware.sections["summary"]
    rows = summary.rows()
    assert rows["cycles"][0] == "18,446,744,073,709,551,615"
    assert rows["instructions"][:3] == ["9,223,372,036,854,775,809", "9,000,000,000,000,000,000", "+2.48 % ▲"]
    assert rows["max-rss"] == ["412.3 MiB", "", "", "432,340,993 B"]
    assert rows["branch-misses"] == ["~21,440,100", "20,000,000", "~+7.20 % ▲", "estimated: counted 67 % of the time"]
    assert rows["l3.misses"][0] == "unavailable [1]"
    assert summary.all("ol")[0].all("li")[0].text == "this CPU has no such eventtry l2.misses"
    assert [chip.text for chip in summary.all(".chip")] == ["FAIL", "pass"]
    assert "The bottleneck is memory" in summary.all(".verdict")[0].text
    assert "These values are made up" in summary.text


def test_cpus_are_in_topology_order_and_a_gap_has_no_shade(hardware):
    clusters = hardware.sections["heat-map"].all(".cluster")
    assert [[cell["title"].split(",")[0] for cell in cluster.all("span")] for cluster in clusters] == [
        ["cpu 0", "cpu 4", "cpu 2", "cpu 6"], ["cpu 1", "cpu 5", "cpu 3", "cpu 7"]]
    assert [cell.classes for cell in clusters[0].all("span")[:3]] == [{"h8"}, {"h0"}, {"h4", "estimated"}]
    assert clusters[1].all("span")[1].classes == {"gap"}


def test_regions_nest_and_counters_are_split(hardware):
    regions = hardware.sections["regions"]
    assert list(regions.all("details")[0].all("details")[0].rows()) == ["dot", "@ 4211 worker"]
    assert list(regions.rows()) == ["region", "solve", "copy", "dot", "@ 4211 worker", "read/write"]
    assert regions.rows()["copy"][:3] == ["1.200 s", "400", "1,000,000,000"]
    rows = hardware.sections["counters"].rows()
    assert (rows["worker 0"], rows["worker 1"], rows["codelet gemm"]) == (["30"], ["40"], ["70"])


def test_top_down_bars_are_as_wide_as_their_shares(hardware):
    level_1, level_2, region = hardware.sections["top-down"].all(".stack")
    assert [share["style"] for share in level_1.children] == [f"width:{n}.00%" for n in (25, 5, 10, 60)]
    assert [(slot["title"], slot["style"]) for slot in level_2.all(".estimated")] == [
        ("memory bound: ~45.00 %", "width:75.00%"), ("core bound: ~15.00 %", "width:25.00%")]
    assert [share["style"] for share in region.children] == ["width:70.00%", "width:20.00%"]


def test_the_program_lies_where_it_should_on_the_roofline(hardware):
    one, eight = hardware.sections["roofline"].all(".card")
    assert one.rows()["1. program double precision"] == ["5.000 GFLOP/s", "0.500 FLOP/B", "50 % of memory"]
    assert one.rows()["4. solve/dot double precision"][2] == "40 % of flops.dp"
    assert "Unavailable: l3" in eight.text
    ticks = {text.text: text for text in one.all("text.middle") + one.all("text.end")}
    point = one.all("circle")[-1]
    log_5 = 0.69897
    for low, high, own, axis in (("0.1", "1", "cx", "x"), ("1 G", "10 G", "cy", "y")):
        start, end = float(ticks[low][axis]), float(ticks[high][axis])
        assert float(point[own]) == pytest.approx(start + log_5 * (end - start), abs=0.2)


@pytest.mark.parametrize("values, advice, lines", [
    ([], "-g MEM_DP", 0), ([record("flops.dp", None)], "-g MEM_DP", 0),
    ([record("flops.sp", 10**9)], "also needs its memory traffic", 2),
    ([record("flops.dp", 0), record("memory.bytes", 9)], "no floating-point operations", 0),
    ([record("flops.dp", 9), record("memory.bytes", 0)], "No memory traffic", 2)])
def test_a_roofline_without_a_point_says_why(tmp_path, values, advice, lines):
    page = report(tmp_path, "--roofline", ROOFLINE, saved=result([record("elapsed", 1), *values]))
    roofline = page.sections["roofline"]
    assert advice in roofline.all(".verdict")[0].text
    assert (len(roofline.all(".roof")), len(roofline.all(".point")), roofline.all("circle")) == (11, lines, [])


@pytest.mark.parametrize("values, words", [
    ([], "does not say how many threads"), ([record("task-clock", 3.8, unit="s")], "kept 1.90 CPUs busy"),
    ([record("flops.dp", 1, "thread", thread=number) for number in (7, 8, 9)], "had 3 threads")])
def test_the_roofline_gives_the_programs_threads(tmp_path, values, words):
    saved = result([record("elapsed", 2), record("flops.dp", 10**9), record("memory.bytes", 10**9), *values])
    assert words in report(tmp_path, "--roofline", ROOFLINE, saved=saved).sections["roofline"].all(".verdict")[0].text


@pytest.mark.parametrize("text, why", [
    (None, "No such file"), ("", "empty"), ("name,threads", "line 1"), ('{"ceilings": []}', "no list"),
    ('{"schema": "pm.roofline/2"}', "newer"), (HARDWARE.read_text(), "not pm.roofline/1"),
    (ROOFLINE.read_text()[:300], "cut off"), ('{"ceilings": [{"name": "l1", "value": -1}]}', "a rate from"),
    ('{"ceilings": [{"name": "l1", "value": 5, "unit": "GB/s"}]}', "B/s")], ids=range(9))
def test_a_bad_roofline_is_refused_before_the_command_runs(tmp_path, text, why):
    if text is not None:
        (tmp_path / "roof.json").write_text(text)
    message = refusal("--format", "html", "-o", "out.html", "--roofline", "roof.json", "echo", "ran", cwd=tmp_path)
    assert "roof.json" in message and why in message
    assert not (tmp_path / "out.html").exists()


def test_a_roofline_needs_a_format_with_room_for_it_and_is_not_overwritten(tmp_path):
    assert "--format html" in refusal("--csv", "--roofline", ROOFLINE, "echo", "ran")
    copy = tmp_path / "roof.json"
    copy.write_text(ROOFLINE.read_text())
    assert "overwrite" in refusal("--format", "html", "--roofline", copy, "-o", copy, "echo", "ran")


def test_a_timeline_draws_rates_and_leaves_gaps_open(tmp_path):
    values = [interval("faults", 0, 4), interval("faults", 1, None, reason="it was offline"), interval("faults", 2, 2),
              interval("faults", 3, 2, coverage=0.5), record("faults", 6, "time_s", time_s=0.008, interval_s=0.002)]
    timelines = report(tmp_path, saved=result(values)).sections["timelines"]
    counted, estimated = timelines.all("path.line")
    assert counted["d"] == "M0 0V0H1250M2500 5000V5000H3750M7500 2500V2500H10000"
    assert (estimated["d"], estimated.classes) == ("M3750 5000V5000H5000", {"line", "estimated"})
    assert [(gap["x"], gap["width"]) for gap in timelines.all("rect.gap")] == [
        ("12.50%", "12.50%"), ("50.00%", "25.00%")]
    assert timelines.rows()["0.002 s"] == ["1.000 ms", "unavailable [1]"]


def test_a_long_timeline_is_small_and_keeps_its_one_spike_and_gap(tmp_path):
    page = report(tmp_path, saved=long_timeline(9_000 if SANITIZED else 100_000))
    timelines = page.sections["timelines"]
    assert page.path.stat().st_size < 100_000
    reached = heights(timelines.all("path.range")[0])
    assert max(reached) == 1 and min(reached) == pytest.approx(0.1, abs=0.001)
    assert "Peak rate: 1 M/s (1,000 in 1.000 ms)" in timelines.text and "No value in 1 interval" in timelines.text
    (gap,) = timelines.all(".short-gap")
    assert float(gap["x"][:-1]) == pytest.approx(66.6, abs=0.3)


def test_a_short_last_interval_does_not_set_the_scale(tmp_path):
    steps = [(0.01, 0.01, 2000), (0.02, 0.01, 4000), (0.022, 0.002, 9000)]
    values = [record(name, factor * count, "time_s", *where, time_s=end, interval_s=length, **where)
              for end, length, count in steps for name, factor in (("faults", 1), ("idle", 0))
              for where in ({}, {"cpu": 0})]
    sections = report(tmp_path, saved=result(values)).sections
    for section in sections["timelines"], sections["parts-over-time"]:
        assert "400 k/s (4,000 in 10.00 ms) at 0.020 s" in section.text
        assert "does not set the scale, has 4.5 M/s (9,000 in 2.000 ms)" in section.text
        assert len(section.all(".plot")) == 1 and re.search(r"Zero [\w ]+: idle", section.text)
    assert heights(sections["timelines"].all("path.line")[0]) == [0.5, 0.5, 1]
    assert sections["parts-over-time"].all(".ramp")[0].text.endswith(" 400 k/s")


def test_a_map_over_time_gives_its_values_and_has_the_busiest_thread_first(tmp_path):
    values = [interval("faults", i, 900 if (thread, i) == (150, 2) else thread, "thread", thread=thread)
              for i in range(4) for thread in range(1, 201)]
    maps = report(tmp_path, saved=result(values)).sections["parts-over-time"]
    assert maps.all("text.end")[0].children[0].strip() == "150"
    assert maps.all("circle.peak")[0]["cx"] == "62.50%"
    assert list(maps.rows().values())[1:3] == [["900 k/s", "0.003 s"], ["200 k/s", "0.001 s"]]
    assert maps.all(".hints")[0].all("title")[2].text.endswith(", 0.002 to 0.003 s: 900 k/s")


def test_the_charts_of_ranks_start_with_the_most_imbalanced_and_say_what_they_leave_out(tmp_path):
    def rank(number):
        values = [record(f"event{i}", 100 + number * (i + 1)) for i in range(15)]
        values += [record("elapsed", 1000 - 20 * i + number * (i + 1) / 4, "region", region=f"r{i}") for i in range(14)]
        return result([record("elapsed", 1), *values], rank=number, ranks=2)

    ranks = report(tmp_path, "--from", *save_ranks(tmp_path, map(rank, range(2)))).sections["ranks"]
    assert [card.all("summary")[0].text for card in ranks.all(".cards")[0].all(".card")] == [
        *(f"event{i}" for i in range(14, 2, -1)), *(f"elapsed in r{i}" for i in range(13, 1, -1))]
    assert "Only 12 of 15 values" in ranks.text and "Only 12 of 14 regions" in ranks.text
    assert list(ranks.rows())[:3] == ["region", "r13", "r12"]


def test_a_cut_off_timeline_is_drawn_and_marked(tmp_path):
    text = json.dumps(many_cpus(8, intervals=20))
    (tmp_path / "cut.json").write_text(text[:len(text) // 2])
    page = report(tmp_path, "--from", tmp_path / "cut.json")
    assert list(page.sections) == ["summary", "parts-over-time"]
    assert "cut off" in page.root.all("header")[0].text and "no totals" in page.sections["summary"].text
    assert [label.children[0] for label in page.sections["parts-over-time"].all("text.end")] == [
        f"cpu {cpu}" for cpu in (0, 4, 2, 6, 1, 5, 3, 7)]


def test_nothing_is_drawn_for_values_that_are_all_unavailable(tmp_path):
    values = [record("cycles", None, **where) | {"by": list(where), "reason": "no PMU"}
              for where in ({}, {"cpu": 0}, {"region": "a"}, {"time_s": 1}, {"run": 1}, {"run": 2})]
    page = report(tmp_path, saved=result([*values, record("retiring", None, group="TMA", reason="no PMU")]))
    assert not page.root.all("data") and not page.root.all(".plot") and not page.root.all(".heat")
    assert [item.text for item in page.root.all("ol")[0].all("li")] == ["no PMU"]


def test_extreme_numbers_give_finite_coordinates(tmp_path):
    numbers = [1.7e308, -1.7e308, 5e-324, 0, -3]
    values = [record(name, number, by, **{by: i + 1}, group=group)
              for name, group in (("level", "G"), ("count", "")) for by in ("time_s", "run", "cpu", "worker")
              for i, number in enumerate(numbers)]
    page = report(tmp_path, saved=result(values))
    assert {"timelines", "runs", "heat-map"} <= set(page.sections)
    assert not re.search(r"\b(nan|inf)\b", page.path.read_text())


def test_many_cpus_and_regions_are_all_there(tmp_path):
    assert len(report(tmp_path, saved=many_cpus(1024)).root.all(".heat")[0].all("span")) == 1024
    count = 700 if SANITIZED else 10_000
    names = list(report(tmp_path, saved=many_regions(count)).sections["regions"].rows())
    assert names[1:] == [f"step{number}" for number in reversed(range(count))]


def test_each_run_is_a_dot(tmp_path):
    values = [record("cycles", 2**63 + more, "run", run=i + 1) for i, more in enumerate((0, 4, 1))]
    values += [record("cycles", None, "run", run=4), *(record("faults", 7, "run", run=i + 1) for i in range(4))]
    runs = report(tmp_path, saved=result(values)).sections["runs"]
    assert [dot["cx"] for dot in runs.all("circle")] == ["0.00%", "25.00%", "100.00%"]
    assert "No value in 1 run" in runs.text and "Without any spread: faults 7." in runs.text
    assert list(report(tmp_path, "-r", "3", "true").sections["runs"].rows()) == ["run", "1", "2", "3"]


def test_the_baseline_is_on_the_chart_and_noise_has_no_arrow(tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(result([record("noisy", 100), record("steady", 100)])))
    runs = {"noisy": (90, 110, 130), "steady": (199, 200, 201)}
    values = [record(name, value, "run", run=i + 1) for name in runs for i, value in enumerate(runs[name])]
    values += [record("noisy", 110, runs=3, min=90, max=130, stddev=20, ci95=50),
               record("steady", 200, runs=3, min=199, max=201, stddev=1, ci95=25)]
    page = report(tmp_path, "--baseline", tmp_path / "old.json", saved=result(values))
    rows = page.sections["summary"].rows()
    assert (rows["noisy"][3], rows["steady"][3]) == ("+10.00 % within noise", "+100.00 % ▲")
    noisy, steady = page.sections["runs"].all(".cards")[0].all(".card")
    assert [card.all("line.baseline")[0]["x1"] for card in (noisy, steady)] == ["40.00%", "0.00%"]
    assert "against a baseline of 100: +10.00 % within noise" in noisy.text
    assert [text.text for text in steady.all("text")] == ["baseline", "199 to 201"]


def test_the_costliest_come_first(tmp_path):
    values = [record(name, value, "thread", thread=thread, thread_name="sort" if thread == 140 else "true", **more)
              for thread in range(1, 151)
              for name, value, more in (("task-clock", 1 if thread == 140 else 0.001, {"unit": "s"}),
                                        ("retiring", 0.5, {"group": "TMA", "unit": "share"}))]
    values += [record("elapsed", seconds, "region", region=name) for name, seconds in (("a", 1), ("b", 3), ("c", 2))]
    sections = report(tmp_path, saved=result(values)).sections
    assert list(sections["threads"].rows())[1] == "140 sort"
    assert sections["top-down"].all(".labelled")[0].text.startswith("140 sort")
    assert list(sections["regions"].rows()) == ["region", "b", "c", "a"]


def test_many_counts_are_sorted_and_their_zeros_share_a_row(tmp_path):
    counts = {f"syscalls:sys_enter_{i}": {7: 5, 30: 90}.get(i, 0) for i in range(40)}
    values = [record(name, count, *where, **where) for name, count in counts.items() for where in ({}, {"thread": 1})]
    sections = report(tmp_path, saved=result(values)).sections
    assert [(name, cells[0]) for name, cells in sections["summary"].rows().items()] == [
        ("syscalls:sys_enter_30", "90"), ("syscalls:sys_enter_7", "5"), ("38 other syscalls:sys_enter_*", "0")]
    assert sections["threads"].rows()["thread"] == ["syscalls:sys_enter_30", "syscalls:sys_enter_7"]


@pytest.mark.parametrize("name", ["</script><script>alert(1)</script>", "<!--", "\"'><b onclick=x>&amp;{}",
                                  "</title></style></svg>]]>"])
def test_users_text_stays_text(tmp_path, name):
    def structure(page):
        return [(element.tag, sorted(element.attributes)) for element in page.root.all()]

    harmless = report(tmp_path, saved=hostile_result("plain"))
    page = report(tmp_path, saved=hostile_result(name))
    assert structure(page) == structure(harmless)
    assert all(name in section.text for key, section in page.sections.items() if key != "top-down")


def test_bytes_that_are_not_text_are_replaced(tmp_path):
    page = report(tmp_path, "true", b"\xff\xc3<\x1b")
    assert page.root.all("h1")[0].text == "true '\ufffd\ufffd<\\x1b'"


@needs_perf
def test_a_result_per_cpu_saves_where_each_cpu_lies(tmp_path):
    measured = stat("--per", "cpu", "--pin", CPUS[0], "-e", "task-clock", "true")
    threads = {thread["cpu"]: thread for thread in run_json("pm-topology")["threads"]}
    records = measured.records("task-clock", "cpu")
    assert records
    for each in records:
        assert all(each.get(label) == threads[each["cpu"]][label] for label in ("core", "socket", "node"))
    assert "By socket, node and core" in report(tmp_path, saved=measured.document).sections["heat-map"].text
    again = run(STAT, "--from", tmp_path / "saved.json", "--json", "-o", "-")
    assert json.loads(again.stdout) == measured.document


@needs_perf
def test_cpus_are_counted_without_labels_if_the_topology_cannot_be_read(tmp_path):
    measured = stat("--per", "cpu", "-e", "task-clock", "true", env={"HWLOC_XMLFILE": str(tmp_path / "none.xml")})
    assert {"core" in each for each in measured.records("task-clock", "cpu")} == {False}
    assert "By number" in report(tmp_path, saved=measured.document).sections["heat-map"].text


def test_counters_that_a_program_reveals_during_a_timeline_are_shown(tmp_path):
    page = report(tmp_path, "-I", "1", BUILD / "tests" / "with_counters", "kinds")
    assert page.sections["summary"].rows()["app::large"][0] == "9,007,199,254,740,993"
    rows = page.sections["counters"].rows()
    assert rows["codelet trsm"][rows["codelet"].index("app::work")] == "20"
