"""Array operations as Python expressions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import sympy
from sympy.printing.printer import Printer

from derive.codegen.operations import Axes, Op, batch, is_entrywise, is_view, layout, ordered
from derive.core import nodes
from derive.core.nodes import Node, Num, Size

_COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(6)
_LEVELS = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "@": _PRODUCT, "**": _POWER}
_LEVELS |= dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), _COMPARISON)


class BlockLength(Size):
    """The number of rows in the block at hand, where `Size` is the number in all."""


class Values(sympy.Atom):
    """What a function returns. It is an atom, as SymPy would visit a shared operand once for each use."""

    operations: tuple[Node, ...]

    def __new__(cls, *operations: Node) -> Self:
        self = super().__new__(cls)
        self.operations = operations
        return self

    def _hashable_content(self) -> tuple[int, ...]:
        return tuple(map(id, self.operations))


class Assigned(Values):
    """The operation behind a name."""


class ArrayPrinter(Printer):
    """Prints operations. Whatever is in `names` is printed as its name."""

    printmethod = None

    def __init__(self, names: Mapping[Node, str]) -> None:
        super().__init__()
        self.names = names

    def _print_Symbol(self, symbol: Any) -> str:
        return symbol.name

    def _print_Values(self, values: Values) -> str:
        return ", ".join(map(self.operand, values.operations)) or "()"

    def _print_Assigned(self, value: Values) -> str:
        return self.spelled(value.operations[0])[0]

    def operand(self, node: Node, level: int = _COMPARISON) -> str:
        code, own = (self.names[node], _ATOM) if node in self.names else self.spelled(node)
        return code if own >= level else f"({code})"

    def _size(self, dim: nodes.Dim) -> str:
        return self.names.get(BlockLength(dim)) or self.names.get(Size(dim)) or str(dim)

    def spelled(self, node: Node) -> tuple[str, int]:
        if not isinstance(node, Op):
            return self.names.get(node) or _constant(node), _ATOM
        name, args = node.name, node.args
        if not args:
            return self._made(node), _ATOM
        if is_view(node) or (name == "einsum" and len(args) == 1):
            return self._view(node)
        if name.startswith((".", "[")):
            return self.operand(args[0], _ATOM) + name, _ATOM
        if name == "neg":
            return "-" + self.operand(args[0], _POWER), _SIGN
        if (level := _LEVELS.get(name)) is None:
            return self._take(node) if name == "take" else self._call(node), _ATOM
        levels = (_ATOM, _SIGN) if name == "**" else (level + (level == _COMPARISON), level + 1)
        return f" {name} ".join(self._argument(node, *pair) for pair in zip(args, levels, strict=True)), level

    def _argument(self, node: Op, arg: Node, level: int = _COMPARISON) -> str:
        return self._aligned(arg, layout(node), level) if is_entrywise(node) else self.operand(arg, level)

    def _aligned(self, arg: Node, axes: Axes, level: int = _COMPARISON) -> str:
        """Ready to be broadcast over `axes`."""
        own = layout(arg)
        slices = [":" if axis in own else "None" for axis in axes[axes.index(own[0]) :]] if own else []
        return (
            f"{self.operand(arg, _ATOM)}[{', '.join(slices)}]"
            if "None" in slices
            else self.operand(arg, level)
        )

    def _made(self, node: Op) -> str:
        sizes = [self._size(axis.dim) for axis in layout(node)]
        if not sizes:
            return node.name
        return f"{node.name}({sizes[0]}{', dtype=float' * (node.name == 'np.arange')})"

    def _view(self, node: Op) -> tuple[str, int]:
        (arg,) = node.args
        if node.name == "T":
            if 1 in node.shape:
                return self._bare(arg)
            return self.operand(arg, _ATOM) + (".mT" if batch(node) else ".T"), _ATOM
        before, after = node.detail.split("->")
        if before == after:
            return self._bare(arg)
        if before == after[::-1]:
            return self.operand(arg, _ATOM) + ".T", _ATOM
        return f"np.einsum({node.detail!r}, {self.operand(arg, _SUM)})", _ATOM

    def _call(self, node: Op) -> str:
        name, parts = node.name, [self._argument(node, arg) for arg in node.args]
        if name in ("sum", "max") and node.detail == 1 and len(layout(node)) == 1:
            return f"row_{name}({parts[0]})"
        if name == "sum" and node.detail is None and layout(node.args[0]):  # in half the time of `np.sum`
            return f"{self.operand(node.args[0], _ATOM)}.sum()"
        if name in ("sum", "max", "prod"):
            return f"np.{name}({parts[0]}{'' if node.detail is None else f', axis={node.detail}'})"
        if name == "np.array":
            shape = tuple(axis.dim for axis in layout(node))
            return f"np.array([{', '.join(parts)}], dtype=float)" + f".reshape{shape}" * (len(shape) > 1)
        if name == "einsum":  # where each operand has an axis of its own, BLAS can do it
            left, right = map(set, node.detail.split("->")[0].split(","))
            blas = ", optimize=True" * bool(left - right and right - left)
            return f"np.einsum({node.detail!r}, {', '.join(parts)}{blas})"
        return f"{name}({', '.join([*parts, *map(repr, node.detail if name == 'absorbing' else ())])})"

    def _take(self, node: Op) -> str:
        (array, positions), axes = node.args, layout(node)
        own, place = layout(array), layout(array).index(node.detail)
        taken = (*own[:place], *layout(positions), *own[place + 1 :])
        code = f"take({self.operand(array, _SUM)}, {self.operand(positions, _SUM)}, {place})"
        if len(set(taken)) < len(taken):  # they share an index, as in Z[i, y[i]]
            spread = ordered((*axes, node.detail))
            parts = (self._aligned(x, spread) for x in node.args)
            return f"take_along({', '.join(parts)}, {spread.index(node.detail) - len(spread)})"
        return code if taken == axes else f"{code}.transpose{tuple(map(taken.index, axes))}"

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
