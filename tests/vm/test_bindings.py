"""The Lua modules and the MEX function's calls, on QEMU's PMU."""
import json
import shlex

import pytest

from support.bindings import LIKWID_EXAMPLE
from support.vm import PROGRAMS, boot

LUA = "LUA_PATH='/job/share/lua/?.lua' lua5.4"
TURNS = 10_000_000
SCRIPT = f"""
local likwid = require("likwid")
likwid.init(2, {{0, 1}})
local ids = {{likwid.addEventSet("INSTR_RETIRED_ANY:FIXC0,CPU_CLK_UNHALTED_CORE:FIXC1"), likwid.addEventSet("CPI")}}
for _, gid in ipairs(ids) do
  likwid.switchGroup(gid)
  os.execute("taskset 2 with_event_sets loop {TURNS} 1 >/dev/null")
end
likwid.stopCounters()
print(('{{"idle": %f, "busy": %f, "ipc": %f}}'):format(
  likwid.getResult(ids[1], 1, 1), likwid.getResult(ids[1], 1, 2), likwid.getMetric(ids[2], 1, 2)))
"""
HAS_LUA = (PROGRAMS / "lib/lua/5.4/pm_native.so").exists()
needs_lua = pytest.mark.skipif(not HAS_LUA, reason="needs the Lua module of the arm64 build")


@pytest.fixture(scope="module")
def vm():
    cases = {"mex": f"restricted nobody with_mex_calls calls {TURNS}",
             "likwid": f"ln -s busybox /bin/sh; TEST_EVENTS=page-faults {LUA} -e {shlex.quote(SCRIPT)}"}
    cases["no_pcp"] = "pm-stat --json -o - --pcp-host unix:/tmp/absent -e pcp::mem.util.free,page-faults true"
    if LIKWID_EXAMPLE.exists():
        # Its output becomes a list of the lines.
        cases["example"] = (f"printf %s {shlex.quote(LIKWID_EXAMPLE.read_text())} >/tmp/example.lua; "
                            f"""echo '{{"lines": ['; {LUA} /tmp/example.lua 2>&1 | sed 's/.*/"&",/'; echo 'null]}}'""")
    return boot(cases, cpus=2)


@needs_lua
@pytest.mark.skipif(not LIKWID_EXAMPLE.exists(), reason="needs LIKWID's examples")
def test_likwids_example_runs_unchanged(vm):
    title, *results, _ = vm("example")["lines"]
    assert title.endswith("with 2 CPUs") and len(results) == 2, json.dumps(results)
    assert all("INSTR_RETIRED_ANY:FIXC0 at CPU" in line for line in results)
    assert sum(float(line.split()[-1]) for line in results) > 0


@needs_lua
@pytest.mark.timing
def test_likwid_counts_the_instructions_of_each_cpu(vm):
    counts = vm("likwid")
    assert 2 * TURNS <= counts["busy"] < 3 * TURNS and counts["idle"] < TURNS
    assert 0 < counts["ipc"] <= 1.01


@pytest.mark.timing
def test_a_rate_gives_the_total_of_all_threads_since_its_first_call(vm):
    calls = vm("mex")
    assert calls["num"] == [7] and calls["first"] == calls["again"] == [0, 0]
    assert calls["second"][0] == pytest.approx(2 * TURNS, rel=0.01)
    assert calls["third"] == pytest.approx([4 * TURNS, 1], rel=0.01)
    assert "counters of 'ipc' are running" in calls["mixed"] and "'ipc'" in calls["started_too"]
    assert calls["last"][0] < TURNS / 100
    assert calls["counts"] == pytest.approx([2 * TURNS] * 2, rel=0.01)


def test_a_build_without_pcp_says_so(vm):
    assert "built without PCP" in vm("no_pcp").reason("pcp::mem.util.free") and vm("no_pcp")["page-faults"] > 0
