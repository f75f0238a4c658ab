"""The value of an expression at a point, in mpmath, straight from the definitions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any, Literal, Protocol

import mpmath
import numpy as np

from derive.core import nodes
from derive.core.nodes import Dim, Node, Sym
from derive.operations.elementwise import FUNCTIONS

# A central difference with a step of 10^(-DIGITS/4) is good to DIGITS/2 digits, and so is one of those.
DIGITS = 100
_LARGEST_ARGUMENT = 2000

Array = np.ndarray  # two-dimensional, of mpmath numbers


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
    def __init__(self, point: Values, digits: int = DIGITS, indices: Mapping[str, int] | None = None) -> None:
        self.point, self.mp, self.indices = point, _context(digits), indices or {}
        self.known: dict[Node, Array] = {}
        self._neighbours: dict[tuple[Sym, ...], list[Evaluator]] = {}
        self._moved: frozenset[Node] = frozenset()
        self._origin: Evaluator | None = None

    def __call__(self, root: Node) -> Array:
        """Operands are evaluated first and without recursion, as a tree can be deep."""
        stack = [root]
        while stack:
            node = stack[-1]
            if node in self.known:
                stack.pop()
            elif self._origin and not node.symbols & self._moved:
                self.known[node] = self._origin(node)
            elif missing := [a for a in _operands(node) if a not in self.known]:
                stack += missing
            else:
                self.known[node] = self._evaluate(node, [self.known[a] for a in _operands(node)])
        return self.known[root]

    def at(self, changes: Mapping[Sym, Array]) -> Evaluator:
        """An evaluator for the same point with some symbols changed."""
        other = Evaluator(self.point, self.mp.dps, self.indices)
        other.known.update(changes.items())
        other._moved, other._origin = frozenset(changes), self
        return other

    def span(self) -> int:
        """How many powers of ten the largest or smallest number met so far is from 1."""
        bits = [abs(self.mp.mag(x)) for array in self.known.values() for x in array.flat if x]
        return int(max(bits, default=0) * 0.302)

    def _map(self, function: Callable[..., Any], *arrays: Array) -> Array:
        return np.frompyfunc(function, len(arrays), 1)(*arrays)

    def _scalar(self, value: Any) -> Array:
        return np.full((1, 1), self.mp.mpf(value), dtype=object)

    def _sizes(self, node: Node) -> tuple[int, int]:
        return self.point.size(node.shape[0]), self.point.size(node.shape[1])

    def _evaluate(self, node: Node, args: list[Array]) -> Array:
        mp = self.mp
        match node:
            case nodes.Mul():
                return reduce(self._product, args)
            case nodes.Add():
                return reduce(np.add, args)
            case nodes.Transpose():
                return args[0].T
            case nodes.Neg():
                return -args[0]
            case nodes.Hadamard():
                return reduce(np.multiply, args)
            case Sym():
                return self._map(mp.mpf, self.point.array(node).astype(object))
            case nodes.Num(value):
                return self._scalar(mp.mpf(value.numerator) / value.denominator)
            case nodes.Div():
                if not all(args[1].flat):
                    raise Undefined(node.bottom, "pole")
                return args[0] / args[1]
            case nodes.Power():
                return self._map(lambda base, exponent: self._power(node, base, exponent), *args)
            case nodes.Apply(name):
                return self._map(lambda u: self._apply(node, name, u), args[0])
            case nodes.Reduce(name):
                return self._scalar(self._reduce(node, name, args[0]))
            case nodes.Pi():
                return self._scalar(mp.pi)
            case nodes.Size(dim):
                return self._scalar(self.point.size(dim))
            case nodes.Zero() | nodes.Ones():
                return np.full(self._sizes(node), mp.mpf(isinstance(node, nodes.Ones)), dtype=object)
            case nodes.Eye():
                return self._map(mp.mpf, np.eye(self._sizes(node)[0]).astype(object))
            case nodes.Inverse():
                inverse = self._eliminate(args[0])[1]
                if inverse is None:
                    raise Undefined(node, "pole")
                return inverse
            case nodes.MatrixPower(times):
                return reduce(self._product, args * times)
            case nodes.Diag():
                return self._map(mp.mpf, np.diag(args[0][:, 0]))
            case nodes.Diagonal():
                return np.diag(args[0]).reshape(-1, 1)
            case nodes.Named():
                return args[0]
            case nodes.D():
                return self._differential(node)
            case nodes.Grad():
                return self._gradient(node)
            case nodes.Entry():
                array = args[0].T if node.arg.shape[0] == 1 else args[0]
                return np.array(array[tuple(self.indices[i] for i in node.indices)]).reshape(-1, 1)
            case nodes.Indexed():
                runs = [{**self.indices, node.index: k} for k in range(self.point.size(node.dim))]
                parts = [Evaluator(self.point, mp.dps, indices)(node.arg) for indices in runs]
                return np.vstack(parts) if isinstance(node, nodes.Stack) else reduce(np.add, parts)
        raise TypeError(f"no value for {type(node).__name__}")

    def _product(self, left: Array, right: Array) -> Array:
        if left.size == 1 or right.size == 1:
            return left * right
        columns = right.T.tolist()
        return np.array([[self.mp.fdot(row, column) for column in columns] for row in left.tolist()])

    def _power(self, node: Node, base: Any, exponent: Any) -> Any:
        if not base and exponent < 0:
            raise Undefined(node, "pole")
        if abs(exponent) * (abs(self.mp.mag(base)) + 1 if base else 1) > 100 * _LARGEST_ARGUMENT:
            raise Undefined(node, "large")
        if base < 0 and exponent != int(exponent):
            raise Undefined(node, "outside")
        return base**exponent

    def _apply(self, node: Node, name: str, u: Any) -> Any:
        function = FUNCTIONS[name]
        if function.domain and u < 0:
            raise Undefined(node, "outside")
        if function.domain == "positive" and not u:
            raise Undefined(node, "pole")
        if not function.domain and not function.kink and abs(u) > _LARGEST_ARGUMENT:
            raise Undefined(node, "large")
        return function.exact(self.mp, u)

    def _reduce(self, node: Node, name: str, array: Array) -> Any:
        mp = self.mp
        match name:
            case "sum":
                return mp.fsum(array.flat)
            case "mean":
                return mp.fsum(array.flat) / array.size
            case "tr":
                return mp.fsum(array.diagonal())
            case "norm1":
                return mp.fsum(array.flat, absolute=True)
            case "norm2":
                return mp.sqrt(mp.fsum(array.flat, squared=True))
        determinant = self._eliminate(array)[0]
        return determinant if name == "det" else self._apply(node, "log", determinant)

    def _eliminate(self, matrix: Array) -> tuple[Any, Array | None]:
        """The determinant and the inverse, by Gauss-Jordan elimination with partial pivoting."""
        mp, size = self.mp, len(matrix)
        work = np.hstack([matrix, self._map(mp.mpf, np.eye(size).astype(object))])
        noise = max(abs(x) for x in matrix.flat) * mp.mpf(10) ** (-mp.dps // 2)
        determinant = mp.one
        for k in range(size):
            best = max(range(k, size), key=lambda row: abs(work[row, k]))
            pivot = work[best, k]
            if abs(pivot) <= noise:
                return mp.zero, None
            determinant *= pivot if best == k else -pivot
            work[[k, best]] = work[[best, k]]
            work[k, k:] /= pivot
            for row in range(size):
                if row != k:
                    work[row, k:] -= work[k, k:] * work[row, k]
        return determinant, work[:, size:]

    @property
    def _step(self) -> Any:
        return self.mp.mpf(10) ** (-self.mp.dps // 4)

    def _differential(self, node: nodes.D) -> Array:
        variables = node.variables
        if variables not in self._neighbours:
            self._neighbours[variables] = [
                self.at({v: self(v) + self(nodes.delta(v)) * step for v in variables})
                for step in (self._step, -self._step)
            ]
        ahead, behind = self._neighbours[variables]
        return (ahead(node.arg) - behind(node.arg)) / (2 * self._step)

    def _gradient(self, node: nodes.Grad) -> Array:
        (variable,) = node.variables
        here, slopes = self(variable), []
        for index in np.ndindex(here.shape):
            unit = np.zeros(here.shape)
            unit[index] = 1
            move = ((unit + unit.T) / 2 if variable.symmetric else unit).astype(object) * self._step
            ahead, behind = (self.at({variable: here + sign * move})(node.arg) for sign in (1, -1))
            slopes.append((ahead - behind) / (2 * self._step))
        return np.hstack(slopes).reshape(self._sizes(node))


def _operands(node: Node) -> tuple[Node, ...]:
    """Those that are evaluated at the same point as the node."""
    return () if isinstance(node, nodes.Derivative | nodes.Indexed) else node.args


class _Nowhere:
    def size(self, dim: Dim) -> int:
        return int(dim)

    def array(self, symbol: Sym) -> np.ndarray:
        raise KeyError(symbol.name)


def constant(node: Node) -> Any:
    """The value of a scalar that has no symbols and no sizes."""
    return Evaluator(_Nowhere())(node)[0, 0]
