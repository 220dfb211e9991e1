"""The modules pm and likwid, installed and moved, in the real Lua 5.4."""
import os
import re
import shutil

import pytest

from support.bindings import LIKWID_EXAMPLE, quotes_example
from support.stat import CPUS, KNOWN, PARANOID, RESTRICTED, needs_perf, needs_root, needs_two_cpus, stat
from support.tools import BUILD, ROOT, run, run_json

LUA = shutil.which("lua5.4")
pytestmark = pytest.mark.skipif(not LUA or not (BUILD / "lib/lua/5.4/pm_native.so").exists(),
                                reason="needs lua5.4, and a build with liblua5.4-dev and no sanitizer")
PRELUDE = f"""
local pm, likwid = require("pm"), require("likwid")
local function fails(words, ...)
  local ok, why = pcall(...)
  assert(not ok and why:find(words, 1, true), why)
end
local function descriptors() return #io.popen("ls /proc/" .. likwid.getpid() .. "/fd -l | grep -o perf_"):read("a") end
local function pages(cpu, count) assert(os.execute(("taskset -c %d {KNOWN} pages %d"):format(cpu, count))) end
local first, last = {CPUS[0]}, {CPUS[-1]}
"""


@pytest.fixture(scope="module")
def prefix(nobody):
    process = run("cmake", "--install", BUILD / "libcore", "--prefix", nobody.folder / "first")
    assert process.returncode == 0, process.stderr
    return (nobody.folder / "first").rename(nobody.folder / "moved lua")


@pytest.fixture(autouse=True)
def lua_path(prefix, monkeypatch):
    monkeypatch.setenv("LUA_PATH_5_4", f"{prefix}/share/lua/?.lua")
    monkeypatch.setenv("LUA_CPATH_5_4", "")


def lua(code, before=(), **options):
    process = run(*before, LUA, "-e", PRELUDE + code, **options)
    assert process.returncode == 0, process.stderr
    return process


def test_the_example_reports_its_region_and_counter(prefix):
    example = ROOT / "examples/primes.lua"
    result = stat(LUA, example, env={"LUA_PATH_5_4": f"{prefix}/share/lua/5.4/?.lua"})
    assert result.stdout.startswith("9592 primes") and result["app::primes.found"] == 9592
    assert result.split("calls", "region") == {"sieve": 1}
    assert quotes_example("reference/lua.md", "lua", example)


def test_topology_and_lists_agree_with_the_tools():
    printed = lua("""
        print(pm.topology().counts.threads, #pm.topology().caches, #pm.groups(), #pm.events("proc::*"), #pm.cpus(first))
        """).stdout.split()
    topology = run_json("pm-topology")
    assert list(map(int, printed)) == [topology["counts"]["threads"], len(topology["caches"]),
                                       len(run_json("pm-list", "groups")["groups"]),
                                       len(run_json("pm-list", "events", "proc::*")["events"]), 1]


def test_values_are_exact_or_absent():
    lua("""
        local counter = pm.counter("things")
        local set <close> = pm.event_set("app::things,app::never,elapsed"):start()
        counter:add((1 << 53) + 1)
        local values, doubts = set:lap()
        assert(values[1] == (1 << 53) + 1 and values["app::things"] == values[1] and not doubts["app::things"])
        assert(values[2] == nil and doubts["app::never"].status == "unavailable" and #doubts["app::never"].reason > 0)
        counter:add()
        assert(set:stop()[1] == 1 and set.units[3] == "s")
        local load = pm.counter("load", {type = "double", scope = "per_worker"})
        load:set(0.5, 0)
        load:set(0.25, 3)
        assert(load:value() == 0.75 and load:value(3) == 0.25)
        """)


@needs_perf
def test_sets_are_freed_by_close_and_by_the_collector():
    lua("""
        do
          local set <close> = pm.event_set("page-faults")
          assert(descriptors() > 0)
        end
        assert(descriptors() == 0)
        for _ = 1, 20 do pm.event_set("page-faults", {pid = 0}):start() end
        fails("on purpose", pm.measure, "page-faults", error, "on purpose")
        collectgarbage()
        assert(descriptors() == 0)
        """)


def test_misuse_raises_errors():
    lua("""
        fails("did you mean page-faults", pm.event_set, "page-fault")
        fails("string expected", pm.event_set)
        fails("string expected", pm.events, {})
        fails("unknown option", pm.event_set, "page-faults", {cpu = 0})
        fails("99999", pm.cpus, "99999")
        local set = pm.event_set("page-faults")
        fails("not been started", set.read, set)
        set:close()
        set:close()
        fails("closed", set.start, set)
        local counter = pm.counter("whole")
        fails("integer", counter.add, counter, 0.5)
        fails("whole", pm.counter, "whole", {type = "double"})
        """)


def test_an_error_ends_its_regions_and_markers_count():
    result = stat(LUA, "-e", PRELUDE + """
        assert(select("#", pm.region("outer", function() pcall(pm.region, "inner", error) return 1, 2 end)) == 2)
        likwid.markerInit()
        for _ = 1, 3 do assert(likwid.startRegion("marked") == 0 and likwid.stopRegion("marked") == 0) end
        assert(select(4, likwid.getRegion("marked")) == 3)
        """)
    assert result.split("calls", "region") == {"outer": 1, "outer/inner": 1, "marked": 3}


def test_a_region_of_the_whole_process():
    result = stat(LUA, "-e", PRELUDE + """
        assert(pm.process_region("called", function(x) return x + 1 end, 1) == 2)
        pm.region_begin_process("begun")
        do local _ <close> = pm.region("own") end
        pm.region_end("begun")
        """)
    assert {each["region"]: each.get("whole_process") for each in result.records("calls", "region")} == {
        "called": True, "begun": True, "begun/own": None}


