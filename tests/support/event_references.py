"""Independent sources of event encodings: libpfm4, and Linux's, Intel's and Arm's tables.

Each reference has `find(pmu, name)`, which gives an Encoding or None. A name may end in `:c=N`
to set the counter mask.
"""
import ctypes
import functools
import json
import os
import re
from collections import namedtuple
from pathlib import Path

from support.cpu_files import CPUS, GROUPS_FOLDER, core_pmus, field_bits, number_list
from support.libpfm4_names import libpfm4_spellings

LINUX_TABLES = os.environ.get("PM_LINUX_TABLES")
INTEL_TABLES = Path(os.environ.get("PM_INTEL_TABLES")
                    or GROUPS_FOLDER.parents[1] / "shared" / "data" / "intel-perfmon")
ARM_TABLES = os.environ.get("PM_ARM_TABLES")
# Linux 6.12 has no table for these, or only a few of their events. Each has the reference that covers it.
NEWER_THAN_LINUX = {"lunarlake": "intel", "arrowlake": "intel", "neoverse-v3": "arm"}

# `fields` leaves out those that are 0; `counters` is None where the source does not say.
Encoding = namedtuple("Encoding", "fields counters")

TABLE_FIELDS = {"EventCode": "event", "UMask": "umask", "CounterMask": "cmask", "Invert": "inv",
                "EdgeDetect": "edge", "AnyThread": "any", "MSRValue": "offcore_rsp",
                "RdWrMask": "rdwrmask"}
UNIT_PMUS = {"L3PMC": "amd_l3", "DFPMC": "amd_df", "UMCPMC": "amd_umc"}


class Absent(Exception):
    """The reference is not installed, or does not know this CPU."""


def without_zeros(fields):
    return {field: number for field, number in fields.items() if number}


class Table:
    """Events in the JSON format that Linux and Intel share."""

    def __init__(self, entries):
        self.events = {(self.pmu_of(entry), entry["EventName"].lower()): entry
                       for entry in entries if "EventName" in entry}

    @staticmethod
    def pmu_of(entry):
        unit = entry.get("Unit", "cpu")
        if unit.startswith("cpu"):
            return unit
        return UNIT_PMUS.get(unit) or "uncore_" + re.sub(r"_\d+$", "", unit.lower())

    def find(self, pmu, name):
        name, _, cmask = name.partition(":c=")
        entry = self.events.get((pmu, name.lower()))
        if entry is None:
            return None
        # An offcore event lists a code for each response register; the kernel picks from the first.
        fields = {field: int(entry.get(key, "0").split(",")[0], 0)
                  for key, field in TABLE_FIELDS.items()}
        fields["umask"] |= int(entry.get("UMaskExt", "0"), 0) << 8
        if cmask:
            fields["cmask"] = int(cmask)
        listed = entry.get("Counter", "")
        has_counters = pmu.startswith("cpu") and re.fullmatch(r"[\d,]+", listed)
        return Encoding(without_zeros(fields), number_list(listed) if has_counters else None)


