"""Array operations to a Python function, through `lambdify` with our printer."""

from __future__ import annotations

import inspect
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np
import sympy

from derive.codegen import support
from derive.codegen.operations import Op, batch, is_matrix, is_view, viewed
from derive.codegen.printer import ArrayPrinter, Assigned, BlockLength, Values
from derive.core import nodes
from derive.core.nodes import Node, Size, Sym

NAMESPACE = {"np": np} | {name: value for name, value in vars(support).items() if inspect.isfunction(value)}
# `rescued` silences NumPy for a whole call, so the functions within it need not each do so.
_RESCUED = NAMESPACE | {name: inspect.unwrap(value) for name, value in NAMESPACE.items() if callable(value)}
SPECIAL = "special"  # the module of SciPy that the records of some functions name

_WIDTH = 76  # characters in an expression, above which its parts get lines of their own
_WISHES = {
    "@": "z u",
    "-": "r u",
    "sigmoid": "p q",
    "np.exp": "e",
    "max": "top",
    "np.maximum": "top",
    "sum": "total",
    "np.linalg.solve": "solved",
    "np.linalg.slogdet": "det",
}


def identifier(name: str, taken: set[str]) -> str:
    """A Python name for a user's one, which is neither a keyword nor in use."""
    plain = unicodedata.normalize("NFKC", name)
    plain = (
        plain
        if plain.isidentifier() and not plain.startswith("__")
        else "x_" + re.sub(r"[^A-Za-z0-9]", "", plain)
    )
    while keyword.iskeyword(plain) or plain in taken or plain in NAMESPACE or plain in (SPECIAL, "float"):
        plain += "_"
    taken.add(plain)
    return plain


def _wishes(node: Node) -> str:
    wishes = _WISHES.get(node.name, "t u") if not node.scalar or node.name != "@" else "s q"
    return wishes.upper() if is_matrix(node) and len(wishes.split()[0]) == 1 else wishes


class Kernel:
    """A generated function of `parameters`, which are symbols, sizes or values that were computed before.

    It returns a tuple, does no checking, and can be pickled. A call that gives a result that is not finite
    is passed on to `rescue`. `calls` names the operations that it does.
    """

    def __init__(
        self, parameters: Sequence[Node], results: Sequence[Node], rescue: Callable[..., Any] | None = None
    ) -> None:
        self.parameters, self.results, self._rescue = tuple(parameters), tuple(results), rescue
        taken: set[str] = set()
        names = {node: identifier(_own_name(node), taken) for node in parameters}
        printer = ArrayPrinter(names)
        parts = _parts(results, set(parameters))
        self.calls = frozenset(node.name for node in parts)
        self.needs_scipy = any(name.startswith(f"{SPECIAL}.") for name in self.calls)
        uses = Counter(
            map(viewed, (*results, *(arg for node in parts if not is_view(node) for arg in node.args)))
        )
        assignments = []

        def assign(node: Node) -> None:
            names[node] = identifier(nodes.fresh_name(_wishes(node), taken), taken)
            assignments.append((sympy.Symbol(names[node]), Assigned(node)))

        for node in parts:
            for arg in sorted(map(viewed, node.args), key=lambda arg: -len(printer.operand(arg))):
                if arg.args and arg not in names and len(printer.spelled(node)[0]) > _WIDTH:
                    assign(arg)
            if uses[node] > 1 and (node.args or not node.scalar or batch(node)) and node not in names:
                assign(node)
        generated = self._generated = sympy.lambdify(
            [sympy.Symbol(names[node]) for node in parameters],
            Values(*results),
            modules=[
                (_RESCUED if rescue else NAMESPACE)
                | ({SPECIAL: import_module("scipy.special")} if self.needs_scipy else {})
            ],
            printer=printer,
            use_imps=False,
            cse=lambda expression, **_: (assignments, expression),
            docstring_limit=0,
        )
        self.function: Callable[..., tuple[Any, ...]] = (
            generated if len(results) != 1 else lambda *arguments: (generated(*arguments),)
        )

    def source(self, name: str) -> str:
        """As a person would write it, this returns a single result bare."""
        return inspect.getsource(self._generated).replace(self._generated.__name__, name, 1)

    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        if self._rescue is None:
            return self.function(*arguments)
        return support.rescued(self.function, self._rescue, *arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _kernel, (self.parameters, self.results)


@lru_cache(maxsize=64)
def _kernel(parameters: tuple[Node, ...], results: tuple[Node, ...]) -> Kernel:
    return Kernel(parameters, results)


def _own_name(parameter: Node) -> str:
    if isinstance(parameter, Size):
        return "rows" if isinstance(parameter, BlockLength) else str(parameter.dim)
    return parameter.name if isinstance(parameter, Sym) else "given"


def _parts(results: Sequence[Node], given: set[Node]) -> list[Node]:
    """The operations that have to be computed, in order."""
    order = list(nodes.walk(*results))
    needed = set(results) - given
    for node in reversed(order):
        needed.update(arg for arg in node.args if node in needed and arg not in given)
    return [node for node in order if node in needed and isinstance(node, Op)]
