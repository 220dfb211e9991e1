"""Values by name, as both measure() and stat() give them."""
from __future__ import annotations

from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from . import _native
from ._display import Displayed, Footnotes, Table, quantity
from ._frames import data_frame

if TYPE_CHECKING:
    from pandas import DataFrame

T = TypeVar("T")
Record = Mapping[str, Any]
Status = Literal["counted", "estimated", "unavailable"]


@dataclass(frozen=True)
class Value:
    """One value of an event or a metric."""

    name: str
    #: In `unit`, and None if it is unavailable. A count is an exact int.
    value: float | None
    #: A base unit, such as s or B. It is empty for a count.
    unit: str
    status: Status
    #: The share of the time that was counted.
    coverage: float
    #: Why it is unavailable, with any remedy. Otherwise None.
    reason: str | None
    #: Whether the kernel's part is left out.
    user_only: bool
    #: All that its record has in JSON, such as "stddev" or "scope".
    fields: Record = field(repr=False)


def value_of(record: Record) -> Value:
    absent = record.get("value") is None
    return Value(record["name"], record.get("value"), record.get("unit", ""), record["status"],
                 record.get("coverage", 0.0 if absent else 1.0), record.get("reason") or None,
                 record.get("user_only", False), record)


class ByName(dict[str, T]):
    """A dict whose [] also takes a name in another letter case, or as GROUP.NAME."""

    def __init__(self, items: Iterable[tuple[str, T]] = (), aliases: Mapping[str, str] | None = None) -> None:
        super().__init__(items)
        self._aliases = aliases or {}

    def __missing__(self, name: str) -> T:
        spellings = [*self._aliases.items(), *zip(self, self)]
        found = {key for spelling, key in spellings if spelling.lower() == str(name).lower() and key in self}
        if len(found) == 1:
            return self[found.pop()]
        remedy = _native.did_you_mean(ascii(name)[1:-1], list(self), "there are: " + ", ".join(self))
        raise KeyError(f"nothing is named {name!r}; {remedy}")


def keyed(records: Iterable[Record], ambiguous: set[str]) -> dict[str, Value]:
    """A metric whose name is `ambiguous` is called GROUP.NAME."""
    values: dict[str, Value] = {}
    for record in records:
        name, group = record["name"], record.get("group")
        values.setdefault(f"{group}.{name}" if group and name in ambiguous else name, value_of(record))
    return values


def frame_of(parts: Iterable[tuple[Record, Mapping[str, Value]]], index: Iterable[str] = ()) -> DataFrame:
    """A row for each part, from its labels and values. What a number cannot say goes to the frame's attrs."""
    rows: list[dict[str, Any]] = []
    attrs: dict[str, dict[str, Any]] = {"units": {}, "reasons": {}, "estimated": {}}
    for labels, values in parts:
        rows.append({**labels, **{name: value.value for name, value in values.items()}})
        for name, value in values.items():
            attrs["units"][name] = value.unit
            if value.reason:
                attrs["reasons"].setdefault(name, value.reason)
            if value.status == "estimated":
                attrs["estimated"][name] = min(value.coverage, attrs["estimated"].get(name, 1))
    frame = data_frame(rows, list(index))
    frame.attrs.update(attrs)
    return frame


def cell_of(value: Value | None) -> str:
    if value is None:
        return ""
    return ("~" if value.status == "estimated" else "") + quantity(value.value, value.unit)


def remarks_on(value: Value) -> Iterator[str]:
    if value.fields.get("ci95") is not None:
        yield f"± {quantity(value.fields['ci95'], value.unit)}"
    if value.status == "estimated":
        yield f"estimated from {quantity(value.coverage, 'share')} of the time"
    if value.user_only:
        yield "user space only"
    if value.fields.get("scope"):
        yield f"of the {value.fields['scope']}"
    if value.fields.get("warning"):
        yield value.fields["warning"]


class Counts(Displayed):
    """`counts[name]` is a number, or None if it is unavailable. `counts.values[name]` says more."""

    def _values(self) -> dict[str, Value]:
        raise NotImplementedError

    def _by_name(self, items: dict[str, T], values: dict[str, Value]) -> ByName[T]:
        return ByName(items.items(), {f"{value.fields['group']}.{value.name}": key
                                      for key, value in values.items() if value.fields.get("group")})

    @property
    def values(self) -> dict[str, Value]:
        """Each name's Value, with its status, coverage, unit and reason."""
        values = self._values()
        return self._by_name(values, values)

    @property
    def totals(self) -> dict[str, float | None]:
        """Each name's number, or None if it is unavailable."""
        values = self._values()
        return self._by_name({name: value.value for name, value in values.items()}, values)

    def __getitem__(self, name: str) -> float | None:
        return self.totals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values())

    def __len__(self) -> int:
        return len(self._values())

    def keys(self) -> KeysView[str]:
        """The names."""
        return self.totals.keys()

    def items(self) -> ItemsView[str, float | None]:
        """The names with their numbers."""
        return self.totals.items()

    def to_pandas(self) -> DataFrame:
        """One row, with a column for each name. The frame's attrs has `units`, `reasons` and `estimated`."""
        return frame_of([({}, self._values())])

    def _blocks(self) -> Iterator[str | Table]:
        return blocks_of(self._values())


def blocks_of(values: Mapping[str, Value]) -> Iterator[str | Table]:
    footnotes = Footnotes()
    rows = [[name, cell_of(value), footnotes.mark(value.reason) if value.reason else "; ".join(remarks_on(value))]
            for name, value in values.items()]
    yield Table(["name", "value", ""], rows, most_rows=len(rows))
    yield from footnotes
