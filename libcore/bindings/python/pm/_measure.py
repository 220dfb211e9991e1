"""Counts events over a block of this program."""
from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from . import _native
from ._counts import Counts, Value, keyed
from ._display import Table
from ._errors import UsageError
from ._tools import Cpus, between_commas

DEFAULT_EVENTS = "elapsed,task-clock,cpus_busy,page-faults,context-switches,cycles,instructions,ipc"


class measure(Counts):
    """Counts events, quantities and groups in a `with` block, over all threads of this process.

        with pm.measure("task-clock,page-faults,FLOPS_DP") as counts:
            work()
        counts["page-faults"]

    Inside the block it gives the values so far. A second `with` counts from zero again.

    In place of this process, it can count only `this_thread`, the process `pid`, or all that runs on `cpus`.
    An unknown name raises UsageError. One that cannot be counted here gives None, with a reason.
    """

    def __init__(self, events: str | Iterable[str] = DEFAULT_EVENTS, *, this_thread: bool = False,
                 pid: int | None = None, cpus: Cpus | None = None) -> None:
        if this_thread + (pid is not None) + (cpus is not None) > 1:
            raise UsageError("this_thread, pid and cpus each choose what is measured", "give only one of them")
        self._events, self._this_thread, self._pid = between_commas(events), this_thread, pid
        self._cpus = None if cpus is None else between_commas(cpus)
        self._set: _native.EventSet | None = self._open()
        self._running = False
        self._final: dict[str, Value] | None = None

    def _open(self) -> _native.EventSet:
        if self._this_thread:
            return _native.EventSet.for_thread(self._events)
        if self._cpus is not None:
            return _native.EventSet.for_cpus(self._events, self._cpus)
        return _native.EventSet.for_process(self._events, self._pid or 0)

    def __enter__(self) -> measure:
        if self._running:
            raise UsageError("this measurement is already running", "call pm.measure() again for another")
        self._set = self._set or self._open()
        self._final = None
        self._process = os.getpid()
        self._set.start()
        self._running = True
        return self

    def __exit__(self, *exception: object) -> None:
        assert self._set
        try:
            # A child that is forked in the block leaves it too, but the counts are its parent's.
            if os.getpid() == self._process:
                self._final = keyed(self._set.stop(), set())
        finally:
            self._running = False
            self._set.close()
            self._set = None

    def _values(self) -> dict[str, Value]:
        if self._final is not None:
            return self._final
        if self._running and self._set:
            return keyed(self._set.read(), set())
        raise UsageError("nothing has been measured yet", "write: with pm.measure(...) as counts:")

    def _blocks(self) -> Iterator[str | Table]:
        if self._final is None and not self._running:
            return iter([f"pm.measure({self._events!r}), which starts in a with statement"])
        return super()._blocks()
