"""--format prometheus: its names, its values, and the file that a collector reads."""
import json
import os
import random
import re
import stat as modes
import time
from pathlib import Path

import pytest

from support.prometheus import PROMTOOL, Snapshot
from support.stat import CPUS, KNOWN, STAT, WRITES, needs_perf, needs_root, needs_tracepoints, refusal, started, stat
from support.tools import BUILD, ROOT, SANITIZED, run

PROMETHEUS = (STAT, "--format", "prometheus")
REGIONS = BUILD / "tests" / "with_regions"
WRITTEN = "syscalls_sys_enter_write_total"


def snapshots(*arguments, **options):
    process = run(*PROMETHEUS, "-o", "-", *arguments, **options)
    assert process.returncode == 0, process.stderr
    return [Snapshot(text) for text in process.stdout.split("# EOF\n") if text]


def snapshot(*arguments, **options):
    (only,) = snapshots(*arguments, **options)
    return only


def converted(definitions, values, **more):
    document = {"schema": "pm.stat/1", "command": ["app"], "exit_code": 0, "definitions": definitions,
                "values": [{"by": [], "status": "counted", **value} for value in values], **more}
    return snapshot("--from", "-", input=json.dumps(document))


def lint(report):
    if not PROMTOOL.exists():
        pytest.skip("needs tests/fetch-prometheus")
    process = run(PROMTOOL, "check", "metrics", input=report.text)
    assert (process.returncode, process.stdout + process.stderr) == (0, "")


def next_snapshot(path, after=0.0):
    """The first that is read whose measurement has got past `after`."""
    deadline = time.monotonic() + 60
    while not path.exists() or (found := Snapshot(path.read_text()))["pm_elapsed_seconds_total"] <= after:
        assert time.monotonic() < deadline
        time.sleep(0.001)
    return found


def test_the_default_events_have_conventional_names_and_base_units():
    before = time.time()
    report = snapshot(KNOWN, "pages", "3000")
    assert 3000 <= report["pm_page_faults_total"] < 3500
    assert 3000 * 4096 <= report["pm_proc_max_rss_bytes"] and 0 < report["pm_task_clock_seconds_total"] < 60
    assert [report.types[name] for name in ("pm_page_faults_total", "pm_proc_max_rss_bytes", "pm_cpus_busy")] == [
        "counter", "gauge", "gauge"]
    assert (report["pm_running"], report["pm_exit_code"]) == (0, 0)
    assert before - 1 <= report["pm_last_write_timestamp_seconds"] <= time.time() + 1
    assert report.of("pm_info")[0].labels["command"].endswith("pages 3000")
    lint(report)


def test_promtool_accepts_every_shipped_group_with_all_its_values():
    groups = ",".join(path.stem for path in (ROOT / "groups").glob("*.json") if path.stem != "quantities")
    saved = json.loads(run(STAT, "--json", "-o", "-", "-g", groups, "true").stdout)
    lint(snapshot("--from", "-", input=json.dumps(saved)))
    # No one machine counts them all.
    report = converted(saved["definitions"], [{"name": each["name"], "value": 1, **(
        {"group": each["group"]} if "group" in each else {})} for each in saved["definitions"]])
    assert not report.of("pm_unavailable") and len(report.types) > 100
    # On a CPU without a table, the quantity branch.misses is the event branch-misses, and both are exported.
    is_alias = any((each["name"], each.get("formula")) == ("branch.misses", "{branch-misses}")
                   for each in saved["definitions"])
    assert [name for name in report.types if "_2" in name and name.replace("_2", "") in report.types] == [
        "pm_branch_misses_2_total"] * is_alias
    assert {"pm_mem_memory_bandwidth_bytes_per_second", "pm_flops_dp_dp_rate_flop_per_second",
            "pm_os_system_share_ratio", "pm_gpu_power_watts"} <= set(report.types)
    lint(report)


