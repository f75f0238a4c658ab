"""The order in which to sum a product over indices, so that no needlessly large array is formed.

The product is taken apart into factors, and the cheapest pair is joined until one is left. A pair that is a
product of matrices becomes one, so a sum over i runs the same code as its matrix form.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import combinations, count
from math import prod

from derive.codegen import operations as ops
from derive.codegen.chains import MINUS
from derive.codegen.operations import Axes, Axis, Term
from derive.core.nodes import ONE, TWO, Dim, Node, Size, walk


class Contractions:
    """Replaces each einsum by ordered products. `size` guesses the length of an axis."""

    def __init__(self, size: Callable[[Dim], float]) -> None:
        self.size = size
        self._done: dict[Node, Node] = {}

    def __call__(self, root: Node) -> Node:
        for value in walk(root, skip=self._done):
            if ops.is_op(value, "einsum"):
                fresh = (Axis(f"summed {k}", 1) for k in count())
                kept = tuple(Axis(f"kept {k}", axis.dim) for k, axis in enumerate(ops.layout(value)))
                factors = self._opened(ops.operand_terms(value, kept, fresh), fresh)
                result = self._summed(factors, _axes(factors) - set(kept), fresh)
                done = ops.relabelled(
                    result, dict(zip(kept, ops.layout(value), strict=True)), len(value.shape)
                )
            else:
                done = value.func(*map(self, value.args)) if value.args else value
            self._done[value] = done
        return self._done[root]

    def _volume(self, axes: Iterable[Axis]) -> float:
        return prod(self.size(axis.dim) for axis in set(axes))

    def _largest(self, terms: Iterable[Term]) -> float:
        return max(self._volume(axes) for _, axes in terms)

    def _opened(self, terms: Iterable[Term], fresh: Iterator[Axis]) -> list[Term]:
        return [factor for term in terms for factor in self._factors(*term, fresh)]

    def _factors(self, value: Node, labels: Axes, fresh: Iterator[Axis]) -> list[Term]:
        if ops.is_view(value):
            return self._opened(ops.operand_terms(value, labels), fresh)
        if ops.is_op(value, "einsum"):
            # One that is no larger than its factors is worth having, as other formulas may share it.
            inside = self._opened(ops.operand_terms(value, labels, fresh), fresh)
            return inside if self._volume(labels) > self._largest(inside) else [(value, labels)]
        if ops.is_op(value, "*", "neg"):
            return self._opened(_operands(value, labels), fresh) + [(MINUS, ())] * ops.is_op(value, "neg")
        if ops.is_op(value, "**") and value.args[1] is TWO:
            return self._opened([(value.args[0], labels)] * 2, fresh)
        if ops.is_op(value, "/") and value.args[0] is not ONE:
            top, (bottom, below) = _operands(value, labels)
            return [*self._factors(*top, fresh), (ops.divide(ONE, bottom), below)]
        return [(value, labels)]

    def _smallest(self, term: Term, fresh: Iterator[Axis]) -> float:
        """The largest array that it would take, if its sums were multiplied out."""
        return max(
            self._smallest(factor, fresh) if ops.is_op(factor[0], "+", "-") else self._volume(factor[1])
            for _, part in _summands(term)
            for factor in self._factors(*part, fresh)
        )

    def _holds_outer_product(self, term: Term, fresh: Iterator[Axis]) -> bool:
        """As S - xᵢxᵢ' does. A difference such as xᵢ - μₖ is never multiplied out: that would cost digits."""
        return (
            ops.is_op(term[0], "+", "-")
            and any(self._volume(x[1]) > self._largest(self._factors(*x, fresh)) for _, x in _summands(term))
            and self._volume(term[1]) > self._smallest(term, fresh)
        )

    def _summed(self, factors: list[Term], summed: set[Axis], fresh: Iterator[Axis]) -> Node:
        for factor in factors:
            if factors.count(factor) == 1 and self._holds_outer_product(factor, fresh):
                results, others = [], [other for other in factors if other != factor]
                for negated, part in _summands(factor):
                    opened = self._factors(*part, fresh) + [(MINUS, ())] * negated
                    inner = _axes(opened) - set(factor[1])
                    results.append(self._summed(others + opened, summed | inner, fresh))
                return reduce(ops.add, results)
        arrays = [
            ops.einsum([(self(value), labels)], labels) for value, labels in factors if value is not MINUS
        ]
        arrays += [Size(axis.dim) for axis in ops.ordered(summed - _axes(factors))]
        product = self._joined(arrays, summed)
        return ops.negative(product) if factors.count((MINUS, ())) % 2 else product

    def _joined(self, arrays: list[Node], summed: set[Axis]) -> Node:
        while pending := [axis for axis in ops.ordered(summed) if any(axis in ops.batch(x) for x in arrays)]:
            holders = {axis: [k for k, x in enumerate(arrays) if axis in ops.batch(x)] for axis in pending}
            if lone := [axis for axis in pending if len(holders[axis]) == 1]:
                chosen = holders[lone[0]]
                result = ops.reduce_axis("sum", arrays[chosen[0]], lone[0])
            elif grams := [
                (group, gram)
                for axis, group in holders.items()
                if (gram := _gram([arrays[k] for k in group], axis, summed))
            ]:
                chosen, result = grams[0]
            else:
                pairs = sorted({pair for group in holders.values() for pair in combinations(group, 2)})
                ends = {pair: {axis for axis in pending if tuple(holders[axis]) == pair} for pair in pairs}
                spans = {(j, k): {*ops.batch(arrays[j]), *ops.batch(arrays[k])} for j, k in pairs}
                j, k = min(pairs, key=lambda p: (self._volume(spans[p]), self._volume(spans[p] - ends[p])))
                chosen, result = [j, k], _pair(arrays[j], arrays[k], ends[j, k])
            arrays = [x for k, x in enumerate(arrays) if k not in chosen] + [result]
        return reduce(ops.multiply, sorted(arrays, key=lambda x: self._volume(ops.batch(x))))


