"""Expressions in float64, at a batch of nearby points at once.

This only steers the search for a point. The exact evaluator confirms the point, and gives every verdict.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial, reduce
from typing import Any

import mpmath
import numpy as np

from derive.check.evaluate import Evaluator, Positions, Undefined
from derive.check.point import Point
from derive.core import indices, nodes
from derive.core.nodes import Node, Sym
from derive.operations.exact import numbers
from derive.operations.operation import NoValue, operands
from derive.operations.table import record

_DIGITS = 32  # a central difference keeps half of them, which is what a float holds
_BOTH: dict[str, Any] = {"axis": (-2, -1), "keepdims": True}


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return left * right if (1, 1) in (left.shape[1:], right.shape[1:]) else left @ right


# The commonest operations, over a leading batch axis. The rest use their records, point by point.
_BATCHED: dict[Any, Callable[..., Any]] = {
    nodes.Add: lambda *terms: reduce(np.add, terms),
    nodes.Mul: lambda *factors: reduce(_product, factors),
    nodes.Hadamard: lambda *factors: reduce(np.multiply, factors),
    nodes.Neg: np.negative,
    nodes.Div: np.divide,
    nodes.Power: np.power,
    nodes.Transpose: lambda a: a.swapaxes(-1, -2),
    nodes.Inverse: np.linalg.inv,
    nodes.Diag: lambda column: column * np.eye(column.shape[1]),
    "sum": partial(np.sum, **_BOTH),
    "mean": partial(np.mean, **_BOTH),
    "norm2": partial(np.linalg.norm, **_BOTH),
    "tr": lambda a: np.einsum("bii->b", a)[:, None, None],
    "det": lambda a: np.linalg.det(a)[:, None, None],
}


class Floats:
    """`point`, with the symbols in `moved` at a batch of other values. Whatever has no value is NaN."""

    def __init__(self, point: Point, moved: Mapping[Sym, np.ndarray], varying: set[Node]) -> None:
        """`varying` holds the moved symbols, and those that are defined by them."""
        self.point, self.moved, self.varying = point, moved, varying
        self.count = len(next(iter(moved.values())))
        self._known: dict[tuple[Any, ...], np.ndarray] = {(s,): values for s, values in moved.items()}

    def __call__(self, root: Node) -> np.ndarray:
        """One row of all its entries for each point."""
        shape = (self.count, *map(self.point.size, root.shape))
        try:
            with np.errstate(all="ignore"):
                return np.broadcast_to(self._value(root, {}), shape).reshape(self.count, -1)
        except (Undefined, NoValue, ArithmeticError, np.linalg.LinAlgError):
            return np.full(shape, np.nan).reshape(self.count, -1)

    def _value(self, node: Node, at: Positions) -> np.ndarray:
        key = (node, *(at[index] for index in node.indices))
        if key not in self._known:
            self._known[key] = self._evaluate(node, at)
        return self._known[key]

    def _evaluate(self, node: Node, at: Positions) -> np.ndarray:
        exact, sizes = self.point.evaluate, tuple(map(self.point.size, node.shape))
        if self.varying.isdisjoint(node.symbols):
            return exact.member(node, at).astype(float)[None]
        if isinstance(node, Sym):
            return self._value(nodes.spread(self.point.defined[node], node.shape), at)
        if isinstance(node, nodes.Named):
            return self._value(node.arg, at)
        if isinstance(node, indices.Entry) and all(isinstance(s, indices.Index) for s in node.subscripts):
            array = self._value(node.arg, at).reshape(-1, *map(self.point.size, indices.axes(node.arg.shape)))
            place: Any = (slice(None), *(at[subscript] for subscript in node.subscripts))
            return array[place].reshape(-1, *sizes)
        if isinstance(node, indices.SumOver | indices.Stack) and not node.conditions:
            runs = [
                self._value(node.arg, {**at, node.index: k}) for k in range(self.point.size(node.index.dim))
            ]
            parts = np.stack(runs, axis=1)
            return parts.sum(axis=1) if isinstance(node, indices.SumOver) else parts.reshape(-1, *sizes)
        known = record(node)
        if known is None or isinstance(node, indices.Bound | nodes.Rows | nodes.Combine):
            return np.array([each.member(node, at) for each in self._exact], dtype=float)
        args = [self._value(arg, at) for arg in node.args]
        if batched := _BATCHED.get(node.name if isinstance(node, nodes.Call) else type(node)):
            return batched(*args)
        assert known.exact is not None
        function = partial(known.exact, mpmath.fp, *operands(node)[: -len(args)])
        if isinstance(node, nodes.Entrywise):
            return np.frompyfunc(function, len(args), 1)(*args).astype(float)
        batches = (np.broadcast_to(arg, (self.count, *arg.shape[1:])) for arg in args)
        return np.array(list(map(function, *batches)), dtype=float).reshape(-1, *sizes)

    @cached_property
    def _exact(self) -> list[Evaluator]:
        base = self.point.to_digits(_DIGITS).evaluate
        values = {symbol: self._value(symbol, {}) for symbol in self.varying}
        return [base.at({s: numbers(base.mp, v[k]) for s, v in values.items()}) for k in range(self.count)]