def test_odd_names_stay_apart_and_pass_promtool():
    pieces = ["a", "b", "s", "ms", "kilo", "bits", "bytes", "total", "count", "sum", "counter", "gauge", "per", "cpu",
              "2", "info", "running", "Hours", "camelCase", "é", ":h", "-", ".", "_", " ", "\\", '"', "\n", "::"]
    units = ["", "s", "B", "B/s", "%", "share", "MBytes/s", "ms", "°C", "rpm", "h", "bits/s", "B^2", "/"]
    choose = random.Random(1)
    names = {"".join(choose.choices(pieces, k=choose.randint(1, 4))) for _ in range(1500)} | set(pieces)
    definitions = [{"name": name, "kind": choose.choice(["total", "level"]), "unit": choose.choice(units),
                    "help": name} for name in sorted(names)]
    report = converted(definitions, [{"name": name, "value": 1, **part} for name in names
                                     for part in ({}, {"by": ["cpu"], "cpu": 0})])
    assert len(report.types) == 2 * len(names) + 4 == len(report.samples)
    lint(report)


@pytest.mark.parametrize("name, kind, unit, family, value", [
    ("app::k", "total", "", "pm_app_k_total", 5), ("app::steps:u", "total", "", "pm_app_steps_u_total", 5),
    ("cycles:u", "total", "", "pm_cycles_user_total", 5),
    ("proc::read-bytes", "total", "B", "pm_proc_read_bytes_total", 5),
    ("Memory bandwidth", "level", "MBytes/s", "pm_memory_bandwidth_bytes_per_second", 5e6),
    ("gpu::ComputeBasic.GpuTime", "total", "s", "pm_gpu_compute_basic_gpu_time_seconds_total", 5),
    ("Clock", "level", "MHz", "pm_clock_hertz", 5e6), ("busy", "level", "%", "pm_busy_ratio", 0.05),
    ("count", "level", "", "pm_count_value", 5), ("running", "level", "", "pm_running_2", 5)])
def test_a_name_and_its_unit(name, kind, unit, family, value):
    assert converted([{"name": name, "kind": kind, "unit": unit}], [{"name": name, "value": 5}])[family] == value


def test_a_count_is_exact_to_64_bits():
    assert f"pm_a_total {2**64 - 1}\n" in converted([{"name": "a", "kind": "total", "is_count": True}],
                                                    [{"name": "a", "value": 2**64 - 1}]).text


def test_estimates_are_marked_and_unavailable_values_are_absent():
    report = converted([{"name": name, "kind": "total"} for name in "xy"], [
        {"name": "x", "value": 70, "status": "estimated", "coverage": 0.25},
        {"name": "y", "value": None, "status": "unavailable", "reason": 'no "PMU"\nhere'}])
    assert report.by("pm_x_total", "estimated") == {"true": 70}
    assert report.by("pm_coverage_ratio", "metric") == {"pm_x_total": 0.25}
    assert "pm_y_total" not in report.types
    assert report.of("pm_unavailable")[0].labels == {"metric": "pm_y_total", "reason": 'no "PMU"\nhere'}
    lint(report)


def test_devices_and_workers_have_families_of_their_own():
    power = "gpu::device.power"
    report = converted([{"name": power, "kind": "level", "unit": "W"}, {"name": "app::t", "kind": "total"}], [
        {"name": power, "value": 300},
        *({"name": power, "by": ["device"], "device": i, "device_name": "H100", "value": 150} for i in (0, 1)),
        {"name": "app::t", "by": ["worker"], "worker": 3, "value": 9}])
    assert report["pm_gpu_device_power_watts"] == 300
    assert report.by("pm_per_device_gpu_device_power_watts", "device") == {"0": 150, "1": 150}
    assert report.by("pm_per_worker_app_t_total", "worker") == {"3": 9}
    lint(report)


def test_labels_keep_any_text_and_keep_it_apart():
    report = snapshot("-e", "page-faults", "sh", "-c", f"{REGIONS} names", 'q"\\\n', b"\xff\xc3\xa9")
    regions = report.by("pm_per_region_calls_total", "region")
    assert {r"\xff\xfe", r"\x1b[31mred", r"a\/b", "a/b", "n" * 290 + ', "quoted"1'} <= set(regions)
    assert report.of("pm_info")[0].labels["command"].endswith(" 'q\"\\\n' \\xffé")
    lint(report)