def _axes(terms: Iterable[Term]) -> set[Axis]:
    return {axis for _, axes in terms for axis in axes}


def _operands(value: Node, labels: Axes) -> list[Term]:
    """Those of an elementwise operation."""
    label = dict(zip(ops.layout(value), labels, strict=True))
    return [(arg, tuple(label[axis] for axis in ops.layout(arg))) for arg in value.args]


def _summands(total: Term) -> Iterator[tuple[bool, Term]]:
    """Each with whether it is subtracted."""
    stack = [(False, total)]
    while stack:
        negated, term = stack.pop()
        if ops.is_op(term[0], "+", "-"):
            left, right = _operands(*term)
            stack += [(negated != ops.is_op(term[0], "-"), right), (negated, left)]
        else:
            yield negated, term


def _as_matrix(array: Node, inner: Axis, place: int) -> tuple[Node, dict[Axis, Axis]]:
    """With `inner` at this place of its shape, and the way back for any other axis."""
    to = {axis: Axis(f"#{place if axis == inner else 1 - place}", axis.dim) for axis in ops.batch(array)}
    return ops.relabelled(array, to), {new: old for old, new in to.items() if old != inner}


def _pair(left: Node, right: Node, summed: set[Axis]) -> Node:
    own, other = set(ops.batch(left)), set(ops.batch(right))
    if not summed:
        return ops.multiply(left, right)
    if len(own & other) > 1 or max(len(own), len(other)) > 2:
        return ops.einsum([(left, ops.batch(left)), (right, ops.batch(right))], (own | other) - summed)
    (inner,) = summed
    (a, rows), (b, columns) = _as_matrix(left, inner, 1), _as_matrix(right, inner, 0)
    return ops.relabelled(ops.matmul(a, b), rows | columns)


def _gram(arrays: list[Node], inner: Axis, summed: set[Axis]) -> Node | None:
    """Σᵢ cᵢxᵢxᵢ'."""
    weights, wide = (
        [x for x in arrays if len(ops.batch(x)) == 1],
        [x for x in arrays if len(ops.batch(x)) > 1],
    )
    outer = [axis for x in wide for axis in ops.batch(x) if axis != inner]
    if not (weights and len(wide) == len(outer) == len(set(outer) - summed) == 2):
        return None
    matrix, other = (_as_matrix(x, inner, 0)[0] for x in wide)
    if matrix is not other:
        return None
    column = _as_matrix(reduce(ops.multiply, weights), inner, 0)[0]
    product = ops.op("weighted_gram", (matrix.shape[1],) * 2, matrix, column)
    return ops.relabelled(product, dict(zip(ops.layout(product), outer, strict=True)))
