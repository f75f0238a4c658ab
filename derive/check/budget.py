"""A limit on the checker's work. It is counted, not timed, so that a verdict is the same on every machine."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_left: ContextVar[list[int] | None] = ContextVar("budget", default=None)


class Exhausted(Exception):
    pass


@contextmanager
def budget(operations: int) -> Iterator[None]:
    """What is spent inside also counts against any budget around it."""
    outer = _left.get()
    granted = min(operations, outer[0]) if outer else operations
    token = _left.set(left := [granted])
    try:
        yield
    finally:
        _left.reset(token)
        if outer:
            outer[0] -= granted - left[0]


@contextmanager
def discount(factor: int) -> Iterator[None]:
    """Inside, `factor` operations count as one against the budget."""
    outer = _left.get()
    granted = outer[0] * factor if outer else 0
    token = _left.set(left := [granted] if outer else None)
    try:
        yield
    finally:
        _left.reset(token)
        if outer and left:
            outer[0] -= (granted - left[0]) // factor


def spend(operations: int) -> None:
    if left := _left.get():
        left[0] -= operations
        if left[0] < 0:
            raise Exhausted
