"""Fewer searches for reference cycles while expressions are being built."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS = 200_000  # between two searches. Python's own limit is under a hundredth of this.


@contextmanager
def seldom_collected() -> Iterator[None]:
    """What outlives a few searches counts as old, and enough of that starts a search of all SymPy's heap.

    Only the outermost use changes the limit, in whichever thread, and it puts the caller's own back.
    """
    usual = gc.get_threshold()
    if not 0 < usual[0] < _NEW_OBJECTS:
        yield
        return
    gc.set_threshold(_NEW_OBJECTS, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
