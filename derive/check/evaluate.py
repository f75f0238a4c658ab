"""The value of an expression at a point, in mpmath, straight from the definitions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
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
def context(digits: int) -> Any:
    mp = mpmath.mp.clone()
    mp.dps = digits
    return mp


class Evaluator:
    def __init__(self, point: Values, digits: int = DIGITS) -> None:
        self.point, self.mp = point, context(digits)
        self.known: dict[Node, Array] = {}
        self._members: dict[tuple[Any, ...], Array] = {}  # the values that depend on indices
        self._neighbours: dict[Any, list[Evaluator]] = {}
        self._moved: frozenset[Node] = frozenset()
        self._origin: Evaluator | None = None

    def __call__(self, root: Node) -> Array:
        """Operands are evaluated first and without recursion, as a tree can be deep.

        Free indices become the first axes, in alphabetical order.
        """
        known, origin = self.known, self._origin
        stack = [root := indices.closed(root) if root.indices else root]
        while stack:
            node = stack[-1]
            if node in known:
                stack.pop()
            elif origin and (isinstance(node, Sym) or self._moved.isdisjoint(node.symbols)):
                known[node] = origin.member(node, {})
            else:
                method, needed = _plan(node)
                if missing := [each for each in needed if each not in known]:
                    stack += missing
                else:
                    spend(1)
                    known[stack.pop()] = method(self, node, {})
        return known[root]

    def member(self, node: Node, at: Positions) -> Array:
        """The value where the free indices are `at` these positions."""
        if not node.indices:
            return self.known[node] if node in self.known else self(node)
        if self._origin and self._moved.isdisjoint(node.symbols):
            return self._origin.member(node, at)
        key = (node, *map(at.__getitem__, node.indices))
        if (value := self._members.get(key)) is None:
            spend(1)
            value = self._members[key] = _plan(node)[0](self, node, at)
        return value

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
        return _boxed(value if type(value) is self.mp.mpf else self.mp.mpf(value))

    def _sizes(self, node: Node) -> tuple[int, ...]:
        return (1, 1) if node.scalar else tuple(map(self.point.size, node.shape))

    def _leaf(self, node: Node, at: Positions) -> Array:
        mp = self.mp
        match node:
            case Sym():
                return numbers(mp, self.point.array(node))
            case nodes.Num(value):
                return self._scalar(mp.mpf(value.numerator) / value.denominator)
            case Index():
                return self._scalar(at[node] + node.first)
            case nodes.Pi():
                return self._scalar(mp.pi)
            case nodes.Size(dim):
                return self._scalar(self.point.size(dim))
            case nodes.Zero() | nodes.Ones():
                return np.full(self._sizes(node), mp.mpf(isinstance(node, nodes.Ones)), dtype=object)
            case nodes.Eye():
                return numbers(mp, np.eye(self._sizes(node)[0]))
        raise TypeError(f"no value for {type(node).__name__}")

    def _by_record(self, node: Node, at: Positions) -> Array:
        return self._operate(node, [self.member(arg, at) for arg in node.args])

    def _operate(self, node: Node, args: list[Array]) -> Array:
        exact, data, entrywise = _formula(node)
        if type(node) is nodes.Rows:
            data = tuple(map(self.point.size, data))
        try:
            if entrywise and node.scalar:
                return _boxed(exact(self.mp, *data, *[arg.item() for arg in args]))
            if entrywise:
                return np.frompyfunc(partial(exact, self.mp, *data), len(args), 1)(*args)
            value = exact(self.mp, *data, *args)
        except NoValue as fault:
            raise Undefined(node.bottom if isinstance(node, nodes.Div) else node, fault.reason) from None
        return value if isinstance(value, np.ndarray) else self._scalar(value)

    def _named(self, node: nodes.Named, at: Positions) -> Array:
        return self.member(node.arg, at)

    def _kronecker(self, node: Kronecker, at: Positions) -> Array:
        same = len({self._position(subscript, at) for subscript in node.args}) == 1
        return _boxed(self.mp.one if same else self.mp.zero)

    def _subscripted(self, node: Entry, at: Positions) -> Array:
        return self._picked(self.member(node.args[0], at), node, at)

    def _differenced(self, node: Derivative, at: Positions) -> Array:
        return self._derivative(node, at, lambda near: near.member(node.arg, at))

    def _choose(self, node: Node, at: Positions) -> Array:
        """A branch needs a value only at the entries where it is taken."""
        try:
            return self._by_record(node, at)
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

    def _picked(self, array: Array, node: Entry, at: Positions) -> Array:
        positions = [self._position(subscript, at) for subscript in node.args[1:]]
        lengths = [size for size, dim in zip(array.shape, node.args[0].shape, strict=True) if dim != 1]
        row, rows = 0, 1
        for position, length in zip(positions, lengths, strict=False):
            if not 0 <= position < length:
                raise Undefined(node, "outside")
            row, rows = row * length + position, rows * length
        return array.reshape(rows, *self._sizes(node))[row]

    def _bound(self, node: Bound, at: Positions) -> Array:
        index, body, *conditions = node.args
        runs: Iterable[Positions] = [{**at, index: k} for k in range(self.point.size(node.index.dim))]
        if conditions:
            runs = (run for run in runs if all(self.member(holds, run).item() for holds in conditions))
        parts = [self.member(body, run) for run in runs]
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


def _boxed(number: Any) -> Array:
    array = np.empty((1, 1), object)
    array[0, 0] = number
    return array


_METHODS: dict[type[Node], Callable[..., Array]] = {
    nodes.Named: Evaluator._named,
    Derivative: Evaluator._differenced,
    Entry: Evaluator._subscripted,
    Kronecker: Evaluator._kronecker,
    Bound: Evaluator._bound,
}


@lru_cache(maxsize=1 << 14)
def _plan(node: Node) -> tuple[Callable[..., Array], tuple[Node, ...]]:
    """The method that evaluates it, and the operands that it always needs, at its own point."""
    if _is_choice(node):
        return Evaluator._choose, ()
    if (known := record(node)) and known.exact:
        return Evaluator._by_record, node.args
    method = next((each for kind, each in _METHODS.items() if isinstance(node, kind)), Evaluator._leaf)
    return method, () if isinstance(node, Derivative | Bound) else node.args


@lru_cache(maxsize=1 << 14)
def _formula(node: Node) -> tuple[Callable[..., Any], tuple[Any, ...], bool]:
    """The `exact` of its record, the plain data that this takes, and whether it takes single numbers."""
    known = record(node)
    assert known and known.exact
    return known.exact, operands(node)[: -len(node.args)], isinstance(node, nodes.Entrywise)


class _Nowhere:
    def size(self, dim: Dim) -> int:
        return int(dim)

    def array(self, symbol: Sym) -> np.ndarray:
        raise KeyError(symbol.name)


def constant(node: Node) -> Any:
    """The value of a scalar that has no symbols and no sizes."""
    return Evaluator(_Nowhere())(node)[0, 0]