@needs_tracepoints
@pytest.mark.parametrize("timeline", [[], ["-I", "5"]])
@pytest.mark.parametrize("split", ["thread", "cpu", "core", "socket", "node"])
def test_counters_never_fall_and_end_at_the_known_count(split, timeline):
    reports = snapshots("--per", split, *timeline, "-e", WRITES, KNOWN, "workers", "20000", "2")
    latest = {}
    for report in reports:
        for series, value in report.series().items():
            assert not series[0].endswith("_total") or value >= latest.get(series, 0)
            latest[series] = value
    assert [report["pm_running"] for report in reports] == [1] * (len(reports) - 1) + [0]
    assert [report["pm_" + WRITTEN] for report in reports[-2:]] == [60007] * len(reports[-2:])
    parts = {dict(labels)[split]: value for (name, labels), value in latest.items()
             if name == f"pm_per_{split}_{WRITTEN}"}
    assert sum(parts.values()) == 60007
    assert split != "thread" or sorted(parts.values()) == [7, 20000, 40000]
    lint(reports[-1])


def test_a_programs_level_is_no_counter_in_a_timeline():
    arguments = ("-e", "app::tasks,app::queue", BUILD / "tests" / "with_counters", "slowly")
    saved = stat(*arguments)
    reports = snapshots("-I", "10", *arguments)
    for report in reports[-2:]:
        assert (report["pm_app_tasks_total"], report["pm_app_queue"]) == (saved["app::tasks"], saved["app::queue"])


def test_a_timeline_that_was_cut_off_gives_its_sums_and_marks_a_gap():
    head = {"schema": "pm.stat/1", "interval_s": 1, "definitions": [
        {"name": "x", "kind": "total"}, {"name": "y", "kind": "total"}, {"name": "z", "kind": "level"}]}
    lines = [head] + [{"name": name, "by": ["time_s"], "time_s": end, "interval_s": 1, **(
        {"value": None, "status": "unavailable", "reason": "gone"} if (name, end) == ("y", 2)
        else {"value": end, "status": "counted"})} for end in (1, 2, 3, 4) for name in "xyz"]
    report = snapshot("--from", "-", input="".join(json.dumps(line) + "\n" for line in lines))
    assert (report["pm_x_total"], report["pm_z"], report["pm_elapsed_seconds_total"]) == (10, 4, 4)
    assert report.by("pm_y_total", "estimated") == {"true": 8}
    assert report.by("pm_coverage_ratio", "metric") == {"pm_y_total": 0.75}


def test_a_reader_always_finds_a_whole_file_and_no_other(tmp_path):
    path = tmp_path / "job.prom"
    with started(*PROMETHEUS, "-I", "1", "-o", path, "cat", umask=0o077) as process:
        elapsed = 0
        for _ in range(200):
            report = next_snapshot(path, elapsed)
            elapsed = report["pm_elapsed_seconds_total"]
            assert (report["pm_running"], report["pm_interval_seconds"]) == (1, 0.001)
            assert [each for each in os.listdir(tmp_path) if each.endswith(".prom")] == ["job.prom"]
        process.terminate()
        assert process.wait(timeout=60) == 143
    report = Snapshot(path.read_text())
    assert (report["pm_running"], report["pm_exit_code"]) == (0, 143)
    assert {sample.labels["measurement"] for sample in report.samples} == {"job"}
    assert os.listdir(tmp_path) == ["job.prom"] and modes.S_IMODE(path.stat().st_mode) == 0o644


