"""Expressions in float64, at a batch of nearby points and at all values of their indices at once.

This only steers a search, for a point or for a reading. The exact evaluator confirms what it finds.

A value's last two axes are its rows and columns, with a family's members one above another. Before them is
the batch, and before that an axis for each index and each derivative, of length 1 where it is constant.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import mpmath
import numpy as np

from derive.check.budget import spend
from derive.check.evaluate import Undefined
from derive.check.point import Point
from derive.core import indices, nodes
from derive.core.indices import Bound, Entry, Index
from derive.core.nodes import Derivative, Node, Sym
from derive.operations.operation import NoValue, operands
from derive.operations.table import record

_BOTH: dict[str, Any] = {"axis": (-2, -1), "keepdims": True}
_STENCIL = np.array(
    [[1, -1, 2, -2], [8 / 12, -8 / 12, -1 / 12, 1 / 12]]
)  # steps and weights, of fourth order
_STEP, _SMALLEST = 3e-4, 0.03  # as a share of a variable's mean size, which counts as no less than this
_PER_OPERATION = 500  # entries that take about as long as one operation of the exact evaluator
_MOST_AXES = 24
_SINGULAR = 1e10  # a condition number


def _inverse(matrices: np.ndarray) -> np.ndarray:
    identity = np.eye(matrices.shape[-1])
    regular = (np.abs(np.linalg.det(matrices)) > 0)[..., None, None]
    inverses = np.linalg.inv(np.where(regular, matrices, identity))
    condition = np.abs(inverses).max(**_BOTH) * np.abs(matrices).max(**_BOTH)
    return np.where(regular & (condition < _SINGULAR), inverses, np.nan)


# The commonest operations. The rest use their records, value by value.
_BATCHED: dict[Any, Callable[..., Any]] = {
    nodes.Add: lambda *terms: reduce(np.add, terms),
    nodes.Mul: lambda *factors: reduce(
        lambda a, b: a * b if (1, 1) in (a.shape[-2:], b.shape[-2:]) else a @ b, factors
    ),
    nodes.Hadamard: lambda *factors: reduce(np.multiply, factors),
    nodes.Neg: np.negative,
    nodes.Div: np.divide,
    nodes.Power: np.power,
    nodes.Transpose: lambda a: a.swapaxes(-1, -2),
    nodes.Inverse: _inverse,
    nodes.Diag: lambda column: column * np.eye(column.shape[-2]),
    "sum": partial(np.sum, **_BOTH),
    "mean": partial(np.mean, **_BOTH),
    "norm2": partial(np.linalg.norm, **_BOTH),
    "tr": lambda a: np.einsum("...ii->...", a)[..., None, None],
    "det": lambda a: np.linalg.det(a)[..., None, None],
    "logdet": lambda a: np.log(np.linalg.det(a))[..., None, None],
    "sigmoid": lambda u: 1 / (1 + np.exp(-u)),
    "where": np.where,
    "max": np.maximum,
    "min": np.minimum,
    "relu": lambda u: np.maximum(u, 0),
    "step": lambda u: np.heaviside(u, 0),
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "abs", "sin", "cos", "tanh", "sign")},
}


class Floats:
    """`point`, with the symbols in `moved` at a batch of other values. Whatever has no value is NaN."""

    def __init__(self, point: Point, moved: Mapping[Any, np.ndarray] | None = None) -> None:
        self.point, moved = point, moved or {}
        self.count = len(next(iter(moved.values()))) if moved else 1
        self._known: dict[Node, np.ndarray] = {s: v.reshape(-1, *self._sizes(s)) for s, v in moved.items()}
        self._axes: dict[Any, int] = {}
        self._origin: Floats | None = None
        self._moved: frozenset[Node] = frozenset()
        self._width, self._order = self.count, 0

    def __call__(self, root: Node) -> np.ndarray:
        """One row of all its entries for each point. Free indices become its first axes."""
        sizes = self._sizes(root := indices.closed(root))
        try:
            with np.errstate(all="ignore"):
                value = self._value(root)
        except (Undefined, np.linalg.LinAlgError):
            value = np.array(np.nan)
        value = value.reshape(value.shape[-3:])
        whole = (
            value
            if value.size == self.count * sizes[0] * sizes[1]
            else np.broadcast_to(value, (self.count, *sizes))
        )
        return whole.reshape(self.count, -1)

    def _sizes(self, node: Node) -> tuple[int, int]:
        if (sizes := self.point.flat_sizes.get(shape := node.shape)) is None:
            sizes = self.point.flat_sizes[shape] = (
                math.prod(map(self.point.size, shape[:-1])),
                self.point.size(shape[-1]),
            )
        return sizes

    def _axis(self, owner: Any) -> int:
        return self._axes.setdefault(owner, -4 - len(self._axes))

    def _along(self, values: np.ndarray, owner: Any) -> np.ndarray:
        """Matrices, laid along the axis of an index or of a derivative."""
        return values.reshape(len(values), *[1] * (-3 - self._axis(owner)), *values.shape[1:])

    def _value(self, node: Node) -> np.ndarray:
        if node not in self._known:
            if self._origin and (isinstance(node, Sym) or self._moved.isdisjoint(node.symbols)):
                return self._origin._value(node)
            runs = math.prod(self.point.size(index.dims[0]) for index in node.indices)
            spend(1 + runs * self._width * math.prod(self._sizes(node)) // _PER_OPERATION)
            if len(self._axes) > _MOST_AXES:
                raise Undefined(node, "large")
            self._known[node] = self._evaluate(node)
        return self._known[node]

    def _evaluate(self, node: Node) -> np.ndarray:
        point = self.point
        match node:
            case Sym() if node in point.defined:
                return self._value(nodes.spread(point.defined[node], node.shape))
            case Sym():
                return point.floats(node).reshape(self._sizes(node))
            case nodes.Num(value):
                return np.full((1, 1), float(value))
            case nodes.Named():
                return self._value(node.arg)
            case Index():
                return self._position(node) + float(node.first)
            case Entry():
                return self._picked(self._value(node.arg), node, self._sizes(node))
            case indices.Kronecker():
                return operator.eq(*map(self._position, node.args)).astype(float)
            case nodes.Relation(sign, left, right):
                return nodes.RELATIONS[sign](self._value(left), self._value(right)).astype(float)
            case Bound():
                return self._bound(node)
            case Derivative():
                return self._derivative(node)
            case nodes.Rows():
                return self._value(node.arg) * np.ones(self._sizes(node))
        if not node.args:
            return point.evaluate(node).astype(float)
        args = [self._value(arg) for arg in node.args]
        if batched := _BATCHED.get(node.name if isinstance(node, nodes.Call) else type(node)):
            return batched(*args)
        return self._by_record(node, args)

    def _by_record(self, node: Node, args: list[np.ndarray]) -> np.ndarray:
        known = record(node)
        assert known and known.exact
        exact, entrywise = (
            partial(known.exact, mpmath.fp, *operands(node)[: -len(args)]),
            isinstance(node, nodes.Entrywise),
        )
        sizes = () if entrywise else self._sizes(node)

        def value(*own: Any) -> Any:
            spend(1)
            try:
                return np.array(exact(*own), dtype=float).reshape(sizes)
            except (NoValue, ArithmeticError, ValueError, TypeError):
                return np.full(sizes, np.nan)

        each = ",".join(f"(a{k},b{k})" for k in range(len(args)))
        return np.vectorize(value, [float], signature=None if entrywise else f"{each}->(r,c)")(*args)

    def _position(self, subscript: Node) -> np.ndarray:
        if isinstance(subscript, Index):
            return self._along(np.arange(self.point.size(subscript.dim)).reshape(-1, 1, 1), subscript)
        if isinstance(subscript, nodes.Add | nodes.Neg):
            total = reduce(np.add, map(self._position, subscript.args))
            return -total if isinstance(subscript, nodes.Neg) else total
        return self._value(subscript).astype(int)

    def _picked(self, array: np.ndarray, node: Entry, sizes: tuple[int, int]) -> np.ndarray:
        lengths = [self.point.size(dim) for dim in indices.axes(node.arg.shape)][: len(node.subscripts)]
        if array.ndim <= 3 and all(
            isinstance(each, Index) for each in node.subscripts
        ):  # the usual case, quickly
            table = array.reshape(-1, *lengths, *sizes)
            batch = np.arange(len(table))
            return table[(batch, *(self._position(each)[..., 0, 0] for each in node.subscripts))]
        row, inside = np.zeros((1, 1), int), np.ones((1, 1), bool)
        for position, length in zip(map(self._position, node.subscripts), lengths, strict=True):
            row, inside = row * length + position % length, inside & (position >= 0) & (position < length)
        rows, row = _aligned(array.reshape(*array.shape[:-2], math.prod(lengths), -1), row)
        picked = np.where(inside, np.take_along_axis(rows, row, -2), np.nan)
        return picked.reshape(*picked.shape[:-2], *sizes)

    def _bound(self, node: Bound) -> np.ndarray:
        join: Any = np.multiply if isinstance(node, indices.ProductOver) else np.add
        members, axis = self._value(node.arg), self._axis(node.index)
        if node.conditions or members.ndim < -axis or members.shape[axis] == 1:
            taken = reduce(np.multiply, map(self._value, node.conditions), self._position(node.index) >= 0)
            members = np.where(taken, members, join.identity)
        if isinstance(node, indices.Stack):
            return _gathered(members, axis, self._sizes(node))
        return join.reduce(members, axis, keepdims=True)

    def _derivative(self, node: Derivative) -> np.ndarray:
        """By central differences, in all directions at once."""
        if isinstance(node, nodes.Grad):
            whole = node.by.arg if isinstance(node.by, Entry) else node.by
            units = np.eye(math.prod(sizes := self._sizes(whole))).reshape(
                -1, *map(self.point.size, whole.shape)
            )
            units = (
                (units + units.swapaxes(-1, -2)) / 2 if isinstance(whole, Sym) and whole.symmetric else units
            )
            moves = {whole: self._along(units.reshape(-1, *sizes), cell := ("cell", self._order))}
        else:
            moves = {variable: self._value(nodes.delta(variable)) for variable in node.variables}
        if not moves:
            return np.zeros(self._sizes(node))
        step = _STEP * max(min(np.nan_to_num(np.abs(self._value(v)).mean()) for v in moves), _SMALLEST)
        steps, weights = (
            self._along(row.reshape(-1, 1, 1), own := ("step", self._order)) for row in _STENCIL
        )
        near = Floats(self.point)
        near._known = {
            variable: self._value(variable) + step * steps * move for variable, move in moves.items()
        }
        near._origin, near._axes, near._order = self, self._axes, self._order + 1
        near._moved = frozenset().union(*(variable.symbols for variable in moves))
        near._width = self._width * max(math.prod(value.shape[:-3]) for value in near._known.values())
        values = near._value(node.arg)
        change = np.zeros_like(values) if values is self._known.get(node.arg) else values
        slopes = (change * weights).sum(self._axis(own), keepdims=True) / step
        if not isinstance(node, nodes.Grad):
            return slopes
        slopes = slopes + np.zeros_like(moves[whole][..., :1, :1])
        table = _gathered(slopes, self._axis(cell), (len(units), math.prod(self._sizes(node.arg))))
        if isinstance(node.by, Entry):
            table = self._picked(table, node.by, (-1, table.shape[-1]))
        return table.swapaxes(-1, -2).reshape(*table.shape[:-2], *self._sizes(node))


def _aligned(*arrays: np.ndarray) -> list[np.ndarray]:
    most = max(array.ndim for array in arrays)
    return [array.reshape((1,) * (most - array.ndim) + array.shape) for array in arrays]


def _gathered(members: np.ndarray, axis: int, sizes: tuple[int, int]) -> np.ndarray:
    """With the members along an axis put one above another."""
    moved = np.moveaxis(members[..., None, :, :], axis - 1, -3)
    return np.expand_dims(moved.reshape(*moved.shape[:-4], *sizes), axis)
