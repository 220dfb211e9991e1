"""pm-stat --from with the files of several ranks, whose values are known beforehand."""
import csv
import io
import json
import random
import re
import statistics

import pytest

from support.html_page import ROOFLINE
from support.made_up_ranks import REGIONS, realistic_rank, save_ranks
from support.made_up_results import interval, record, result
from support.stat import STAT, Result, refusal, stat
from support.tools import run

SOCKETS = {"name": "cas", "kind": "total", "scope": "socket"}
BANDWIDTH = {"name": "bandwidth", "kind": "metric", "formula": "64 * cas / time", "scope": "socket"}
IPC = {"name": "ipc", "kind": "metric", "formula": "instructions / cycles"}


def rank(number, ranks, *values, host="a", seconds=1, **fields):
    return result([record("elapsed", seconds), *values], rank=number, ranks=ranks, machine={"host": host}, **fields)


def cycles(*counts, **fields):
    return [rank(number, len(counts), record("cycles", count), **fields) for number, count in enumerate(counts)]


@pytest.fixture
def merge(tmp_path):
    return lambda documents, *flags, **options: stat(*flags, "--from", *save_ranks(tmp_path, documents), **options)


def shown(form, *arguments, **options):
    process = run(STAT, "--from", *arguments, "--format", form, "-o", "-", **options)
    assert process.returncode == 0, process.stderr
    return process.stdout


def test_totals_balance_and_metrics_of_summed_events(merge):
    merged = merge(rank(number, 4, record("instructions", done), record("cycles", spent), record("ipc", done / spent),
                        host=host, seconds=seconds, definitions=[IPC])
                   for number, (host, seconds, done, spent) in enumerate(
                       [("a", 2, 100, 100), ("b", 9, 2**63, 300), ("a", 1, 900, 100), ("b", 4, 3, 300)]))
    assert (merged["elapsed"], merged["instructions"], merged["cycles"]) == (9, 2**63 + 1003, 800)
    assert merged["ipc"] == (2**63 + 1003) / 800
    assert merged.record("elapsed").items() >= {
        "min": 1, "median": 3, "max": 9, "imbalance": 1.25, "ranks": 4, "min_rank": 2, "max_rank": 1,
        "max_host": "b", "slowest_ranks": [1, 3, 0, 2], "status": "counted"}.items()
    assert merged.split("cycles", "rank") == {0: 100, 1: 300, 2: 100, 3: 300}
    assert merged.split("elapsed", "host") == {"a": 2, "b": 9}
    assert merged.split("ipc", "host")["a"] == 5
    assert "rank" not in merged.document and merged.document["ranks"] == 4 and merged.notes == ""


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_files_gives_the_plain_statistics(tmp_path, seed):
    chance = random.Random(seed)
    counts = [chance.getrandbits(chance.randrange(1, 50)) for _ in range(chance.randrange(2, 40))]
    hosts = [chance.choice("abc") for _ in counts]
    files = save_ranks(tmp_path, (rank(number, len(counts), record("cycles", count), host=hosts[number])
                                  for number, count in enumerate(counts)))
    text = shown("json", *files)
    assert shown("json", *chance.sample(files, len(files))) == text
    merged = Result(json.loads(text))
    assert [merged.record("cycles")[key] for key in ("value", "min", "median", "max", "imbalance")] == [
        sum(counts), min(counts), statistics.median(counts), max(counts),
        pytest.approx(max(counts) / statistics.mean(counts) - 1)]
    assert merged.split("cycles", "host") == {
        name: sum(count for count, host in zip(counts, hosts) if host == name) for name in hosts}


