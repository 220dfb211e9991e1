"""measure, regions, counters, the topology and the listings."""
import dataclasses
import json
import mmap
import multiprocessing
import os
import pickle
import re
import sys
import threading

import pm
import pytest

from support.installed import succeed
from support.stat import CPUS, needs_root
from support.tools import FIXTURES, ROOT, run, run_json

PAGES = 5000
# The interpreter takes some faults of its own, and many more after a fork.
faults = pytest.approx(PAGES + 400, abs=400)
TOUCH = f"""
    import mmap
    def touch(*_):
        memory = mmap.mmap(-1, {PAGES} * mmap.PAGESIZE)
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        for page in range({PAGES}): memory[page * mmap.PAGESIZE] = 1
"""


def touch():
    memory = mmap.mmap(-1, PAGES * mmap.PAGESIZE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    for page in range(PAGES):
        memory[page * mmap.PAGESIZE] = 1


def measured_touch(_):
    with pm.measure("page-faults") as counts:
        touch()
    return counts


def test_a_block_has_numbers_or_reasons():
    with pm.measure(["task-clock", "page-faults", "sys::disk.reads", "gpu::power"]) as counts:
        touch()
    assert list(counts) == ["task-clock", "page-faults", "sys::disk.reads", "gpu::power"]
    assert counts["Page-Faults"] == faults and type(counts["page-faults"]) is int
    clock = counts.values["task-clock"]
    assert (clock.status, clock.unit, clock.coverage, clock.reason) == ("counted", "s", 1, None)
    for name, value in counts.values.items():
        assert (counts[name] is None) == (value.status == "unavailable") == bool(value.reason)
    assert json.loads(json.dumps(counts.totals)) == dict(counts)
    with pytest.raises(KeyError, match="did you mean page-faults"):
        counts["page-fault"]


def test_a_ratio_of_nothing_is_none_and_not_zero():
    with pm.measure("IO,MEM,ipc") as counts:
        pass
    assert counts["IO.read_volume"] == 0
    assert counts["ipc"] or counts.values["ipc"].reason


def test_threads_that_exist_or_start_are_counted_unless_only_this_one_is():
    go = threading.Event()
    earlier = threading.Thread(target=lambda: go.wait() and touch())
    earlier.start()
    with pm.measure("page-faults") as whole, pm.measure("page-faults", this_thread=True) as own:
        later = threading.Thread(target=touch)
        later.start()
        go.set()
        earlier.join()
        later.join()
    assert whole["page-faults"] / 2 == faults and own["page-faults"] < 200


@pytest.mark.timing
def test_the_threads_of_blas_are_counted(script):
    source = """
        import numpy, os, time
        matrix = numpy.ones((1200, 1200))
        with pm.measure("task-clock") as whole, pm.measure("task-clock", this_thread=True) as own:
            start = time.process_time()
            for _ in range(3): matrix @ matrix
            cpu_time = time.process_time() - start
        print(len(os.listdir("/proc/self/task")), whole["task-clock"] / cpu_time, own["task-clock"] / cpu_time)
    """
    if len(CPUS) < 2:
        pytest.skip("needs two CPUs")
    threads, whole, own = map(float, succeed(*script(source), env={"OPENBLAS_NUM_THREADS": "2"}).split())
    assert threads == 2 and whole > 0.95 and own < 0.8 * whole


def test_a_measurement_can_be_read_inside_and_used_again():
    counts = pm.measure("page-faults")
    with pytest.raises(pm.UsageError, match="nothing has been measured"):
        counts["page-faults"]
    assert "with statement" in repr(counts)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError), counts:
            assert counts["page-faults"] < 200
            touch()
            assert counts["page-faults"] == faults
            with pytest.raises(pm.UsageError, match="already running"), counts:
                pass
            1 / 0
        touch()
        assert counts["page-faults"] == faults


