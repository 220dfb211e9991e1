"""What the machine did while your code ran.

    with pm.measure("task-clock,page-faults") as counts:
        work()
    counts["page-faults"]

    pm.stat(["sort", "big.txt"], per="thread").to_pandas(by="thread")

A value that cannot be measured is None, and comes with its reason.
"""
from . import _magic, _native
from ._commands import compare, load, profile, stat
from ._comparison import Comparison, Ratio
from ._counter import Counter, codelet
from ._counts import Counts, Value
from ._errors import Error, UsageError
from ._machine import (Cache, Event, Group, HardwareThread, MemoryNode, Metric, Source, Topology, list_events,
                       list_groups, list_sources, pin_thread, select_cpus, topology)
from ._magic import load_ipython_extension
from ._measure import measure
from ._profile import Profile, ProfileRow
from ._regions import region, thread_region
from ._result import Result

__version__: str = _native.version
__all__ = [
    "Cache", "Comparison", "Counter", "Counts", "Error", "Event", "Group", "HardwareThread", "MemoryNode", "Metric",
    "Profile", "ProfileRow", "Ratio", "Result", "Source", "Topology", "UsageError", "Value", "codelet", "compare",
    "list_events", "list_groups", "list_sources", "load", "load_ipython_extension", "measure", "pin_thread", "profile",
    "region", "select_cpus", "stat", "thread_region", "topology",
]

_magic.register_if_in_ipython()
