"""What perf, libpfm4 or PAPI accept as an event's name, pm accepts, and encodes alike."""
import ctypes
import json
import os
import re
import shutil
import sys

import pytest

from support.cpu_files import CATALOGUE, CPUS
from support.stat import needs_perf, needs_tracepoints, stat
from support.tools import ROOT, run, run_json, tool

LIST = tool("pm-list")
CACHES = ("L1-dcache l1-d l1d L1-data L1-icache l1-i l1i L1-instruction LLC L2 dTLB d-tlb Data-TLB iTLB i-tlb "
          "Instruction-TLB branch bpu btb bpc node").split()
# One name for each rule of perf's grammar that needs no particular PMU.
PERF_NAMES = [
    *CACHES[::4], *(f"{cache}-misses" for cache in CACHES[1::3]), "L2-misses", "L1-dcache-misses-load",
    "LLC-refs-stores", "dTLB-speculative-read-miss", "node-write-Reference", "l1i-prefetch-ops",
    "idle-cycles-backend", "bpf-output", "cgroup-switches", "dummy", "cs:", "faults//", "faults//u",
    "1:3", "0:1:k", "1:0x2:u", "3:0x10002", "4:0x1a8/name=numeric/", "r1a:kp", "r1234/name=raw,config1=5/",
    "instructions:uDp", "instructions:kIG", "instructions:ukhS", "task-clock:P", "faults:ub", "cycles:ue",
    "cycles/config=1/", "cs/config=2/u", "faults/config1=7,period=1000/", "faults/metric-id=a/", "faults/percore/",
    "cycles/name='A:b=c,d=e-f'/Duk", "L1-dcache-misses/name=cache/", "software//", "software/config=2/k",
    "software/r5/", "mem:0x10", "mem:16:x:k", "mem:0x10/2:w", "mem:0x10/4:rw:u",
    "{faults:k}:u", "{faults:u}:H", "label{faults}:k", "{faults}:W"]


def encodings(*arguments):
    return {event["for"]: [event["type"], int(event["config"], 16), int(event["config1"], 16),
                           event["user"], event["kernel"]]
            for event in run_json("pm-list", "encode", *arguments)["events"]}


def perfs_encoding(name):
    """From the first attributes that perf prints, before any attempt to open the event with others."""
    # perf mounts tracefs where it finds none, so root gives it a namespace to do that in.
    apart = ["unshare", "--mount"] if os.geteuid() == 0 else []
    printed = run(*apart, "perf", "stat", "-vv", "-e", name, "true").stderr
    fields = dict(re.findall(r"^  (?:\{ \w+, )?(\w+)(?: \})? +(\w+)", printed.split("perf_event_attr:")[1], re.M))
    number = {key: int(fields.get(key, "0"), 0)
              for key in ("type", "config", "config1", "exclude_user", "exclude_kernel")}
    return [number["type"], number["config"] & 0xffffffff, number["config1"],
            not number["exclude_user"], not number["exclude_kernel"]]


@needs_perf
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
def test_perfs_names_are_encoded_as_perf_does():
    for name in PERF_NAMES:
        assert list(encodings(name, "--cpu", "skylakex").values()) == [perfs_encoding(name)], name


@pytest.mark.parametrize("theirs, ours", [
    ("L1D.REPLACEMENT/cmask=1/u", "cpu/event=0x51,umask=1,cmask=1/u"), ("r1a/inv,cmask=2/", "r280001a"),
    ("cpu/config=1,call-graph=fp,time,period=9,max-stack=2,inherit,config3=0/", "r1"),
    ("msr/tsc=1/", "msr/tsc/"), ("msr/event=aperf/", "msr/aperf/"), ("aperf:", "msr/aperf/"),
    ("cycles:uX", "cycles:u"), ("mem:0x10/4:rw/name=watch/u", "mem:0x10/4:rw:u"), ("mem:0x10:X", "mem:0x10:x"),
    ("cpu/L1-dcache-misses,name=l1d/", "L1-dcache-load-misses"), ("perf_event:::cycles:u", "cycles:u")])
def test_the_forms_of_newer_perfs_and_of_papi(theirs, ours):
    first, second = encodings(theirs, ours, "--cpu", "skylakex").values()
    assert first == second