def test_it_leaves_no_descriptor_open():
    before = os.listdir("/proc/self/fd")
    kept = [measured_touch(None) for _ in range(3)]
    assert os.listdir("/proc/self/fd") == before and kept


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_measure_themselves_and_send_the_result_back(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert [counts["page-faults"] for counts in pool.map(measured_touch, range(4))] == [faults] * 4


def test_a_forked_child_that_leaves_the_block_does_not_stop_its_parent(script):
    source = TOUCH + """
    import os
    with pm.measure("page-faults") as counts:
        child = os.fork()
        if child:
            assert os.waitpid(child, 0)[1] == 0
            before = counts["page-faults"]
            touch()
    if child: print(counts["page-faults"] - before)
    """
    assert int(succeed(*script(source))) == faults


def test_daemon_threads_that_measure_do_not_abort_the_exit(script):
    source = """
        import threading, time
        def again():
            while True:
                with pm.measure("task-clock"): pm.list_groups()
        for _ in range(3): threading.Thread(target=again, daemon=True).start()
        time.sleep(0.05)
    """
    assert [run(*script(source)).returncode for _ in range(5)] == [0] * 5


@needs_root
def test_cpus_can_be_measured():
    with pm.measure("page-faults", cpus=CPUS) as counts:
        touch()
    assert counts["page-faults"] >= PAGES


def test_misuse_says_what_to_do():
    with pytest.raises(pm.UsageError, match="unknown event 'cylces'") as caught:
        pm.measure("cylces")
    assert pickle.loads(pickle.dumps(caught.value)).remedy == "did you mean cycles?"
    with pytest.raises(pm.UsageError, match="only one"):
        pm.measure(pid=1, this_thread=True)
    with pytest.raises(ValueError, match="null"):
        pm.region("a\0b")
    with pytest.raises(pm.UsageError, match="generator"):
        pm.region("lazy")(lambda: (yield))


def test_regions_count_all_threads_or_one(script):
    result = pm.stat(script(TOUCH + """
    import threading
    def in_a_thread():
        thread = threading.Thread(target=touch)
        thread.start()
        thread.join()
    @pm.region(name="größe/1")
    def fails():
        with pm.thread_region("own"): in_a_thread()
        raise KeyError
    for _ in range(2):
        try: fails()
        except KeyError: assert fails.__name__ == "fails"
    """), "page-faults", check=True)
    frame = result.to_pandas(by="region")
    assert frame["calls"].to_dict() == {"größe\\/1": 2, "größe\\/1/own": 2} and "left_open" not in frame
    assert frame["page-faults"].iloc[0] / 2 == faults and frame["page-faults"].iloc[1] < 200


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_regions_and_counters_of_workers_are_added_up(script, method):
    result = pm.stat(script(TOUCH + f"""
    import multiprocessing
    @pm.region("task")
    def task(counter):
        touch()
        counter.add(2**53 + 1)
    if __name__ == "__main__":
        with multiprocessing.get_context("{method}").Pool(2) as pool:
            pool.map(task, [pm.Counter("done")] * 4)
    """), "page-faults,app::done", check=True)
    task = result.to_pandas(by="region").to_dict("records")[0]
    assert (task["calls"], task["page-faults"] / 4, result["app::done"]) == (4, faults, 4 * (2**53 + 1))


def test_the_example_runs_with_and_without_pm_stat(tmp_path):
    example = ROOT / "examples/blocks.py"
    quoted = re.search(r"```python\n(.*?)```", (ROOT / "docs/reference/python.md").read_text(), re.S)[1]
    assert quoted in example.read_text()
    succeed(sys.executable, example, env={"PM_EVENTS": "page-faults", "PM_OUTPUT": str(tmp_path / "own.json")})
    for result in pm.load(tmp_path / "own.json"), pm.stat([sys.executable, example], check=True):
        assert list(result.to_pandas("region").index) == ["fill", "sort"] and result["app::rows.sorted"] == 10**6


def test_counters_have_types_scopes_and_kinds():
    tasks, peak = pm.Counter("py.tasks", scope="per_worker"), pm.Counter("py.peak", type=float)
    threads = [threading.Thread(target=lambda at=at: [tasks.add(at=at) for _ in range(1000)]) for at in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for value in 1, 2.5, 2:
        peak.max(value)
    assert (tasks.value(), tasks.value(at=3), peak.value()) == (4000, 1000, 2.5)
    by_kind = pm.Counter("py.kinds", scope="per_codelet", level=True)
    by_kind.set(7, at=pm.codelet("gemm"))
    assert by_kind.value(at=pm.codelet("gemm")) == 7
    for wrong in 0.5, 2**63:
        with pytest.raises(pm.UsageError, match="type=float"):
            tasks.add(wrong, at=0)
    with pytest.raises(pm.UsageError):
        tasks.add()


@pytest.mark.parametrize("xml", [None, *sorted(FIXTURES.glob("**/*.xml"))[:2]])
def test_the_topology_is_that_of_the_tool(xml):
    machine = dataclasses.asdict(pm.topology(xml))
    shown = run_json("pm-topology", *(["--input", xml] if xml else []))
    for part in "threads", "caches", "offline":
        assert machine[part] == shown[part]
    assert machine["nodes"] == [{**node, "distances": node["distances"] or []} for node in shown["nodes"]]
    assert {name: machine[name] for name in shown["cpu"]} == shown["cpu"]
    assert (machine["sockets"], machine["cores"]) == (shown["counts"]["sockets"], shown["counts"]["cores"])
    assert sorted(machine["domains"]["N"]) == [thread["cpu"] for thread in shown["threads"]]


def test_a_thread_can_be_pinned():
    found = []
    thread = threading.Thread(target=lambda: (pm.pin_thread(CPUS[-1]), found.extend(os.sched_getaffinity(0))))
    thread.start()
    thread.join()
    assert found == pm.select_cpus(str(CPUS[-1])) == CPUS[-1:]


def test_the_listings_are_those_of_the_tool():
    def same(listed, shown, *fields):
        assert listed and [[getattr(each, name) or None for name in fields] for each in listed] == [
            [each.get(name) or None for name in fields] for each in shown]
    same(pm.list_events("proc::*", all=True), run_json("pm-list", "events", "--all", "proc::*")["events"],
         "name", "available", "reason", "source", "description", "unit", "user_only", "aliases")
    groups = run_json("pm-list", "groups")["groups"]
    same(pm.list_groups(), groups, "name", "available", "summary", "description", "events")
    same(pm.list_groups()[0].metrics, groups[0]["metrics"], "name", "unit", "formula", "help")
    same(pm.list_sources(), run_json("pm-list", "sources")["sources"], "name", "description", "known_events")