def test_regions_add_up_over_the_ranks_that_entered_them(merge):
    def region(name, seconds, count):
        return [record(key, value, "region", region=name) for key, value in
                {"calls": 2, "elapsed": seconds, "cycles": count, "rate": count / seconds}.items()]
    rate = {"name": "rate", "kind": "metric", "formula": "cycles / time"}
    merged = merge([rank(0, 3, *region("a", 1, 10), *region("io", 2, 8), definitions=[rate]),
                    rank(1, 3, *region("a", 4, 20), *region("a/b", 1, 5), definitions=[rate]),
                    rank(2, 3, *region("a", 1, 50), definitions=[rate])])
    assert list(merged.split("rate", "region").items()) == [("a", 20), ("a/b", 5), ("io", 4)]
    assert merged.split("calls", "region") == {"a": 6, "a/b": 2, "io": 2}
    assert [(each["value"], each["ranks"], each["imbalance"], each["slowest_ranks"])
            for each in merged.records("elapsed", "region")] == [(4, 3, 1, [1, 0, 2]), (1, 1, 0, [1]), (2, 1, 0, [0])]
    assert len(merged.records("cycles", "region", "rank")) == 5 and len(merged.records("cycles", "region", "host")) == 3


def test_levels_are_not_summed(merge):
    levels = [{"name": name, "kind": "level", "aggregate": name} for name in ("max", "mean", "last")]
    merged = merge(rank(number, 2, *(record(name, value) for name in ("max", "mean", "last", "proc::max-rss")),
                        definitions=levels) for number, value in enumerate([30, 10]))
    assert [merged[name] for name in ("max", "mean", "last", "proc::max-rss")] == [30, 20, 30, 30]


def shared(number, ranks, count, *parts, definitions=(SOCKETS, BANDWIDTH), **fields):
    return rank(number, ranks, record("cas", count), record("bandwidth", 1), *parts, definitions=definitions, **fields)


@pytest.mark.parametrize("fields", [
    {}, {"definitions": [{**SOCKETS, "scope": "machine"}, BANDWIDTH]},
    *({"definitions": [{"name": "cas"}, BANDWIDTH], "target": target} for target in (
        {"kind": "cpus", "cpus": "0-7"}, {"kind": "cgroup", "cgroup": "/job"}, {"kind": "process", "pid": 7}))])
def test_what_a_hosts_ranks_share_is_counted_once(merge, fields):
    merged = merge([shared(0, 3, 90, seconds=9, **fields), shared(1, 3, 100, seconds=10, **fields),
                    shared(2, 3, 50, host="b", seconds=5, **fields)])
    assert (merged["cas"], merged["bandwidth"], merged.record("cas")["status"]) == (150, 960, "counted")
    assert merged.split("bandwidth", "host") == {"a": 640, "b": 640}
    assert merged.records("cas", "rank") == []
    assert (merged.record("cas")["hosts"], merged.record("cas")["max_host"]) == (2, "a")


def test_no_socket_is_lost(merge):
    def on(sockets):
        return {"target": {"kind": "cpus", "cpus": "0", "sockets": sockets}}

    def socket(number, count):
        return record("cas", count, "socket", socket=number)
    assert merge(shared(number, 4, 10 ** (number % 2), **on(str(number % 2))) for number in range(4))["cas"] == 11
    assert merge([shared(0, 2, 1, **on("0")), shared(1, 2, 11, **on("0-1"))])["cas"] == 11
    assert "overlap" in merge([shared(0, 2, 11, **on("0-1")), shared(1, 2, 110, **on("1-2"))]).reason("cas")
    merged = merge([shared(0, 2, 11, socket(0, 1), socket(1, 10)), shared(1, 2, 110, socket(1, 10), socket(2, 100))])
    assert merged["cas"] == 111
    assert [each["value"] for each in merged.records("cas", "host", "socket")] == [1, 10, 100]


def test_a_gpu_is_known_by_its_address(merge):
    merged = merge(shared(number, 3, count, record("cas", count, "device", device=0, pci_address=address),
                          definitions=[{**SOCKETS, "scope": "device"}, BANDWIDTH])
                   for number, (address, count) in enumerate([("3b:00.0", 5), ("5e:00.0", 70), ("3b:00.0", 5)]))
    assert merged["cas"] == 75
    assert [(each["device"], each["value"]) for each in merged.records("cas", "host", "device")] == [(0, 5), (1, 70)]