def test_a_fifo_and_dev_stdout_get_a_stream_of_snapshots(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with started(*PROMETHEUS, "-I", "5", "-o", tmp_path / "fifo", "true"):
        piped = (tmp_path / "fifo").read_text()
    with open(tmp_path / "log", "w") as log:
        run(*PROMETHEUS, "-I", "5", "-o", "/dev/stdout", "true", stdout=log)
    for text in (piped, (tmp_path / "log").read_text()):
        *earlier, last, rest = text.split("# EOF\n")
        assert (Snapshot(earlier[0])["pm_running"], Snapshot(last)["pm_running"], rest) == (1, 0, "")
    assert (tmp_path / "fifo").is_fifo()


@needs_root
def test_a_file_that_cannot_be_replaced_is_refused_before_the_command_runs(nobody):
    path = nobody.folder / "fixed.prom"
    path.write_text("old")
    path.chmod(0o666)
    process = run(*nobody.stat, "--format", "prometheus", "-I", "5", "-o", path, "echo", "ran")
    assert (process.returncode, process.stdout, path.read_text()) == (125, "", "old")
    assert "in one step: Permission denied" in process.stderr


def test_ranks_and_hosts_are_labels(tmp_path):
    for rank in "01":
        launch = {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": "2"}
        run(STAT, "--json", "-o", tmp_path / "%r.json", "true", env=launch)
    assert snapshot("true", env=launch).of("pm_page_faults_total")[0].labels["rank"] == "1"
    report = snapshot("--from", *tmp_path.glob("*.json"))
    by_rank = report.by("pm_per_rank_page_faults_total", "rank")
    assert sorted(by_rank) == ["0", "1"] and sum(by_rank.values()) == report["pm_page_faults_total"]
    assert report.of("pm_per_rank_page_faults_total")[0].labels["host"]
    assert [len(report.of(f"pm_per_{part}_page_faults_total")) for part in ("rank", "host")] == [2, 1]
    lint(report)


def test_repeats_and_conditions():
    report = snapshot("-r", "3", "--fail-if", "time < 0", "true")
    assert (report["pm_runs"], report.by("pm_condition_held", "condition")) == (3, {"time < 0": 0})
    assert "/no/such/x.prom" in refusal("--format", "prometheus", "-o", "/no/such/x.prom", "true")


@needs_perf
@pytest.mark.skipif(SANITIZED, reason="the sanitizer holds freed memory back")
@pytest.mark.parametrize("attach", [False, True])
@pytest.mark.timing
@pytest.mark.slow
def test_memory_and_descriptors_stay_flat_while_threads_come_and_go(tmp_path, attach):
    path = tmp_path / "job.prom"
    watch = (*PROMETHEUS, "-I", "1", "--per", "thread", "-e", "page-faults,task-clock", "-o", path)
    work = (KNOWN, "batches", "50")

    def footprint(worker, watcher, batches):
        for _ in range(batches):
            worker.stdin.write("\n")
            worker.stdin.flush()
            assert worker.stdout.readline() == "ready\n"
            report = next_snapshot(path, next_snapshot(path)["pm_elapsed_seconds_total"])
        deadline = time.monotonic() + 60
        while len(report.of("pm_per_thread_page_faults_total")) != 1:
            assert time.monotonic() < deadline, "the series of ended threads stay"
            report = next_snapshot(path, report["pm_elapsed_seconds_total"])
        status = Path(f"/proc/{watcher.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1]), len(os.listdir(f"/proc/{watcher.pid}/fd"))

    with started(*(work if attach else watch + work)) as worker:
        assert worker.stdout.readline() == "ready\n"
        with started(*watch, "-p", worker.pid) if attach else worker as watcher:
            next_snapshot(path)
            early_kib, early_descriptors = footprint(worker, watcher, 10)
            late_kib, late_descriptors = footprint(worker, watcher, 100)
    # Keeping 5,000 threads takes over 1,000 KiB. A snapshot that is being written has two descriptors.
    assert late_kib < early_kib + 400 and late_descriptors <= early_descriptors + 2


@needs_root
def test_the_whole_machine_by_cpu():
    reports = snapshots("-a", "--per", "cpu", "-I", "20", "--duration", "50ms")
    assert {str(cpu) for cpu in CPUS} <= set(reports[-1].by("pm_per_cpu_cpu_clock_seconds_total", "cpu"))
    lint(reports[0])
