"""Products of matrices as array operations, with identities, diagonals and inverses never formed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import reduce

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.codegen import operations as ops
from derive.codegen import scaled
from derive.codegen.chains import MINUS, Chain, Planner, flatten, flipped
from derive.codegen.growth import grows
from derive.codegen.scaled import Scaled
from derive.core import nodes
from derive.core.nodes import (
    ONE,
    TWO,
    Add,
    Diag,
    Div,
    Eye,
    Inverse,
    Mul,
    Named,
    Neg,
    Node,
    Ones,
    Reduce,
    Transpose,
)

_LARGEST = 400  # nodes in a factor, above which it is not multiplied out to see whether it is centred


def _is_implicit(term: Node) -> bool:
    """Is it a square matrix that need not be formed in order to multiply by it?"""
    if isinstance(term, Neg) or (isinstance(term, Div) and term.bottom.scalar):
        return _is_implicit(term.args[0])
    _, chain = flatten(term)
    return len(chain) != 1 or isinstance(chain[0], Diag | Eye | Inverse)


def _is_centred(array: Node) -> bool:
    """Does each of its columns add up to 0, whatever the data?"""
    rows = array.shape[0]
    if array.order[0] > _LARGEST or not any(
        isinstance(part, Add) and rows in part.shape and any(_is_level(term, rows) for term in part.args)
        for part in nodes.walk(array)
    ):
        return False
    return nodes.is_zero(expand(c.canonical(Mul(Transpose(Ones(rows)), array))))


def _is_level(term: Node, rows: nodes.Dim) -> bool:
    """Is it the same in each row, and made from a sum over the rows?"""
    parts = list(nodes.walk(term))
    return Ones(rows) in parts or (rows not in term.shape and any(rows in part.shape for part in parts))


class Products(ABC):
    """`keep` says that exponentials are to stay as scales, because a logarithm or a quotient is waiting.

    `careful` code spends time and memory to be right where fast code gives no finite result.
    """

    def __init__(self, planner: Planner, careful: bool) -> None:
        self.planner, self.careful = planner, careful

    @abstractmethod
    def lower(self, node: Node, keep: bool) -> Scaled: ...

    def value(self, node: Node) -> Node:
        return self.lower(node, False).mantissa

    def whole(self, node: Node) -> Node:
        return ops.full(self.value(node), node.shape)

    def _total(self, array: Node, keep: bool) -> Scaled:
        (rows, columns), (scalars, chain) = array.shape, flatten(array)
        ends = [Transpose(Ones(rows))] * (rows != 1), [Ones(columns)] * (columns != 1)
        return self._scaled(scalars, self._chain((*ends[0], *chain, *ends[1]), keep), keep)

    def _trace(self, matrix: Node, keep: bool) -> Scaled:
        if isinstance(matrix, Add):
            terms = (Reduce("tr", nodes.spread(term, matrix.shape)) for term in matrix.args)
            return self.lower(Add(*terms), keep)
        scalars, chain = flatten(matrix)
        turns = [chain[k:] + chain[:k] for k in range(len(chain))]
        chain = min(turns, key=lambda t: (self.planner.size(t[0].shape[0]), self.planner.split(t, True)[0]))
        return self._scaled(
            scalars, self._diagonal(chain, keep).summed(0, chain[0].shape[0], self.careful), keep
        )

    def _sum_of_squares(self, array: Node) -> Node:
        rows, columns = array.shape
        if rows == columns and any(
            self.planner.size(a.shape[1]) < self.planner.size(rows) for a in flatten(array)[1]
        ):
            return self.value(Reduce("tr", array.T * array))
        if 1 in array.shape:
            column = self.whole(array if columns == 1 else array.T)
            return ops.matmul(ops.transpose(column), column)
        return ops.total(ops.total(ops.power(self.value(array), TWO), 0, rows), 1, columns)

    def _scaled(self, scalars: list[Node], body: Scaled, keep: bool) -> Scaled:
        factor = reduce(Scaled.times, (self.lower(s, keep) for s in scalars if s is not MINUS), Scaled(ONE))
        return factor.times(body).negated() if scalars.count(MINUS) % 2 else factor.times(body)

    def _chain(self, chain: Chain, keep: bool) -> Scaled:
        if len(chain) == 1:
            return self.lower(chain[0], keep)
        if (distributed := self._distributed(chain)) is not None:
            return self.lower(distributed, keep)
        if len(chain) > 2 and (gram := self._gram(chain, keep)) is not None:
            return gram
        k = self.planner.commit(chain)
        left, right = chain[:k], chain[k:]
        for part, other, turned in ((left, right, False), (right, left, True)):
            if len(part) == 1 and isinstance(part[0], Eye | Diag | Inverse):
                array = self._chain(other, keep)
                atom = flipped(part)[0] if turned else part[0]
                columns = chain[0].shape[0] if turned else chain[-1].shape[1]
                result = self._acting(atom, array.T if turned else array, columns, keep)
                return result.T if turned else result
        return scaled.matmul(
            self._factor(left, 1, keep), self._factor(right, 0, keep), right[0].shape[0], self.careful
        )

    def _factor(self, chain: Chain, axis: int, keep: bool) -> Scaled:
        """One that is centred along the inner axis is centred once more.

        What rounding left of its mean would be multiplied by the other factor's, which may be far from 0.
        """
        array, whole = self._chain(chain, keep), reduce(Mul, chain)
        if array.scale is not None or not _is_centred(whole.T if axis else whole):
            return array
        dim = whole.shape[axis]
        mean = ops.divide(ops.total(array.mantissa, axis, dim), nodes.Size(dim))
        return Scaled(ops.add(array.mantissa, ops.negative(mean)))

    def _acting(self, atom: Node, array: Scaled, columns: nodes.Dim, keep: bool) -> Scaled:
        """An identity, a diagonal or an inverse times `array`, without forming it."""
        if isinstance(atom, Inverse):
            return Scaled(ops.solve(self.whole(atom.arg), ops.full(array.value, (atom.shape[0], columns))))
        return self.lower(atom.arg, keep).times(array) if isinstance(atom, Diag) else array

    def _gram(self, chain: Chain, keep: bool) -> Scaled | None:
        """A' diag(c) A."""
        half, middle = len(chain) // 2, chain[len(chain) // 2]
        if len(chain) % 2 == 0 or not isinstance(middle, Diag) or flipped(chain[:half]) != chain[half + 1 :]:
            return None
        columns = chain[-1].shape[1]
        indexed = any(atom.indices for atom in chain)
        if columns == 1 or indexed or (keep and any(map(grows, chain if self.careful else chain[:half]))):
            return None
        weights = self.lower(middle.arg, keep).levelled(0)
        matrix = self.whole(reduce(Mul, chain[half + 1 :]))
        product = ops.op(
            "weighted_gram", (columns, columns), matrix, ops.full(weights.mantissa, middle.arg.shape)
        )
        return Scaled(product, weights.scale, weights.degree, weights.scale is not None)

    def _distributed(self, chain: Chain) -> Node | None:
        """A sum of matrices that are never formed, such as I - 11'/n, meets its neighbour term by term."""
        for k, atom in enumerate(chain):
            total, turned = (atom.arg, True) if isinstance(atom, Transpose) else (atom, False)
            if not isinstance(total, Add | Div) or atom.shape[0] != atom.shape[1]:
                continue
            terms = total.args if isinstance(total, Add) else [total]
            if not all(map(_is_implicit, terms)) or (isinstance(total, Div) and not total.bottom.scalar):
                continue
            terms = [
                nodes.spread(term, atom.shape).T if turned else nodes.spread(term, atom.shape)
                for term in terms
            ]
            before, after = chain[:k], chain[k + 1 :]
            if after and chain[-1].shape[1] != atom.shape[0]:
                rest = Named("", reduce(Mul, after))
                return reduce(Mul, (*before, Add(*(_times(term, rest, True) for term in terms))))
            if before and chain[0].shape[0] != atom.shape[0]:
                rest = Named("", reduce(Mul, before))
                return reduce(Mul, (Add(*(_times(term, rest, False) for term in terms)), *after))
        return None

    def _diagonal(self, chain: Chain, keep: bool) -> Scaled:
        """diag(AB) is the row sums of A ⊙ B'."""
        size = chain[0].shape[0]
        if len(chain) == 1 and isinstance(chain[0], Eye | Diag):
            return self.lower(chain[0].arg, keep) if isinstance(chain[0], Diag) else Scaled(ONE)
        k = self.planner.split(chain, True)[1]
        left, right = chain[:k], chain[k:]
        special = any(len(part) == 1 and isinstance(part[0], Eye | Diag | Inverse) for part in (left, right))
        if not k or special or self._distributed(chain) is not None:
            on_diagonal = {ops.Axis("#1", size): ops.Axis("#0", size)}
            return self._chain(chain, keep).moved(lambda matrix: ops.relabelled(matrix, on_diagonal))
        terms = self._chain(flipped(left), keep).times(self._chain(right, keep))
        return terms.summed(0, right[0].shape[0], self.careful).T


def _times(term: Node, rest: Node, on_right: bool) -> Node:
    """The product of a term and a matrix, with the term's sign and divisor outside."""
    match term:
        case Neg(inside):
            return Neg(_times(inside, rest, on_right))
        case Div(top, bottom):
            return Div(_times(top, rest, on_right), bottom)
        case Transpose(Div(top, bottom)):
            return Div(_times(top.T, rest, on_right), bottom)
    return Mul(term, rest) if on_right else Mul(rest, term)