def test_likwids_topology_of_a_larger_machine():
    lua("""
        local t = likwid.getCpuTopology()
        assert(t.numHWThreads == 16 and t.numSockets == 2 and t.numCoresPerSocket == 4 and t.numThreadsPerCore == 2)
        assert(t.threadPool[0].apicId == 0 and t.threadPool[16] == nil)
        assert(t.threadPool[15].packageId == 1 and t.threadPool[15].threadId == 1)
        assert(t.topologyTree[1].Children[3].Children[1] == 15 and t.cacheLevels[1].threads == 8)
        assert(likwid.getNumaInfo().numberOfNodes == 2 and likwid.getAffinityInfo().numberOfSocketDomains == 2)
        """, env={"HWLOC_SYNTHETIC": "pack:2 [numa] l3:1 core:4 pu:2"})


@needs_root
@pytest.mark.skipif(not LIKWID_EXAMPLE.exists(), reason="needs LIKWID's examples")
@pytest.mark.parametrize("event", ["cpu-clock", "cpu-clock:PMC0", "cpu-clock:FIXC0:KERNEL"])
def test_likwids_example_with_only_its_event_changed(event):
    process = run(LUA, "-", input=LIKWID_EXAMPLE.read_text().replace("INSTR_RETIRED_ANY:FIXC0", event))
    assert (process.returncode, process.stderr) == (0, "")
    values = re.findall(r"at CPU \d+: (\S+)", process.stdout)
    assert len(values) == os.cpu_count() and all(float(value) > 0 for value in values)


@needs_root
@needs_two_cpus
def test_likwid_counts_per_cpu_and_sums_its_stretches():
    """Other programs fault on these CPUs too, so the counts are lower bounds."""
    process = lua("""
        assert(likwid.init(2, {last, first}) == 0)
        local faults, os_group = likwid.addEventSet("page-faults:PMC0,cpu-clock"), likwid.addEventSet("OS")
        assert(faults == 1 and os_group == 2 and likwid.getNumberOfThreads() == 2 and likwid.getNumberOfEvents(1) == 2)
        assert(likwid.getNameOfEvent(1, 1) == "page-faults" and likwid.getNameOfCounter(1, 1) == "PMC0")
        assert(likwid.getNameOfGroup(1) == "Custom" and likwid.getNameOfGroup(2) == "OS")
        assert(likwid.setupCounters(faults) == 0 and likwid.startCounters() == 0)
        pages(last, 5000)
        assert(likwid.readCounters() == 0)
        local earlier = likwid.getLastResult(faults, 1, 1)
        pages(first, 3000)
        assert(likwid.switchGroup(os_group) == 0 and likwid.getIdOfActiveGroup() == 2 and likwid.switchGroup(2) == -1)
        assert(earlier >= 5000 and likwid.getLastResult(faults, 1, 2) >= 3000)
        assert(likwid.getResult(faults, 1, 1) == earlier + likwid.getLastResult(faults, 1, 1))
        pages(last, 1000)
        assert(likwid.switchGroup(3) == 0 and likwid.getIdOfActiveGroup() == 1 and likwid.stopCounters() == 0)

        local data, rate = likwid.get_groupdata("OS"), likwid.getNumberOfMetrics(os_group)
        local id = #data.Events
        assert(likwid.getNameOfMetric(os_group, rate) == "fault_rate [1/s]" and data.Events[id].Event == "page-faults")
        local expected = likwid.getResult(os_group, id, 1) / likwid.getRuntimeOfGroup(os_group)
        assert(expected > 0 and math.abs(likwid.getMetric(os_group, rate, 1) / expected - 1) < 1e-9)
        assert(likwid.getMetrics()[os_group][2][1] == "-")
        for _, text in ipairs({data.EventString, data.EventString .. ",cpu-clock"}) do
          assert(likwid.getNameOfEvent(likwid.addEventSet(text), id) == "page-faults")
        end
        likwid.startCounters()
        likwid.finalize()
        assert(descriptors() == 0)
        """)
    assert "user_time is unavailable" in process.stderr


def test_likwids_failures_are_negative_numbers_with_a_reason():
    process = lua("""
        assert(likwid.addEventSet("cpu-clock") < 0 and likwid.init(1, {99999}) < 0 and likwid.init(2, {first}) < 0)
        assert(likwid.init(1, {first}) == 0 and likwid.addEventSet("NO_SUCH_EVENT:PMC0") < 0)
        assert(likwid.setupCounters(1) < 0 and likwid.startCounters() < 0 and likwid.stopCounters() < 0)
        local value = likwid.getResult(1, 1, 1)
        assert(value ~= value and likwid.get_groupdata("NO_SUCH_GROUP").EventString == "")
        """)
    assert "NO_SUCH_EVENT" in process.stderr and "needs init" in process.stderr


@needs_root
@pytest.mark.skipif(PARANOID < 1, reason="every user may count CPUs here")
def test_likwid_says_why_it_may_not_count_cpus():
    process = lua('likwid.init(1, {first}); assert(likwid.addEventSet("cpu-clock") < 0)', (RESTRICTED, "nobody"))
    assert "perf_event_paranoid" in process.stderr


@needs_perf
def test_sets_that_are_left_to_the_collector_do_not_use_up_the_descriptors():
    lua("""
        local data = {}
        for i = 1, 1e5 do data[i] = i end
        for _ = 1, 400 do assert(pm.event_set("page-faults"):start():stop()[1]) end
        """, before=("prlimit", "--nofile=256:256"))