@functools.cache
def linux_entries(cpu):
    """The events and metrics of Linux's table, with Arm's shared definitions filled in."""
    if not LINUX_TABLES:
        raise Absent("PM_LINUX_TABLES does not name Linux's pmu-events/arch folder")
    own = Path(LINUX_TABLES, CPUS[cpu]["tables"]["linux"])
    if cpu in NEWER_THAN_LINUX and not own.is_dir():
        raise Absent("Linux's tables are older than this CPU")

    def load(folder):
        assert folder.is_dir(), f"{folder} is missing"
        documents = (json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json")))
        return [entry for document in documents if isinstance(document, list) for entry in document]
    shared = {(entry.get("EventName") or entry["MetricName"]).lower(): entry
              for entry in load(Path(LINUX_TABLES, "arm64"))}
    return [{**shared.get(entry.get("ArchStdEvent", "").lower(), {}), **entry} for entry in load(own)]


@functools.cache
def linux(cpu):
    return Table(linux_entries(cpu))


@functools.cache
def intel(cpu):
    folder = CPUS[cpu]["tables"].get("perfmon")
    if not folder or not (INTEL_TABLES / folder).is_dir():
        raise Absent("no intel/perfmon table for this CPU; PM_INTEL_TABLES names a checkout")
    # A hybrid CPU has a file for each kind of core, such as arrowlake_skymont_core.json.
    pmus = core_pmus(cpu)
    entries = []
    for path in sorted((INTEL_TABLES / folder / "events").glob("*core.json")):
        unit = ("cpu_core" if path.stem.endswith("cove_core") else
                "cpu_lowpower" if path.stem.endswith("crestmont_core") and "cpu_lowpower" in pmus else
                "cpu_atom" if path.stem.endswith("mont_core") and "cpu_atom" in pmus else "cpu")
        entries += ({"Unit": unit, **entry} for entry in json.loads(path.read_bytes())["Events"])
    return Table(entries)


@functools.cache
def arm(cpu):
    name = CPUS[cpu]["tables"].get("arm")
    if not name or not ARM_TABLES:
        raise Absent("no table of Arm's for this CPU; PM_ARM_TABLES names the folder pmu of ARM-software/data")
    return Table({"EventName": event["name"], "EventCode": str(event["code"])}
                 for event in json.loads(Path(ARM_TABLES, name + ".json").read_bytes())["events"] if "name" in event)


class EncodeArgument(ctypes.Structure):
    _fields_ = [("codes", ctypes.POINTER(ctypes.c_uint64)), ("fstr", ctypes.c_void_p),
                ("size", ctypes.c_size_t), ("count", ctypes.c_int), ("idx", ctypes.c_int)]


@functools.cache
def load_libpfm4():
    try:
        library = ctypes.CDLL("libpfm.so.4")
    except OSError as error:
        raise Absent("libpfm4 is not installed") from error
    # Read once, by pfm_initialize. The programs that other tests start must not inherit it.
    os.environ["LIBPFM_ENCODE_INACTIVE"] = "1"
    status = library.pfm_initialize()
    del os.environ["LIBPFM_ENCODE_INACTIVE"]
    if status != 0:
        raise Absent("libpfm4 does not start on this machine")
    return library


class Libpfm4:
    def __init__(self, cpu):
        self.cpu = CPUS[cpu]
        probes = ("INSTRUCTION_RETIRED", "RETIRED_INSTRUCTIONS", "INST_RETIRED")
        if not any(self.registers(f"{pmu}::{probe}")
                   for pmu in self.cpu.get("libpfm4", {}).values() for probe in probes):
            raise Absent("the installed libpfm4 does not know this CPU")

    @staticmethod
    def registers(name):
        codes = (ctypes.c_uint64 * 8)()
        argument = EncodeArgument(codes=codes, count=len(codes))
        user_level, no_os = 8, 0
        if load_libpfm4().pfm_get_os_event_encoding(name.encode(), user_level, no_os,
                                                    ctypes.byref(argument)) != 0:
            return None
        return {"config": codes[0], "config1": codes[1]}

    def find(self, pmu, name):
        core = next(iter(self.cpu["libpfm4"].values()))
        uncore = {"hsw_ep": "hswep", "bdw_ep": "bdx"}.get(core, core)
        prefix = {**self.cpu["libpfm4"], "uncore_imc": uncore + "_unc_imc0",
                  "amd_l3": core + "_l3"}.get(pmu)
        encoded = (self.registers(f"{prefix}::{spelling}") for spelling in libpfm4_spellings(name))
        registers = next(filter(None, encoded), None)
        if registers is None:
            return None
        fields = {}
        for field, layout in self.cpu["pmus"][pmu]["format"].items():
            if field in TABLE_FIELDS.values():
                register, bits = field_bits(layout)
                fields[field] = sum((registers[register] >> bit & 1) << place
                                    for place, bit in enumerate(bits))
        return Encoding(without_zeros(fields), None)


REFERENCES = {"libpfm4": functools.cache(Libpfm4), "linux": linux, "intel": intel, "arm": arm}
