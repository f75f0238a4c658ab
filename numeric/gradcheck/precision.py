"""Whether a function's code refers to single precision.

Its values cannot tell: with float32(0.1) for 0.1, a right gradient differs from f exactly as one does that
lacks a term of 1e-9.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_NAMES = frozenset(["float32", "single", "f4", "<f4"])
_LIBRARIES = ("builtins", "numpy", "scipy", "pandas", "sympy", "derive")  # They name float32 for any input.
_MOST_OBJECTS, _MOST_ITEMS = 5000, 100  # looked at in all, and in one container


def uses_float32(function: Any) -> bool:
    """By name, or as the type of a number or an array that the function can reach."""
    waiting = deque([function])
    seen: dict[int, Any] = {}
    while waiting and len(seen) < _MOST_OBJECTS:
        if id(value := waiting.popleft()) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, str) and value in _NAMES:
            return True
        if hasattr(type(value), "dtype"):  # an array or a number
            if str(value.dtype).endswith("float32"):
                return True
        else:
            waiting.extend(_reached(value))
    return False


def _reached(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list | tuple):
        yield from islice(value.values() if isinstance(value, dict) else value, _MOST_ITEMS)
    elif isinstance(value, partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif hasattr(type(value), "columns") and hasattr(type(value), "dtypes"):  # a data frame
        yield list(map(str, value.dtypes))
    elif _is_library(getattr(value, "__module__", None) or "builtins"):
        yield getattr(value, "__name__", None)
    elif isinstance(value, FunctionType):
        yield from _named_by(value)
    else:
        yield dict(getattr(value, "__dict__", {}))
        yield type(value)


def _named_by(function: FunctionType) -> Iterator[Any]:
    words = set(_words(function.__code__))
    yield from (word for word in words if word not in function.__globals__)
    known = [function.__globals__[word] for word in words if word in function.__globals__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            known.append(cell.cell_contents)
    for value in known:
        yield (
            [vars(value)[word] for word in words & vars(value).keys()]
            if isinstance(value, ModuleType)
            else value
        )
    yield from (function.__defaults__, function.__kwdefaults__)


def _words(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _words(constant)
        elif isinstance(constant, str):
            yield constant


def _is_library(module: str) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES
