"""The order in which to multiply a chain of matrices, so that no large square array is formed."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from derive.core.nodes import ONE, Diag, Dim, Eye, Inverse, MatrixPower, Mul, Neg, Node, Sym, Transpose

Chain = tuple[Node, ...]
MINUS = Neg(ONE)

# Guesses at sizes: of the rows of data, of features, and of classes or components.
_TALL, _MIDDLE, _NARROW = 100_000.0, 300.0, 10.0


def flatten(node: Node) -> tuple[list[Node], Chain]:
    """A product's scalars, with MINUS for each minus sign, and its matrices with transposes pushed in."""
    match node:
        case _ if node.scalar:
            return [node], ()
        case Mul():
            return factors(node.args)
        case Neg(inside):
            scalars, chain = flatten(inside)
            return [MINUS, *scalars], chain
        case MatrixPower(times, base):
            return factors((base,) * times)
        case Transpose(inside) if isinstance(inside, Mul | MatrixPower | Inverse | Diag | Eye | Neg):
            scalars, chain = flatten(inside)
            return scalars, flipped(chain)
    return [], (node,)


def factors(operands: Iterable[Node]) -> tuple[list[Node], Chain]:
    parts = [flatten(operand) for operand in operands]
    return [scalar for scalars, _ in parts for scalar in scalars], tuple(
        atom for _, chain in parts for atom in chain
    )


def flipped(chain: Chain) -> Chain:
    def turned(atom: Node) -> Node:
        return (
            Inverse(atom.arg.T)
            if isinstance(atom, Inverse)
            else atom
            if isinstance(atom, Diag | Eye)
            else atom.T
        )

    return tuple(map(turned, reversed(chain)))


class Planner:
    """Chooses where to split chains. A product that it has planned before counts as free."""

    def __init__(self, arrays: Iterable[Sym], variables: Iterable[Sym]) -> None:
        self.variables = frozenset(variables)
        oblong = {array.shape for array in arrays if 1 not in array.shape and len(set(array.shape)) > 1}
        self.rows = {shape[0] for shape in oblong}
        self.columns = {dim for shape in oblong for dim in shape[1:]}
        # The members of a family of parameters are few, though they come first as the rows of data do.
        data = {shape[0] for shape in oblong - {variable.shape for variable in self.variables}}
        self.columns |= self.rows - data if data else set()
        self.splits: dict[Chain, int] = {}

    def size(self, dim: Dim) -> float:
        if isinstance(dim, int):
            return dim
        return (
            _MIDDLE if (dim in self.rows) == (dim in self.columns) else _TALL if dim in self.rows else _NARROW
        )

    def split(self, chain: Chain, diagonal: bool = False) -> tuple[float, int]:
        """The cost of the chain, or only of its `diagonal`, and the length of its best split's left part."""

        @cache
        def best(part: Chain, diagonal: bool = False) -> tuple[float, int]:
            if len(part) == 1:
                return 0.0, 0
            if not diagonal and (part in self.splits or flipped(part) in self.splits):
                return 0.0, self.splits.get(part) or len(part) - self.splits[flipped(part)]
            return min(
                (best(part[:k])[0] + best(part[k:])[0] + self._step(part, k, diagonal), k)
                for k in range(1, len(part))
            )

        return best(chain, diagonal)

    def commit(self, chain: Chain) -> int:
        return self.splits.setdefault(chain, self.split(chain)[1])

    def _step(self, chain: Chain, k: int, diagonal: bool) -> float:
        rows, inner, columns = map(self.size, (chain[0].shape[0], chain[k].shape[0], chain[-1].shape[1]))
        lone = [type(part[0]) for part in (chain[:k], chain[k:]) if len(part) == 1]
        if Diag in lone or Eye in lone:
            work = rows * columns
        elif Inverse in lone:
            work = (rows * columns + inner * inner * lone.count(Inverse) ** 2) * inner
        else:
            work = rows * inner * (1 if diagonal else columns)
        # Of two equal orders, take that through the variable: the other formulas are likely to share it.
        return work * (1.0 if any(atom.symbols & self.variables for atom in chain) else 1.5)