def test_a_socket_that_was_watched_for_part_of_the_time_is_an_estimate(merge):
    merged = merge([shared(0, 2, 100, seconds=1), shared(1, 2, None, seconds=4)])
    assert merged.record("cas").items() >= {"value": 400, "status": "estimated", "coverage": 0.25}.items()
    assert merged["bandwidth"] == 6400


def test_a_metric_of_own_and_shared_events(merge):
    merged = merge(realistic_rank(number, 4, per_host=2) for number in range(4))
    assert merged["intensity"] == pytest.approx(merged["flops.dp"] / merged["memory.bytes"])
    assert merged["memory.bytes"] == sum(merged.split("memory.bytes", "host").values())
    assert merged["memory_bandwidth"] == pytest.approx(128e9 * 2, rel=0.2)
    assert merged.records("intensity", "rank") == [] and len(merged.records("intensity", "host")) == 2


def test_estimates_and_gaps_carry_over(merge):
    merged = merge([rank(0, 3, record("a", 1), record("b", 1), record("c", 1)),
                    rank(1, 3, record("a", 2, coverage=0.5), record("b", None, reason="no PMU"), record("c", 2)),
                    rank(2, 3, record("a", 4), record("b", 3))])
    assert merged.record("a").items() >= {"value": 7, "status": "estimated", "coverage": 0.5}.items()
    assert "rank 1: no PMU" in merged.reason("b") and "not measured on rank 2" in merged.reason("c")
    assert (merged.record("b")["ranks"], merged.record("b")["median"]) == (2, 2)


def test_hosts_with_different_cpus(merge):
    def on(number, event, weight):
        metrics = [{"name": "flops", "formula": f"{weight} * {event}", "is_count": True},
                   {"name": "rate", "formula": "flops / time"}, {"name": "odd", "formula": f"{event} / time"},
                   {"name": "each", "formula": "flops / cores", "constants": {"cores": 2}}]
        return rank(number, 2, record(event, 10), record("flops", 10 * weight), host=event, seconds=2,
                    *(record(name, 1) for name in ("rate", "odd", "each")), definitions=metrics)
    merged = merge([on(0, "zen", 1), on(1, "xeon", 4)])
    assert (merged["flops"], merged["rate"]) == (50, 25)
    assert "differ" in merged.reason("odd") and "one host" in merged.reason("each")
    assert merged.split("each", "host") == {"zen": 5, "xeon": 20}


@pytest.mark.parametrize("definitions, words", [
    ([{"name": "m", "formula": "n"}, {"name": "n", "formula": "m"}], "no formula"),
    ([{"name": "m", "kind": "metric"}], "no formula"), ([{"name": "m", "formula": "1 +"}], "no formula"),
    ([{"name": "m", "formula": "absent"}], "no value of absent")])
def test_a_metric_that_cannot_be_recomputed_is_not_summed(merge, definitions, words):
    assert words in merge(rank(n, 2, record("m", 1), definitions=definitions) for n in range(2)).reason("m")


@pytest.mark.parametrize("definitions", [[], [{"name": "ipc"}, {"name": "clock", "kind": "metric"}]])
def test_default_metrics_without_a_formula_are_recomputed(merge, definitions):
    def values(scale):
        events = {"instructions": 200 * scale, "cycles": 100, "task-clock": 1, "branches": 10, "branch-misses": scale}
        metrics = {"ipc": 2 * scale, "cpus_busy": 1, "clock": 100, "branch_miss_ratio": scale / 10}
        return [record(*each) for each in (events | metrics).items()]
    merged = merge(rank(number, 2, *values(number + 1), definitions=definitions) for number in range(2))
    assert [merged[name] for name in ("ipc", "cpus_busy", "clock", "branch_miss_ratio")] == [3, 2, 100, 0.15]


