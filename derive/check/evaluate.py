"""The value of an expression at a point, in mpmath, straight from the definitions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache, partial, reduce
from typing import Any, Literal, Protocol

import mpmath
import numpy as np

from derive.check.budget import spend
from derive.core import indices, nodes
from derive.core.indices import Bound, Entry, Index, Kronecker
from derive.core.nodes import Derivative, Dim, Node, Sym
from derive.operations.exact import numbers
from derive.operations.operation import NoValue, operands
from derive.operations.table import record

# A central difference with a step of 10^(-DIGITS/4) is good to DIGITS/2 digits, and so is one of those.
DIGITS = 100

Array = np.ndarray  # of mpmath numbers, with the axes of its node's shape
Positions = Mapping[Node, int]  # of the free indices


class Undefined(Exception):
    """An expression has no value: it is `outside` its domain, at a `pole`, or too `large` to compute."""

    def __init__(self, node: Node, reason: Literal["outside", "pole", "large"]) -> None:
        self.node, self.reason = node, reason


class Values(Protocol):
    def size(self, dim: Dim) -> int: ...

    def array(self, symbol: Sym) -> np.ndarray: ...


@lru_cache(maxsize=32)
def _context(digits: int) -> Any:
    context = mpmath.mp.clone()
    context.dps = digits
    return context


class Evaluator:
    def __init__(self, point: Values, digits: int = DIGITS) -> None:
        self.point, self.mp = point, _context(digits)
        self.known: dict[Node, Array] = {}
        self._members: dict[tuple[Node, tuple[int, ...]], Array] = {}  # the values that depend on indices
        self._neighbours: dict[Any, list[Evaluator]] = {}
        self._moved: frozenset[Node] = frozenset()
        self._origin: Evaluator | None = None

    def __call__(self, root: Node) -> Array:
        """Operands are evaluated first and without recursion, as a tree can be deep.

        Free indices become the first axes, in alphabetical order.
        """
        stack = [root := indices.closed(root) if root.indices else root]
        while stack:
            node = stack[-1]
            if node in self.known:
                stack.pop()
            elif self._origin and (isinstance(node, Sym) or not node.symbols & self._moved):
                self.known[node] = self._origin(node)
            elif missing := [a for a in _operands(node) if a not in self.known]:
                stack += missing
            else:
                self.known[node] = self._evaluate(node, {})
        return self.known[root]

    def member(self, node: Node, at: Positions) -> Array:
        """The value where the free indices are `at` these positions."""
        if not node.indices:
            return self.known[node] if node in self.known else self(node)
        if self._origin and not node.symbols & self._moved:
            return self._origin.member(node, at)
        key = (node, tuple(at[index] for index in node.indices))
        if key not in self._members:
            self._members[key] = self._evaluate(node, at)
        return self._members[key]

    def at(self, changes: Mapping[Any, Array]) -> Evaluator:
        """An evaluator for the same point with some symbols, or names that were defined, changed."""
        other = Evaluator(self.point, self.mp.dps)
        other.known.update(changes.items())
        other._moved, other._origin = frozenset().union(*(node.symbols for node in changes)), self
        return other

    def span(self) -> int:
        """How many powers of ten the largest or smallest number met so far is from 1."""
        arrays = (*self.known.values(), *self._members.values())
        bits = [abs(self.mp.mag(x)) for array in arrays for x in array.flat if x]
        return int(max(bits, default=0) * 0.302)

    def _scalar(self, value: Any) -> Array:
        return np.full((1, 1), self.mp.mpf(value), dtype=object)

    def _sizes(self, node: Node) -> tuple[int, ...]:
        return tuple(map(self.point.size, node.shape))

    def _evaluate(self, node: Node, at: Positions) -> Array:
        mp = self.mp
        spend(1)
        if _is_choice(node):
            return self._choose(node, at)
        if (known := record(node)) and known.exact:
            return self._operate(node, [self.member(arg, at) for arg in node.args])
        match node:
            case Sym():
                return numbers(mp, self.point.array(node))
            case nodes.Num(value):
                return self._scalar(mp.mpf(value.numerator) / value.denominator)
            case nodes.Pi():
                return self._scalar(mp.pi)
            case nodes.Size(dim):
                return self._scalar(self.point.size(dim))
            case nodes.Zero() | nodes.Ones():
                return np.full(self._sizes(node), mp.mpf(isinstance(node, nodes.Ones)), dtype=object)
            case nodes.Eye():
                return numbers(mp, np.eye(self._sizes(node)[0]))
            case nodes.Named():
                return self.member(node.arg, at)
            case Derivative():
                return self._derivative(node, at, lambda near: near.member(node.arg, at))
            case Index():
                return self._scalar(at[node] + node.first)
            case Entry():
                return np.array(self._picked(self.member(node.arg, at), node, at)).reshape(self._sizes(node))
            case Kronecker():
                return self._scalar(len({self._position(subscript, at) for subscript in node.args}) == 1)
            case Bound():
                return self._bound(node, at)
        raise TypeError(f"no value for {type(node).__name__}")

    def _operate(self, node: Node, args: list[Array]) -> Array:
        known = record(node)
        assert known and known.exact
        data = operands(node)[: -len(args)]
        exact = partial(
            known.exact, self.mp, *(map(self.point.size, data) if type(node) is nodes.Rows else data)
        )
        try:
            value = (
                np.frompyfunc(exact, len(args), 1)(*args)
                if isinstance(node, nodes.Entrywise)
                else exact(*args)
            )
        except NoValue as fault:
            raise Undefined(node.bottom if isinstance(node, nodes.Div) else node, fault.reason) from None
        return value if isinstance(value, np.ndarray) else self._scalar(value)

    def _choose(self, node: Node, at: Positions) -> Array:
        """A branch needs a value only at the entries where it is taken."""
        try:
            return self._operate(node, [self.member(arg, at) for arg in node.args])
        except Undefined:
            places = np.ndindex(self._sizes(node))
            return np.hstack([self._entry(node, place, at) for place in places]).reshape(self._sizes(node))

    def _entry(self, node: Node, place: tuple[int, ...], at: Positions) -> Array:
        """One entry, for which the others of an entrywise operation need no value."""
        if _is_choice(node):
            condition, chosen, otherwise = node.args
            return self._entry(chosen if self._entry(condition, place, at).item() else otherwise, place, at)
        scaling = isinstance(node, nodes.Mul) and sum(not arg.scalar for arg in node.args) == 1
        if scaling or (isinstance(node, nodes.Entrywise) and not node.scalar):
            return self._operate(node, [self._entry(arg, place, at) for arg in node.args])
        if isinstance(node, nodes.Named | nodes.Transpose):
            return self._entry(node.arg, place if isinstance(node, nodes.Named) else place[::-1], at)
        if isinstance(node, nodes.D):
            return self._derivative(node, at, lambda near: near._entry(node.arg, place, at))
        return self._scalar(self.member(node, at)[(0, 0) if node.scalar else place])

    def _position(self, subscript: Node, at: Positions) -> int:
        if isinstance(subscript, Index):
            return at[subscript]
        if isinstance(subscript, nodes.Add | nodes.Neg):
            total = sum(self._position(term, at) for term in subscript.args)
            return -total if isinstance(subscript, nodes.Neg) else total
        return int(self.member(subscript, at).item())

    def _picked(self, array: Array, node: Entry, at: Positions) -> Any:
        array = array.reshape([self.point.size(dim) for dim in indices.axes(node.arg.shape)])
        positions = tuple(self._position(subscript, at) for subscript in node.subscripts)
        if not all(0 <= k < size for k, size in zip(positions, array.shape, strict=False)):
            raise Undefined(node, "outside")
        return np.asarray(array[positions])

    def _bound(self, node: Bound, at: Positions) -> Array:
        runs = ({**at, node.index: k} for k in range(self.point.size(node.index.dim)))
        taken = (run for run in runs if all(self.member(holds, run).item() for holds in node.conditions))
        parts = [self.member(node.arg, run) for run in taken]
        if isinstance(node, indices.Stack):
            return np.array(parts).reshape(self._sizes(node))
        join = np.add if isinstance(node, indices.SumOver) else np.multiply
        return reduce(join, parts) if parts else numbers(self.mp, np.full(self._sizes(node), join.identity))

    def _derivative(self, node: Derivative, at: Positions, value: Callable[[Evaluator], Array]) -> Array:
        """By central differences."""
        step = self.mp.mpf(10) ** (-self.mp.dps // 4)

        def along(key: Any, moves: Callable[[], Mapping[Any, Array]]) -> Array:
            if key not in self._neighbours:
                self._neighbours[key] = [
                    self.at({v: self(v) + move * h for v, move in moves().items()}) for h in (step, -step)
                ]
            ahead, behind = self._neighbours[key]
            return (value(ahead) - value(behind)) / (2 * step)

        if not isinstance(node, nodes.Grad):
            return along(node.variables, lambda: {v: self(nodes.delta(v)) for v in node.variables})
        whole = node.by.arg if isinstance(node.by, Entry) else node.by
        cells = np.arange(self(whole).size).reshape(self._sizes(whole))

        def unit(cell: Any) -> dict[Node, Array]:
            move = (cells == cell).astype(float)
            symmetric = isinstance(whole, Sym) and whole.symmetric
            return {whole: ((move + move.swapaxes(-1, -2)) / 2 if symmetric else move).astype(object)}

        own = self._picked(cells, node.by, at) if isinstance(node.by, Entry) else cells
        return np.hstack([along((whole, k), partial(unit, k)) for k in own.flat]).reshape(self._sizes(node))


def _is_choice(node: Node) -> bool:
    return isinstance(node, nodes.Combine) and node.name == "where"


def _operands(node: Node) -> tuple[Node, ...]:
    """Those that are always evaluated, and at the same point as the node."""
    return () if isinstance(node, Derivative | Bound) or _is_choice(node) else node.args


class _Nowhere:
    def size(self, dim: Dim) -> int:
        return int(dim)

    def array(self, symbol: Sym) -> np.ndarray:
        raise KeyError(symbol.name)


def constant(node: Node) -> Any:
    """The value of a scalar that has no symbols and no sizes."""
    return Evaluator(_Nowhere())(node)[0, 0]
