"""Array operations to a Python function, through `lambdify` with our printer."""

from __future__ import annotations

import inspect
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from sympy.printing.printer import Printer

from derive.codegen import support
from derive.codegen.operations import Op, is_matrix, is_op
from derive.core import nodes
from derive.core.nodes import Node, Num, Size, Sym

NAMESPACE = {"np": np} | {name: value for name, value in vars(support).items() if inspect.isfunction(value)}

_WIDTH = 76  # characters in an expression, above which its parts get lines of their own
_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)
_LEVELS = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "@": _PRODUCT, "neg": _SIGN, "**": _POWER}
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


class BlockLength(Size):
    """The number of rows in the block at hand, where `Size` is the number in all."""


class _Results(sympy.Basic):
    """What a function returns."""


def identifier(name: str, taken: set[str]) -> str:
    """A Python name for a user's one, which is neither a keyword nor in use."""
    plain = unicodedata.normalize("NFKC", name)
    plain = (
        plain
        if plain.isidentifier() and not plain.startswith("__")
        else "x_" + re.sub(r"[^A-Za-z0-9]", "", plain)
    )
    while keyword.iskeyword(plain) or plain in taken or plain in NAMESPACE:
        plain += "_"
    taken.add(plain)
    return plain


class ArrayPrinter(Printer):
    """Prints operations. Whatever is in `names` is printed as its name."""

    printmethod = None

    def __init__(self, names: Mapping[Node, str]) -> None:
        super().__init__()
        self.names = names

    def _print_Symbol(self, symbol: Any) -> str:
        return symbol.name

    def _print_Node(self, node: Node) -> str:
        return self.spelled(node)[0]

    def _print__Results(self, results: Any) -> str:
        return ", ".join(self.operand(result, _SUM) for result in results.args) or "()"

    def operand(self, node: Node, level: int) -> str:
        code, own = (self.names[node], _ATOM) if node in self.names else self.spelled(node)
        return code if own >= level else f"({code})"

    def _size(self, dim: nodes.Dim) -> str:
        return self.names.get(BlockLength(dim)) or self.names.get(Size(dim)) or str(dim)

    def spelled(self, node: Node) -> tuple[str, int]:
        if not isinstance(node, Op):
            return self.names.get(node) or _constant(node), _ATOM
        name, args = node.name, node.args
        if name == "T":
            return (self.operand(args[0], _ATOM) + ".T", _ATOM) if is_matrix(node) else self._bare(args[0])
        if name in ("np.ones", "np.eye"):
            return f"{name}({self._size(node.shape[0])})", _ATOM
        if name in ("sum", "max"):
            axis = "" if node.scalar else f", axis={node.shape.index(1)}"
            return f"np.{name}({self.operand(args[0], _SUM)}{axis})", _ATOM
        if name.startswith("."):
            return self.operand(args[0], _ATOM) + name, _ATOM
        if name == "neg":
            return "-" + self.operand(args[0], _POWER), _SIGN
        broadcasts = is_matrix(node) and name not in ("@", "np.diag", "weighted_gram")
        level = _LEVELS.get(name)
        levels = (
            [_SUM] * len(args) if level is None else [_ATOM, _SIGN] if name == "**" else [level, level + 1]
        )
        parts = [
            self.operand(arg, _ATOM) + "[:, None]"
            if broadcasts and arg.shape[1] == 1 and not arg.scalar
            else self.operand(arg, k)
            for arg, k in zip(args, levels, strict=True)
        ]
        return (f"{name}({', '.join(parts)})", _ATOM) if level is None else (f" {name} ".join(parts), level)

    def _bare(self, node: Node) -> tuple[str, int]:
        return (self.names[node], _ATOM) if node in self.names else self.spelled(node)


def _constant(node: Node) -> str:
    if isinstance(node, Size):
        return str(node.dim)
    if not isinstance(node, Num):
        return "np.pi"
    if node.value.denominator == 1 and node.value < 2**53:
        return str(node.value)
    return repr(float(node.value)) if node.value < 1e308 else "np.inf"


def _wishes(node: Node) -> str:
    wishes = _WISHES.get(node.name, "t u") if not node.scalar or node.name != "@" else "s q"
    return wishes.upper() if is_matrix(node) and len(wishes.split()[0]) == 1 else wishes


class Kernel:
    """A generated function of `parameters`, which are symbols, sizes or values that were computed before.

    It returns a tuple, does no checking, and can be pickled.
    """

    def __init__(self, parameters: Sequence[Node], results: Sequence[Node]) -> None:
        self.parameters, self.results = tuple(parameters), tuple(results)
        taken: set[str] = set()
        names = {node: identifier(_own_name(node), taken) for node in parameters}
        printer = ArrayPrinter(names)
        parts = _parts(results, set(parameters))
        uses = Counter(
            map(_unflipped, (*results, *(arg for node in parts if not is_op(node, "T") for arg in node.args)))
        )
        assignments = []

        def assign(node: Node) -> None:
            names[node] = identifier(nodes.fresh_name(_wishes(node), taken), taken)
            assignments.append((sympy.Symbol(names[node]), node))

        for node in parts:
            for arg in sorted(map(_unflipped, node.args), key=lambda arg: -len(printer.operand(arg, _SUM))):
                if arg.args and arg not in names and len(printer.spelled(node)[0]) > _WIDTH:
                    assign(arg)
            if uses[node] > 1 and node not in names:
                assign(node)
        generated = self._generated = sympy.lambdify(
            [sympy.Symbol(names[node]) for node in parameters],
            _Results(*results),
            modules=[NAMESPACE],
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
        return self.function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _kernel, (self.parameters, self.results)


@lru_cache(maxsize=64)
def _kernel(parameters: tuple[Node, ...], results: tuple[Node, ...]) -> Kernel:
    return Kernel(parameters, results)


def _own_name(parameter: Node) -> str:
    if isinstance(parameter, Size):
        return "rows" if isinstance(parameter, BlockLength) else str(parameter.dim)
    return parameter.name if isinstance(parameter, Sym) else "given"


def _unflipped(node: Node) -> Node:
    return node.args[0] if is_op(node, "T") else node


def _parts(results: Sequence[Node], given: set[Node]) -> list[Node]:
    """The operations that have to be computed, in order."""
    order = list(nodes.walk(*results))
    needed = set(results) - given
    for node in reversed(order):
        needed.update(arg for arg in node.args if node in needed and arg not in given)
    return [node for node in order if node in needed and isinstance(node, Op)]
