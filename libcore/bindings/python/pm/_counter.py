"""Application counters."""
from __future__ import annotations

from typing import Literal

from . import _native
from ._errors import UsageError

Scope = Literal["global", "per_worker", "per_codelet"]


class Counter:
    """A number that the program keeps itself, which pm-stat shows as app::NAME. Any thread may use it.

        rows = pm.Counter("rows.parsed", "Rows of input")
        rows.add(len(batch))

    `type` is int, of 64 bits, or float. A counter is a total until it is set or raised to a maximum; `level` makes
    it a level from the start. In the scopes per_worker and per_codelet, `at` is the number of the one to update.
    """

    def __init__(self, name: str, help: str = "", *, type: type = int, scope: Scope = "global",
                 level: bool = False) -> None:
        if type not in (int, float):
            raise UsageError(f"the counter {name!r} cannot have the type {type!r}", "choose int or float")
        self.name = name
        self._type = type
        self._arguments = (scope, name, help, level)
        self._register()

    def _register(self) -> None:
        self._counter = (_native.IntCounter if self._type is int else _native.FloatCounter)(*self._arguments)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_counter"}

    def __setstate__(self, state: dict[str, object]) -> None:
        # Another process knows the counter by another id.
        vars(self).update(state)
        self._register()

    def _checked(self, number: float) -> float:
        if self._type is int and not (hasattr(number, "__index__") and -2**63 <= number < 2**63):
            raise UsageError(f"the counter {self.name!r} holds integers of 64 bits, and {number!r} is not one",
                             "make the counter with type=float")
        return number

    def add(self, amount: float = 1, *, at: int | None = None) -> None:
        """Adds to the counter."""
        self._counter.add(self._checked(amount), at)

    def set(self, value: float, *, at: int | None = None) -> None:
        """Sets the counter, which makes it a level."""
        self._counter.set(self._checked(value), at)

    def max(self, value: float, *, at: int | None = None) -> None:
        """Raises the counter to `value`, unless it is higher."""
        self._counter.max(self._checked(value), at)

    def value(self, *, at: int | None = None) -> float:
        """Its value in this process: of one worker or codelet, or of all together."""
        return self._counter.value(at)

    def __repr__(self) -> str:
        return f"<pm.Counter {self.name!r}: {self.value()}>"


def codelet(name: str) -> int:
    """The number of a kind of task, for the `at` of a per_codelet counter. Reports show the name."""
    return _native.codelet(name)