def test_rates_and_shares_of_unknown_kind_are_not_summed(merge):
    units = {"ipc": "", "speed": "B/s", "hits": "share", "busy": "%", "frequency": "GHz", "moved": "B", "said": "B/s"}
    merged = merge(rank(number, 2, *(record(name, 1, unit=unit) for name, unit in units.items()),
                        definitions=[{"name": "said", "kind": "total"}]) for number in range(2))
    assert all("no formula" in merged.reason(name) for name in list(units)[:5])
    assert (merged["moved"], merged["said"], merged.split("speed", "rank")) == (2, 2, {0: 1, 1: 1})


def test_names_without_a_scope_get_the_usual_one(merge):
    once = ["sys::net.rx-bytes", "pcp::x.y", "gpu::energy", "uncore_imc/cas_count_read/", "UNC_M_CAS_COUNT:RD",
            "amd_df/event=7/", "amd_l3/event=4/", "amd_umc_0/event=5/", "power/energy-pkg/", "sensor", "split"]
    each = ["gpu::command.busy-time", "cycles", "sys::said"]
    definitions = [{"name": "sensor", "source": "sys"}, {"name": "sys::said", "scope": "target"}]
    merged = merge(rank(number, 3, *(record(name, 7) for name in once + each), record("split", 7, "socket", socket=0),
                        host=host, definitions=definitions) for number, host in enumerate("aab"))
    assert {name: merged[name] for name in once + each} == dict.fromkeys(once, 14) | dict.fromkeys(each, 21)


@pytest.mark.parametrize("names, fields", [(["a"], {"split": "socket"}), (["a", "cycles"], {})])
def test_a_ranks_own_events_add_up_though_split_by_socket(merge, names, fields):
    values = [each for name in names for each in (record(name, 7), record(name, 7, "socket", socket=0))]
    assert merge(rank(number, 2, *values, **fields) for number in range(2))["a"] == 14


