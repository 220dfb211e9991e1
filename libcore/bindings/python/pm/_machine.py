"""The machine's layout, and what it can count. machine.cpp fills these classes in the order of their fields."""
from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from . import _native
from ._display import Displayed, Table, quantity
from ._tools import Cpus, FileName, between_commas


@dataclass(frozen=True)
class HardwareThread:
    """An online CPU. `kind` is "performance" or "efficiency" on a hybrid machine."""

    cpu: int
    core: int
    socket: int
    node: int | None
    kind: str | None
    allowed: bool


@dataclass(frozen=True)
class Cache:
    """One cache, with the CPUs that share it. Sizes are in bytes."""

    name: str
    level: int
    type: str
    size: int | None
    line: int | None
    ways: int | None
    cpus: list[int]


@dataclass(frozen=True)
class MemoryNode:
    """A NUMA node. `memory` is in bytes, and `distances` are to each of the topology's nodes."""

    node: int
    memory: int | None
    kind: str | None
    allowed: bool
    cpus: list[int]
    near_cpus: list[int]
    distances: list[int]


@dataclass(frozen=True, repr=False)
class Topology(Displayed):
    """What pm-topology shows. `domains` has the CPUs of "N", "S0", "M0" and so on. What is unknown is None."""

    name: str | None
    vendor: str | None
    microarchitecture: str | None
    features: list[str] | None
    sockets: int
    cores: int
    threads: list[HardwareThread]
    offline: list[int] | None
    caches: list[Cache]
    nodes: list[MemoryNode]
    domains: dict[str, list[int]]

    def _blocks(self) -> Iterator[str | Table]:
        caches = [f"{cache.name} of {quantity(cache.size, 'B')}" if cache.size else cache.name for cache in self.caches]
        counts = {"sockets": self.sockets, "NUMA nodes": len(self.nodes), "cores": self.cores,
                  "threads": len(self.threads), **{cache: caches.count(cache) for cache in caches}}
        yield Table([self.name or "CPU", "count"], [[part, str(count)] for part, count in counts.items()])


@dataclass(frozen=True)
class _Listed:
    name: str
    #: Whether this user can count it here, which pm finds by opening it.
    available: bool
    #: What stands in the way, followed by any remedy.
    reason: str | None
    remedy: str | None


@dataclass(frozen=True)
class Event(_Listed):
    """An event or a quantity."""

    source: str
    description: str
    unit: str
    user_only: bool
    aliases: list[str]


@dataclass(frozen=True)
class Metric(_Listed):
    """A metric of a group."""

    unit: str
    formula: str
    help: str


@dataclass(frozen=True)
class Group(_Listed):
    """A group of metrics."""

    summary: str
    description: str
    events: list[str]
    metrics: list[Metric]


@dataclass(frozen=True)
class Source(_Listed):
    """A source of events."""

    description: str
    known_events: int
    available_events: int


def topology(xml: FileName | None = None) -> Topology:
    """This machine, or the one in a file from `lstopo FILE.xml`."""
    return _native.topology(None if xml is None else os.fsencode(xml))


def select_cpus(expression: str) -> list[int]:
    """The CPUs of an expression such as "0-3,8" or "S1:0-3", in its order."""
    return _native.select_cpus(expression)


def pin_thread(cpus: Cpus) -> None:
    """Lets the calling thread run only on these CPUs."""
    _native.pin_thread(between_commas(cpus))


def list_events(pattern: str = "", *, all: bool = False) -> list[Event]:
    """The events that count here, or `all`. `pattern` is part of a name, or has * and ?.

    A warning names what could not be listed.
    """
    events, notes = _native.list_events(pattern, all)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return events


def list_groups() -> list[Group]:
    """All groups of metrics, each with whether it works here."""
    return _native.list_groups()


def list_sources() -> list[Source]:
    """All sources of events, each with whether it works here."""
    return _native.list_sources()
