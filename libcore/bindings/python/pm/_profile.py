"""A profile of pm-profile."""
from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ._counts import Record
from ._display import Displayed, Table, quantity
from ._frames import data_frame
from ._saved import SavedRun

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class ProfileRow:
    """A function, or a line, library, thread, process or system call. `total` includes what it calls."""

    name: str
    library: str | None
    file: str | None
    #: In the profile's unit.
    self: float
    total: float
    #: From 0 to 1.
    self_share: float
    total_share: float
    #: The sampling error of `self_share`.
    self_error: float
    samples: int
    #: A group's metrics by name; None where unavailable.
    metrics: dict[str, float | None]
    #: All that it has in JSON.
    fields: Record = field(repr=False)


def _row_of(row: Record) -> ProfileRow:
    return ProfileRow(row["name"], row.get("library"), row.get("file"), row["self"], row["total"], row["self_share"],
                      row["total_share"], row["self_error"], row["samples"], row.get("metrics", {}), row)


class Profile(Displayed, SavedRun):
    """Where the time went, as profile() sampled it."""

    _tool = "pm-profile"

    def __init__(self, text: bytes) -> None:
        super().__init__(text)
        #: What was sampled, and the unit of each row's `self` and `total`.
        self.event: str = self.document["event"]
        self.unit: str = self.document["unit"]
        #: "perf_event" or "ptrace".
        self.method: str = self.document["method"]
        self.samples: int = self.document["samples"]
        self.lost: int = self.document["lost"]
        #: The costliest first.
        self.functions: list[ProfileRow] = [_row_of(row) for row in self.document["functions"]]

    def rows(self, by: str = "function") -> list[ProfileRow]:
        """A row for each "function", "line", "library", "thread", "process" or "syscall"."""
        if by == "function":
            return self.functions
        document = json.loads(self._converted(format="json", by=by))
        return [_row_of(row) for row in document.get("rows", document["functions"])]

    def to_pandas(self, by: str = "function") -> DataFrame:
        """rows() as a frame, with a column for each metric too."""
        return data_frame([{**{name: value for name, value in row.fields.items() if not isinstance(value, dict)},
                            **row.metrics} for row in self.rows(by)])

    def _blocks(self) -> Iterator[str | Table]:
        yield from self._title()
        rows = [[row.name, *(quantity(share, "share") for share in (row.self_share, row.self_error, row.total_share)),
                 row.library or ""] for row in self.functions if row.samples]
        yield f"{self.samples:,} samples of {self.event}"
        yield Table(["function", "self", "±", "total", "library"], rows, numbers=3)
        yield from self.notes
