"""Derivatives of polynomials, entry by entry. SymPy differentiates the scalar functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import sympy

from derive.core.nodes import Node
from derive.proof.factoring import Bracket, rarely_zero, substituted
from derive.proof.functions import Exp, Function, Log, Product, Root, evaluated, placeholder, product
from derive.proof.matrices import Determinant, Inverse, delta, inverse
from derive.proof.polynomials import Head, Indices, NoProof, Number, Poly
from derive.proof.sums import Element, Sum, total


@cache
def _partial(function: Any, k: int) -> Any:
    return function.diff(placeholder(k))


@cache
def _relative(exponential: bool, exponent: Number) -> Any:
    """The derivative of a power of an exponential or of a root, divided by that power."""
    x, e = placeholder(0), sympy.Rational(exponent.numerator, exponent.denominator)
    function = sympy.exp(e * x) if exponential else x**e
    return function.diff(x) / function


class Differential:
    """Along `direction`, which gives the change in the entry of one of the `variables` at some positions."""

    def __init__(self, variables: Sequence[Node], direction: Callable[[Element, list[Poly]], Poly]) -> None:
        self.variables, self.direction = variables, direction
        self._known: dict[tuple[Head, Indices, Number], Poly] = {}

    def __call__(self, poly: Poly) -> Poly:
        ring, parts = poly.ring, []
        for term, coefficient in poly.terms.items():
            for k, factor in enumerate(term):
                if factor not in self._known:
                    self._known[factor] = self._factor(*factor)
                parts.append(self._known[factor] * Poly(ring, {term[:k] + term[k + 1 :]: coefficient}))
        return ring.add(parts)

    def _factor(self, head: Head, subscripts: Indices, exponent: Number) -> Poly:
        ring = head.ring
        if not any(isinstance(each, Element) and each.symbol in self.variables for each in head.inside):
            return ring.number(0)
        if head.steps:
            ring.kinks = True
            return ring.number(0)
        args, bound = head.opened(subscripts)
        if isinstance(head, Exp | Root):
            # A root has a corner where its operand is zero.
            ring.kinks |= isinstance(head, Root) and not head.signed()[1] and not rarely_zero(head)
            rate = evaluated(ring, _relative(isinstance(head, Exp), exponent), args)
            return head.at(subscripts, exponent) * rate * self(args[0])
        return head.at(subscripts, exponent - 1) * exponent * self._variable(head, subscripts, args, bound)

    def _variable(self, head: Head, subscripts: Indices, args: list[Poly], bound: Indices) -> Poly:
        ring = head.ring
        if isinstance(head, Element):
            if head.symbol not in self.variables or head.whole:
                raise NoProof
            return self.direction(head, args)
        change = self(args[0])
        match head:
            case Bracket() | Sum():
                return total(change, bound)
            case Log():
                return evaluated(ring, _partial(sympy.log(placeholder(0)), 0), args) * change
            case Function() if not head.data.is_Pow:
                changes = enumerate([change, *map(self, args[1:])])
                return ring.add(evaluated(ring, _partial(head.data, k), args) * d for k, d in changes if d)
            case Product():
                other = ring.like(bound[0])
                same = delta(ring, other, bound[0])
                others = product((1 - same) * args[0].renamed({bound[0]: other}) + same, other)
                return total(change * others, bound)
            case Inverse():  # A·A⁻¹ = I, differentiated and solved for d(A⁻¹)
                i, j = map(ring.like, bound)
                left = inverse(args[0], bound, args[1], ring.position(i))
                right = inverse(args[0], bound, ring.position(j), args[2])
                return -total(left * _at(change, bound, i, j) * right, (i, j))
            case Determinant():  # by cofactors, each of which is det(A) times an entry of A⁻¹
                i, j = map(ring.like, bound)
                cofactor = head.at(subscripts) * inverse(args[0], bound, ring.position(j), ring.position(i))
                return total(cofactor * _at(change, bound, i, j), (i, j))
        raise NoProof


def _at(matrix: Poly, axes: Indices, i: int, j: int) -> Poly:
    return substituted(matrix, {axes[0]: matrix.ring.position(i), axes[1]: matrix.ring.position(j)})
