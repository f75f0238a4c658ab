"""Numbers held as mantissa × exp(scale), so that exponentials cancel before they can overflow.

This is the log-sum-exp trick as algebra: a sum takes out the largest scale of its terms, a product adds
scales, and a logarithm returns them. Softmax, log-cosh and ratios of determinants all follow from it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, reduce

from derive.codegen import operations as ops
from derive.codegen.operations import Along
from derive.core.nodes import ONE, ZERO, Dim, Node, Num

_LOWEST = ops.negative(Num(10**100))  # the scale of 0: below any other, yet finite even when it is cubed


@dataclass(frozen=True)
class Scaled:
    """`degree` counts exponentials above the line less those below it. At 0 they have met and cancelled.

    A sum is `fragile` if the term with the largest scale may have been 0, and the others have underflowed.
    """

    mantissa: Node
    scale: Node | None = None
    degree: float = 0
    fragile: bool = False

    @property
    def value(self) -> Node:
        if self.scale is None:
            return self.mantissa
        if ops.is_negated(self.mantissa):  # the sign stays outside, where a sum can take it
            return ops.negative(self.negated().value)
        return ops.multiply(self.mantissa, ops.each("np.exp", self.scale))

    @property
    def T(self) -> Scaled:
        return self.moved(ops.transpose)

    def moved(self, move: Callable[[Node], Node]) -> Scaled:
        """With its entries rearranged or picked."""
        return replace(self, mantissa=move(self.mantissa), scale=self.scale and move(self.scale))

    def times(self, other: Scaled) -> Scaled:
        return Scaled(
            ops.multiply(self.mantissa, other.mantissa),
            _sum(self.scale, other.scale),
            self.degree + other.degree,
            self.fragile or other.fragile,
        )

    def over(self, other: Scaled) -> Scaled:
        scale = _sum(self.scale, other.scale and ops.negative(other.scale))
        return Scaled(
            ops.divide(self.mantissa, other._flushed), scale, self.degree - other.degree, self.fragile
        )

    def to(self, exponent: Node) -> Scaled:
        degree = self.degree * (float(exponent.value) if isinstance(exponent, Num) else 1)
        scale = self.scale and ops.multiply(exponent, self.scale)
        return Scaled(ops.power(self.mantissa, exponent), scale, degree, self.fragile)

    def negated(self) -> Scaled:
        return replace(self, mantissa=ops.negative(self.mantissa))

    def log(self) -> Node:
        rest = None if self.mantissa is ONE else ops.each("np.log", self._flushed)
        return _sum(self.scale, rest) or ZERO

    @property
    def _flushed(self) -> Node:
        """A mantissa that has lost digits becomes 0. The result is then not finite, and is rescued."""
        return ops.each("flushed", self.mantissa) if self.fragile else self.mantissa

    @property
    def may_vanish(self) -> bool:
        return not _is_constant(self.mantissa)

    def with_zeros(self) -> Scaled:
        """The same numbers, of which no 0 has a scale that could crowd out the other terms of a sum."""
        scale = self.scale and ops.each("np.maximum", self.scale, _LOWEST)
        if self.may_vanish:
            scale = ops.select(ops.each("==", self.mantissa, ZERO), _LOWEST, scale or ZERO)
        return replace(self, scale=scale)

    def varies_along(self, axis: Along) -> bool:
        return self.scale is not None and ops.axis_of(self.scale, axis) is not None

    def levelled(self, axis: Along, zeros: bool = False) -> Scaled:
        """The same numbers with one scale along `axis`, ready to be summed along it."""
        if not self.varies_along(axis):
            return self
        if not self.degree and not zeros:
            return Scaled(self.value)
        own = self.with_zeros() if zeros else self
        level = own._at(ops.reduce_axis("max", own.scale or ZERO, axis))
        return replace(level, fragile=self.may_vanish and not zeros)

    def summed(self, axis: Along, dim: Dim, zeros: bool = False) -> Scaled:
        level = self.levelled(axis, zeros)
        return replace(level, mantissa=ops.total(level.mantissa, axis, dim))

    def _at(self, scale: Node | None) -> Scaled:
        return Scaled(
            Scaled(self.mantissa, _sum(self.scale, scale and ops.negative(scale))).value, scale, self.degree
        )


@lru_cache(maxsize=1 << 12)
def _is_constant(mantissa: Node) -> bool:
    passes = ops.is_op(mantissa, "neg", "T", "*", "/")
    return (
        all(map(_is_constant, mantissa.args))
        if passes
        else isinstance(mantissa, Num) and mantissa is not ZERO
    )


def select(condition: Node, chosen: Scaled, otherwise: Scaled) -> Scaled:
    scales = chosen.scale, otherwise.scale
    return Scaled(
        ops.select(condition, chosen.mantissa, otherwise.mantissa),
        ops.select(condition, *(scale or ZERO for scale in scales)) if any(scales) else None,
        max(chosen.degree, otherwise.degree, key=abs),
        chosen.fragile or otherwise.fragile,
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


@lru_cache(maxsize=1 << 12)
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
    return ops.is_op(part, "max", "np.maximum")


def add(terms: list[Scaled], zeros: bool = False) -> Scaled:
    """With `zeros`, a term that is 0 has no say in the scale."""
    terms = [term if term.degree or zeros else Scaled(term.value) for term in terms]
    uneven = len({term.scale for term in terms}) > 1
    terms = [term.with_zeros() if zeros and uneven else term for term in terms]
    scales = list(dict.fromkeys(term.scale or ZERO for term in terms))
    top = reduce(lambda a, b: ops.each("np.maximum", a, b), scales) if uneven else terms[0].scale
    return Scaled(
        reduce(ops.add, (term._at(top).mantissa for term in terms)),
        top,
        max((term.degree for term in terms), key=abs),
        any(term.fragile or (uneven and not zeros and term.may_vanish) for term in terms),
    )


def matmul(left: Scaled, right: Scaled, inner: Dim, zeros: bool = False) -> Scaled:
    """The matrix product, over an inner dimension of size `inner`."""
    # A scale that runs along the inner axis alone can cross to the other factor, and cancel there.
    if left.scale and left.scale.shape == (1, inner) and right.varies_along(0):
        crossing = Scaled(ONE, ops.transpose(left.scale), left.degree)
        left, right = Scaled(left.mantissa), right.times(crossing)
    elif right.scale and right.scale.shape == (inner, 1) and left.varies_along(1):
        crossing = Scaled(ONE, ops.transpose(right.scale), right.degree)
        left, right = left.times(crossing), Scaled(right.mantissa)
    if zeros and (
        left.varies_along(1) or right.varies_along(0)
    ):  # each entry of the product needs a scale of its own
        axis = ops.Axis("term", inner)
        rows = left.moved(lambda x: ops.relabelled(x, {ops.Axis("#1", inner): axis}))
        columns = right.moved(lambda x: ops.relabelled(x, {ops.Axis("#0", inner): axis}))
        return rows.times(columns).summed(axis, inner, zeros)
    uneven = (left.degree and left.varies_along(1)) or (right.degree and right.varies_along(0))
    fragile = left.fragile or right.fragile or bool(uneven and (left.may_vanish or right.may_vanish))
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
    return Scaled(product, _sum(left.scale, right.scale), left.degree + right.degree, fragile)
