"""Numbers held as mantissa × exp(scale), so that exponentials cancel before they can overflow.

This is the log-sum-exp trick as algebra: a sum takes out the largest scale of its terms, a product adds
scales, and a logarithm returns them. Softmax, log-cosh and ratios of determinants all follow from it.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

from derive.codegen import operations as ops
from derive.core.nodes import ONE, ZERO, Dim, Node, Num


@dataclass(frozen=True)
class Scaled:
    """`degree` counts exponentials above the line less those below it. At 0 they have met and cancelled."""

    mantissa: Node
    scale: Node | None = None
    degree: float = 0

    @property
    def value(self) -> Node:
        if self.scale is None:
            return self.mantissa
        if ops.is_negated(self.mantissa):  # the sign stays outside, where a sum can take it
            return ops.negative(self.negated().value)
        return ops.multiply(self.mantissa, ops.each("np.exp", self.scale))

    @property
    def T(self) -> Scaled:
        return Scaled(ops.transpose(self.mantissa), self.scale and ops.transpose(self.scale), self.degree)

    def times(self, other: Scaled) -> Scaled:
        return Scaled(
            ops.multiply(self.mantissa, other.mantissa),
            _sum(self.scale, other.scale),
            self.degree + other.degree,
        )

    def over(self, other: Scaled) -> Scaled:
        scale = _sum(self.scale, other.scale and ops.negative(other.scale))
        return Scaled(ops.divide(self.mantissa, other.mantissa), scale, self.degree - other.degree)

    def to(self, exponent: Node) -> Scaled:
        degree = self.degree * (float(exponent.value) if isinstance(exponent, Num) else 1)
        return Scaled(
            ops.power(self.mantissa, exponent), self.scale and ops.multiply(exponent, self.scale), degree
        )

    def negated(self) -> Scaled:
        return Scaled(ops.negative(self.mantissa), self.scale, self.degree)

    def log(self) -> Node:
        rest = None if self.mantissa is ONE else ops.each("np.log", self.mantissa)
        return _sum(self.scale, rest) or ZERO

    def varies_along(self, axis: int) -> bool:
        return self.scale is not None and self.scale.shape[axis] != 1

    def levelled(self, axis: int) -> Scaled:
        """The same numbers with one scale along `axis`, ready to be summed along it."""
        if self.scale is None or not self.varies_along(axis):
            return self
        return Scaled(self.value) if not self.degree else self._at(ops.reduce_axis("max", self.scale, axis))

    def summed(self, axis: int, dim: Dim) -> Scaled:
        level = self.levelled(axis)
        return Scaled(ops.total(level.mantissa, axis, dim), level.scale, level.degree)

    def _at(self, scale: Node | None) -> Scaled:
        return Scaled(
            Scaled(self.mantissa, _sum(self.scale, scale and ops.negative(scale))).value, scale, self.degree
        )


def _sum(left: Node | None, right: Node | None) -> Node | None:
    if left is None or right is None:
        return left or right
    first, second = _multiples(left), _multiples(right)
    if first.keys().isdisjoint(second):
        return ops.add(left, right)
    merged = {part: first.get(part, Fraction(0)) + second.get(part, 0) for part in first | second}
    terms = [(k < 0, ops.multiply(Num(max(k, -k)), part)) for part, k in merged.items() if k]
    signed = [ops.negative(term) if minus else term for minus, term in terms]
    return reduce(ops.add, signed) if signed else None


def _multiples(scale: Node, times: Fraction = Fraction(1)) -> dict[Node, Fraction]:
    """A scale as a sum of multiples of its parts, so that they cancel exactly."""
    if ops.is_op(scale, "neg"):
        return _multiples(scale.args[0], -times)
    if ops.is_op(scale, "*") and isinstance(scale.args[0], Num):
        return _multiples(scale.args[1], times * scale.args[0].value)
    if ops.is_op(scale, "+") or ops.is_op(scale, "-"):
        first = _multiples(scale.args[0], times)
        second = _multiples(scale.args[1], times if ops.is_op(scale, "+") else -times)
        if first.keys().isdisjoint(second) and any(map(_is_maximum, first | second)):
            return first | second
    return {scale: times}


def _is_maximum(part: Node) -> bool:
    return ops.is_op(part, "max") or ops.is_op(part, "np.maximum")


def add(terms: list[Scaled]) -> Scaled:
    terms = [term if term.degree else Scaled(term.value) for term in terms]
    scales = list(dict.fromkeys(term.scale for term in terms))
    top = (
        scales[0]
        if len(scales) == 1
        else reduce(lambda a, b: ops.each("np.maximum", a, b), (s or ZERO for s in scales))
    )
    return Scaled(
        reduce(ops.add, (term._at(top).mantissa for term in terms)),
        top,
        max((term.degree for term in terms), key=abs),
    )


def matmul(left: Scaled, right: Scaled, inner: Dim) -> Scaled:
    """The matrix product, over an inner dimension of size `inner`."""
    # A scale that runs along the inner axis alone can cross to the other factor, and cancel there.
    if left.scale and left.scale.shape == (1, inner) and right.varies_along(0):
        crossing = Scaled(ONE, ops.transpose(left.scale), left.degree)
        left, right = Scaled(left.mantissa), right.times(crossing)
    elif right.scale and right.scale.shape == (inner, 1) and left.varies_along(1):
        crossing = Scaled(ONE, ops.transpose(right.scale), right.degree)
        left, right = left.times(crossing), Scaled(right.mantissa)
    left, right = left.levelled(1), right.levelled(0)
    a, b = left.mantissa, right.mantissa
    if a.shape[1] == 1 or b.shape[0] == 1:  # one factor is constant along the inner axis, as ones are
        product = (
            ops.multiply(a, ops.total(b, 0, inner))
            if a.shape[1] == 1
            else ops.multiply(ops.total(a, 1, inner), b)
        )
    else:
        product = ops.matmul(a, b)
    return Scaled(product, _sum(left.scale, right.scale), left.degree + right.degree)