@pytest.mark.parametrize("name, words", [
    ("faults:R", "retirement latency"), ("perf::FAULTS:cpu=0", "-C 0"), ("PAPI_CA_SNP", "no definition")])
def test_what_pm_cannot_count_as_asked_is_unavailable_and_not_another_count(name, words):
    assert words in stat("-e", name, "true").reason(name)


def test_the_times_that_perf_measures_itself_take_modifiers():
    result = stat("-e", "duration_time//,user_time:u,system_time//k,proc::user-time,proc::system-time", "true")
    assert [result[name] for name in ("duration_time//", "user_time:u", "system_time//k")] == [
        result[name] for name in ("elapsed", "proc::user-time", "proc::system-time")]


@needs_tracepoints
def test_a_tracepoint_by_its_number_and_as_libpfm4_writes_it():
    expected = encodings("sched:sched_switch")["sched:sched_switch"]
    assert list(encodings(f"2:{expected[1]}", "perf::sched:sched_switch").values()) == [expected] * 2


def test_every_preset_of_papi_is_known():
    listed = [event["name"] for event in run_json("pm-list", "events", "--all", "PAPI_*")["events"]]
    presets = listed + CATALOGUE["undefined_presets"]
    assert len(set(presets)) == len(presets) == 108
    result = stat("-e", ",".join(presets), "true")
    assert all(result.record(name) for name in presets)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64: libpfm4 has only its own architecture")
@pytest.mark.parametrize("cpu", ["skylake", "skylakex", "icelakex", "sapphirerapids", "zen2", "zen3", "zen4"])
def test_all_of_libpfm4s_events_and_unit_masks_are_encoded_as_it_does(cpu):
    pmu = CPUS[cpu]["libpfm4"]["cpu"]
    theirs = json.loads(run(sys.executable, ROOT / "tests/support/libpfm4_events.py", pmu).stdout)
    assert len(theirs) > 150
    assert encodings(*theirs, "--cpu", cpu) == theirs
    prefixed = {f"{pmu}::{name}": encoding for name, encoding in theirs.items()}
    assert encodings(*prefixed, "--cpu", cpu) == prefixed


def libpfm4_portable_names():
    """The names in libpfm4's table of the kernel's portable events, other than tracepoints."""
    library = ctypes.CDLL("libpfm.so.4")
    assert library.pfm_initialize() == 0
    # A pfm_event_info_t begins with the name.
    info = (ctypes.c_char_p * 32)()
    index = library.pfm_find_event(b"perf::PERF_COUNT_HW_CPU_CYCLES")
    while index >= 0:
        ctypes.memset(info, 0, ctypes.sizeof(info))
        assert library.pfm_get_event_info(index, 0, info) == 0
        yield info[0].decode()
        if info[0] == b"NODE-PREFETCH-MISSES":
            return
        index = library.pfm_get_event_next(index)


def test_libpfm4s_names_for_the_portable_events_are_accepted():
    names = [f"perf::{name}" + (":READ:ACCESS" if re.match("PERF_COUNT_HW_CACHE_(?!REF|MISS)", name) else "")
             for name in libpfm4_portable_names()]
    assert len(names) > 70
    process = run(LIST, "encode", ",".join(names))
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize("theirs, ours", [
    ("perf::TASK-CLOCK", "task-clock"), ("PERF_COUNT_SW_PAGE_FAULTS:u=1:k=0", "page-faults:u"),
    ("perf::cycles:k", "cycles:k"), ("perf::PERF_COUNT_HW_CACHE_L1D:READ:MISS", "L1-dcache-load-misses"),
    ("perf_raw::r01c7", "r01c7"), ("g{faults}", "page-faults"), ("cycles:u=1", "cycles:u"),
    ("TASK-CLOCK:period=5", "task-clock"), ("r1c7:k=1", "r1c7:k"), ("perf::FAULTS:u:pinned", "faults:uD")])
def test_other_tools_spellings_mean_the_same(theirs, ours):
    def encoded(name):
        events = run_json("pm-list", "encode", name)["events"]
        return [(event["type"], event["config"], event["user"], event["kernel"]) for event in events]
    assert encoded(theirs) == encoded(ours) != []