def test_a_total_labelled_with_a_socket_covers_that_socket(merge):
    merged = merge(rank(number, 4, record("cas", 1000 * (1 + number // 2), socket=number // 2),
                        record("cycles", 1, socket=number // 2), definitions=[SOCKETS]) for number in range(4))
    assert (merged["cas"], merged["cycles"]) == (3000, 4)


def test_a_merge_does_not_advise_to_merge(merge):
    left = record("cas", None, reason="it covers whole sockets, so only the first rank of each host counts it",
                  remedy="merge the ranks with pm-stat --from")
    merged = merge(rank(number, 3, left, definitions=[SOCKETS]) for number in (1, 2))
    assert "add that rank's file" in merged.reason("cas") and "merge the ranks" not in json.dumps(merged.document)


def test_a_total_that_lacks_the_kernel_on_some_ranks_says_so(merge):
    merged = merge(rank(number, 3, record("instructions", 4, user_only=True), record("ipc", 2),
                        record("cycles", 2, user_only=number == 1), host=host, definitions=[IPC])
                   for number, host in enumerate("aab"))
    for name in ("cycles", "ipc"):
        assert merged.record(name)["warning"] == "without the kernel's part on rank 1"
        assert ["warning" in each for each in merged.records(name, "host")] == [True, False]
    assert not any("user_only" in each for each in merged.records("cycles") + merged.records("cycles", "rank"))
    assert merged.record("instructions")["user_only"] and "warning" not in merged.record("instructions")


def test_a_region_saved_only_by_thread_is_merged(merge):
    def thread(number, seconds, count):
        return [record(name, value, "region", "thread", region="a/b", thread=number) for name, value in
                {"calls": 1, "elapsed": seconds, "cycles": count, "rate": count / seconds}.items()]
    rate = {"name": "rate", "formula": "cycles / time"}
    merged = merge([rank(0, 2, *thread(7, 1, 10), *thread(8, 2, 30), definitions=[rate]),
                    rank(1, 2, *thread(7, 4, 40), record("cycles", 60, "region", region="a/b"), definitions=[rate])])
    assert [merged.split(name, "region")["a/b"] for name in ("calls", "elapsed", "cycles", "rate")] == [3, 4, 100, 25]
    assert [each["value"] for each in merged.records("rate", "region", "rank")] == [20, 15]


def test_the_labels_of_records_can_give_the_rank_and_the_host(merge):
    merged = merge(result([record(name, 1 + number, rank=number, host=f"n{number}") for name in ("elapsed", "cycles")],
                          ranks=3) for number in (2, 0))
    assert merged.split("cycles", "rank") == {0: 1, 2: 3} and merged.split("cycles", "host") == {"n0": 1, "n2": 3}
    assert merged.document["merged"]["missing_ranks"] == "1"
    assert "no ranks" in merge([result([record("elapsed", 1, rank=0), record("cycles", 1, rank=1)])] * 2).notes


def test_missing_and_damaged_ranks_are_named_and_pass_no_gate(tmp_path):
    files = save_ranks(tmp_path, cycles(1, 2, 4, 8, 16, 32))
    files[1].write_text(files[1].read_text()[:-30])
    files[4].write_text("")
    del files[5]
    merged = stat("--from", *files)
    assert merged.record("cycles").items() >= {
        "value": 13, "status": "estimated", "coverage": 0.5, "warning": "without ranks 1,4-5"}.items()
    assert merged.document["merged"]["missing_ranks"] == "1,4-5"
    assert merged.document["merged"]["damaged_files"] == [str(files[1]), str(files[4])]
    assert merged.document["exit_code"] is None
    table = run(STAT, "--from", *files).stderr
    assert "3 of 6 ranks" in table and re.search(r"cycles +~13 .*without ranks 1,4-5", table)
    assert "% of the time" not in table
    process = run(STAT, "--from", *files, "--csv", "-o", tmp_path / "out", "--strict")
    assert process.returncode == 125 and all(words in process.stderr for words in ("1,4-5", "run.1.json", "run.4.json"))
    assert "without ranks 1,4-5" in refusal("--from", *files, "--fail-if", "cycles > 50")
    assert "without ranks" in refusal("--from", "-", "--fail-if", "cycles > 50", input=json.dumps(merged.document))
    assert "no file can be merged" in refusal("--from", files[1], files[4])


def test_duplicates_are_named_and_counted_once(merge):
    first, second = cycles(1, 2)
    merged = merge([first, second, second])
    assert merged["cycles"] == 3 and "warning" not in merged.record("cycles")
    assert re.search("Duplicate rank 1: .*run.1.json.*run.2.json", merged.notes)
    merged = merge([first, second, cycles(1, 5)[1]])
    assert merged["cycles"] == 3 and "several results for rank 1" in merged.record("cycles")["warning"]


@pytest.mark.parametrize("other", [{"ranks": 8}, {"job": "8"}, {"step": "1"}])
def test_files_of_different_jobs_are_refused(tmp_path, other):
    first, second = cycles(1, 2, job="7", step="0")
    message = refusal("--from", *save_ranks(tmp_path, [first, {**second, **other}]))
    assert re.search("different jobs: .*run.0.json.*run.1.json", message)


def test_a_file_that_an_earlier_launch_may_have_left_is_named(merge):
    assert merge(rank(number, 3, seconds=60, started_s=start) for number, start in enumerate([1000, 900, 1030])).notes \
        == "Rank 1 ended before another rank started, and may be left from an earlier launch."


def test_what_the_ranks_said_is_kept(merge):
    documents = cycles(1, 2, 4, notes=["By all."])
    documents[1] |= {"exit_code": 3, "command": ["other"], "notes": ["By all.", "By one."]}
    documents[2]["interval_s"] = 0.001
    documents[2]["values"].append(interval("cycles", 0, 99))
    merged = merge(documents)
    assert (merged["cycles"], merged.document["exit_code"]) == (7, 3)
    assert merged.document["notes"] == [
        "Rank 1 exited with 3.", "The ranks ran different commands; the first is shown.", "By all.",
        "On rank 1: By one.", "On rank 2: Of a timeline, only the totals are merged."]


def test_files_without_a_rank(merge, tmp_path):
    plain = [result([record("elapsed", 1), record("cycles", count)]) for count in (5, 5)]
    merged = merge(plain)
    assert merged.split("cycles", "rank") == {0: 5, 1: 5} and "no ranks" in merged.notes
    assert stat("--from", tmp_path / "run.0.json", tmp_path / "run.0.json")["cycles"] == 5
    mixed = merge([plain[0], *cycles(1, 2), merged.document])
    assert mixed["cycles"] == 3 and "has no rank" in mixed.notes and "merged result itself" in mixed.notes


def test_one_ranks_file_is_shown_as_that(tmp_path):
    file = save_ranks(tmp_path, cycles(1, 2))[1]
    assert "rank 1 of 2 on a" in shown("table", file)
    assert stat("--from", file).document["rank"] == 1
    assert "Missing: rank 0" in stat("--from", file, "--per", "rank").notes
    assert "only rank 1 of 2" in shown("table", file)
    assert shown("json", "-", input=shown("json", file)) == shown("json", file)


def test_one_rank_of_several_passes_no_gate(tmp_path):
    file = save_ranks(tmp_path, cycles(1, 2, 4))[0]
    assert "without ranks 1-2" in refusal("--from", file, "--fail-if", "cycles > 5")
    assert stat("--from", *save_ranks(tmp_path, cycles(1)), "--fail-if", "cycles > 5").notes == ""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return save_ranks(tmp_path_factory.mktemp("job"), (realistic_rank(number, 200) for number in range(200)))


@pytest.mark.parametrize("flags", [[], ["--per", "host"]])
def test_the_merged_result_reads_back_whole(job, flags):
    files = job[:3] + job[60:70]
    text = shown("json", *files, *flags)
    assert shown("json", "-", input=text) == text
    assert shown("json", "-", input=shown("jsonl", *files, *flags)) == text
    for form in ("table", "csv", "html"):
        assert shown(form, "-", input=text) == shown(form, *files, *flags)


def test_csv_has_the_same_records(job):
    rows = list(csv.DictReader(io.StringIO(shown("csv", *job[:2]))))
    assert {row["by"] for row in rows} == {"", "rank", "host", "region", "region;rank", "region;host"}
    assert [(row["rank"], row["host"]) for row in rows if (row["name"], row["by"]) == ("cycles", "rank")] == [
        ("0", "n0000"), ("1", "n0000")]
    assert ",rank," not in shown("csv", *job[:2], "--per", "host").split("\n", 1)[1]


def test_the_table_stays_short(job):
    table = shown("table", job[0].parent / "run.*.json")
    assert len(table.splitlines()) < 70 and "200 ranks on 4 hosts, job 48213" in table
    assert re.search(r"slowest ranks .*\n rank 66 on n0001 ", table) and re.search(r"\n step/halo +200 .* 66, ", table)
    assert shown("table", *job, "--per", "rank").count("rank 199 on n0003") == 1 + len(REGIONS)


def test_conditions_and_baselines_take_the_totals(merge, tmp_path):
    (tmp_path / "old").write_text(json.dumps(merge(cycles(4, 6)).document))
    merged = merge(cycles(5, 5, 5), "--baseline", tmp_path / "old", "--fail-if", "cycles > 1.2 * baseline(cycles)",
                   exit_code=123)
    assert merged.record("cycles")["change"] == 0.5 and "is of 2 ranks, and this result of 3" in merged.notes
    assert stat("--from", tmp_path / "old", "--baseline", tmp_path / "run.*").record("cycles")["baseline"] == 15


def test_the_page_shows_the_ranks(job, tmp_path):
    page = shown("html", *job[1:])
    assert all(words in page for words in ('id="ranks"', "199 of 200 ranks on 4 hosts", "without rank 0",
                                           "elapsed in step/halo on each rank", "on rank 66", "Each host"))
    hostile = save_ranks(tmp_path, (rank(number, 2, record("elapsed", number + 1, "region", region="<b>x"), job="<b>x",
                                         host=f"<b>x{number}", seconds=number + 1) for number in range(2)))
    assert "<b>x" not in shown("html", *hostile)


def test_prometheus_has_a_family_for_ranks(job):
    text = shown("prometheus", *job[:2])
    assert re.search(r'^pm_per_rank_cycles_total{host="n0000",rank="1"', text, re.M), text
    assert "copy=" not in text and "pm_per_host_" in text
    assert "pm_per_rank_" not in shown("prometheus", *job[:2], "--per", "host")


def test_misuse(job):
    assert "one host" in refusal("--from", *job[63:65], "--format", "html", "--roofline", ROOFLINE)
    assert "overwrite" in refusal("--from", *job[:3], "-o", job[2])
    assert "--from" in refusal("--per", "rank", "true")
    assert "measures nothing" in refusal("--from", *job[:2], "--per", "cpu")
    assert "elapsed is in 'ms'" in refusal("--from", "-", input=json.dumps(result([record("elapsed", 5, unit="ms")])))
    assert '"rank" must be below 2' in refusal("--from", "-", input=json.dumps(rank(2, 2)))


@pytest.mark.parametrize("over_devices, of_host, of_job", [("sum", 600, 1000), ("mean", 200, 250), ("max", 300, 400)])
def test_levels_of_gpus_combine_as_in_one_run(merge, tmp_path, over_devices, of_host, of_job):
    def watching(number, host, *watts):
        whole = {"sum": sum, "mean": statistics.mean, "max": max}[over_devices](watts)
        parts = [record("gpu::x", each, "device", device=i, pci_address=str(each)) for i, each in enumerate(watts)]
        return rank(number, 3, record("gpu::x", whole), *parts, host=host, definitions=[
            {"name": "gpu::x", "kind": "level", "aggregate": "mean", "over_devices": over_devices}])
    merged = merge([watching(0, "a", 300), watching(1, "a", 100, 200), watching(2, "b", 400)])
    assert (merged.split("gpu::x", "host"), merged["gpu::x"]) == ({"a": of_host, "b": 400}, of_job)
    assert re.findall(r"(device \d on \w) +(\d+)", shown("table", *tmp_path.glob("run.*"))) == [
        ("device 0 on a", "100"), ("device 1 on a", "200"), ("device 2 on a", "300"), ("device 0 on b", "400")]


@pytest.mark.parametrize("formulas, expected", [(["cycles / time"], 10), (["cycles / time", "cycles"], None)])
def test_only_its_records_need_say_a_metrics_group(merge, formulas, expected):
    definitions = [{"name": "rate", "kind": "metric", "formula": formula} for formula in formulas]
    merged = merge(rank(number, 2, record("cycles", 5), record("rate", 5, group="G"), definitions=definitions)
                   for number in range(2))
    assert merged.record("rate")["value"] == expected


def test_a_total_that_a_file_lacks_is_the_sum_of_its_parts(merge):
    parts = [record("cycles", 5, "cpu", cpu=0), record("cycles", 6, "cpu", cpu=1), record("cycles", 11, "core", core=0)]
    merged = merge(rank(number, 4, *parts, record("memory.bytes", 1000, "socket", socket=number // 2))
                   for number in range(4))
    assert (merged["cycles"], merged["memory.bytes"]) == (44, 2000)
