"""Regions, as context managers and as decorators."""
from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from . import _native
from ._errors import UsageError

Parameters = ParamSpec("Parameters")
T = TypeVar("T")


def _returns_early(function: object) -> bool:
    return (inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function)
            or inspect.isasyncgenfunction(function))


def _decorated(around: region | thread_region, function: Callable[Parameters, T]) -> Callable[Parameters, T]:
    if _returns_early(function):
        raise UsageError(f"the region {around.name!r} cannot decorate a generator or a coroutine, "
                         "whose call returns before its work is done",
                         "put a with statement around the code that runs it")

    @functools.wraps(function)
    def in_region(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> T:
        with around:
            return function(*arguments, **keywords)
    return in_region


class region(_native.ProcessRegion):
    """A named part of the program, which pm-stat reports on. It counts all threads of the process.

        with pm.region("solve"):
            work()

        @pm.region("solve")
        def solve(): ...

    Regions nest within each thread. While nothing measures, they do nothing.
    """

    __slots__ = ()

    def __call__(self, function: Callable[Parameters, T]) -> Callable[Parameters, T]:
        return _decorated(self, function)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.name,)


class thread_region(_native.ThreadRegion):
    """A region that counts only the threads that enter it. While it is measured, it costs much less than region."""

    __slots__ = ()

    def __call__(self, function: Callable[Parameters, T]) -> Callable[Parameters, T]:
        return _decorated(self, function)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.name,)
