"""Signs, and the indicators of equations and inequalities. A Kronecker delta is one of those."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

from derive.core.nodes import Dim
from derive.proof.factoring import Bracket, Substitution, factors, rarely_zero, size, substituted
from derive.proof.polynomials import Head, Indices, Number, Poly, Position, Term, lone

_LONGEST_SHIFT = 8  # by which the threshold of a comparison of integers is moved to 0


class Side(Head):
    """1 or -1: the sign of an operand that is rarely zero. Where that is zero, either will do."""

    steps = special = nonzero = whole = True

    def simplified(self, subscripts: Indices, exponent: Number, rest: Term) -> Poly | None:
        return None if exponent == 1 else self.ring.term([(self, subscripts, exponent % 2), *rest])

    def rebuilt(self, args: Sequence[Poly], bound: Indices) -> Poly:
        found = sign(args[0], continuous=True)
        return found + 1 - found * found


class Sign(Head):
    """1, 0 or -1."""

    steps = special = whole = True

    def simplified(self, subscripts: Indices, exponent: Number, rest: Term) -> Poly | None:
        if exponent == 1:
            return None
        if exponent % 2:
            return self.ring.term([(self, subscripts, 1), *rest])
        return (1 - is_zero(self.opened(subscripts)[0][0])) * self.ring.term(rest)

    def rebuilt(self, args: Sequence[Poly], bound: Indices) -> Poly:
        return sign(args[0])


class IsZero(Head):
    """1 where its operand is 0, and otherwise 0."""

    steps = special = whole = True
    sign = 1

    def rebuilt(self, args: Sequence[Poly], bound: Indices) -> Poly:
        return is_zero(args[0])

    @cached_property
    def solvable(self) -> bool:
        return is_whole(self.args[0])

    def solutions(self, subscripts: Indices) -> Iterator[tuple[Head, Indices, Poly]]:
        """The positions and labels that its equation fixes, each with its value. Labels come first."""
        if not self.solvable:
            return
        (equation,), _ = self.opened(subscripts)
        singles = [(term[0], c) for term, c in equation.terms.items() if len(term) == 1 and abs(c) == 1]
        singles.sort(key=lambda single: (not isinstance(single[0][0], Position), single[0][1]), reverse=True)
        for (head, own, exponent), coefficient in singles:
            if exponent == 1 and head.limit is not None:
                value = head.at(own) - equation * coefficient
                if not isinstance(head, Position) or own[0] not in value.indices():
                    yield head, own, value

    def simplified(self, subscripts: Indices, exponent: Number, rest: Term) -> Poly | None:
        ring, itself = self.ring, (self, subscripts, 1)
        if exponent != 1:
            return ring.term([itself, *rest])
        if not rest:
            return None
        for head, own, e in rest:
            signs = isinstance(head, Sign) and own == subscripts and head.args[0].terms == self.args[0].terms
            if signs or (e > 0 and lone(self.args[0]) and lone(self.opened(subscripts)[0][0]) == (head, own)):
                return ring.number(0)
        for head, own, value in self.solutions(subscripts):
            change, others = Substitution({(head, own): value}), Poly(ring, {rest: 1})
            if any(change.touches(*factor[:2]) for factor in rest):
                changed = (
                    substituted(others, {own[0]: value}) if isinstance(head, Position) else change(others)
                )
                if changed.terms != others.terms:
                    return changed * Poly(ring, {(itself,): 1})
            break
        return None


def is_whole(poly: Poly) -> bool:
    integral = all(coefficient.denominator == 1 for coefficient in poly.terms.values())
    return integral and all(head.whole and exponent > 0 for head, _, exponent in poly.factors())


def _variable_is_zero(head: Head, subscripts: Indices, continuous: bool = False) -> Poly:
    ring = head.ring
    if rarely_zero(head):
        ring.kinks |= not (continuous or head.signed()[1])
        return ring.number(0)
    value = head.at(subscripts)
    if head.whole and not isinstance(head, Bracket) and head.special:  # its values are among 1, 0 and -1
        return 1 - value * value
    return ring.variable(IsZero, None, (1, (value,), ()), (1, (-value,), ()))


def is_zero(poly: Poly) -> Poly:
    """The commonest case, the delta of two indices, is worked out once for each pair of dimensions."""
    match list(poly.terms.items()):
        case [(((Position() as a, (i,), 1),), 1), (((Position() as b, (j,), 1),), -1)]:
            if (a, b) not in poly.ring.deltas:
                poly.ring.deltas[a, b] = (i, j, _is_zero(poly))
            first, second, delta = poly.ring.deltas[a, b]
            return delta.renamed({first: i, second: j})
    return _is_zero(poly)


def _is_zero(poly: Poly) -> Poly:
    coefficient, found = factors(poly)
    others = poly.ring.multiply(1 - _variable_is_zero(h, s) for h, s, e in found if e > 0)
    return 1 - others * (coefficient != 0)


def sign(poly: Poly, continuous: bool = False) -> Poly:
    """With `continuous` it is to multiply the polynomial, so that its value at a zero does not matter."""
    coefficient, found = factors(poly)
    signs = (variable_sign(head, subscripts, e, continuous) for head, subscripts, e in found)
    return poly.ring.multiply(signs) * ((coefficient > 0) - (coefficient < 0))


def variable_sign(head: Head, subscripts: Indices, exponent: Number, continuous: bool) -> Poly:
    ring, known = head.ring, head.signed()[0] if exponent % 2 else 1
    if known:
        return ring.number(known) if continuous else (1 - _variable_is_zero(head, subscripts)) * known
    value = head.at(subscripts)
    if head.whole and head.special:
        return value
    shift = value.terms.get((), 0)
    if is_whole(value) and shift and -_LONGEST_SHIFT <= shift <= _LONGEST_SHIFT:
        unit = 1 if shift > 0 else -1
        return sign(value - unit) + (is_zero(value - unit) + is_zero(value)) * unit
    kind = Side if rarely_zero(head) and not is_whole(value) and not _is_odd(head) else Sign
    ring.kinks |= kind is Side and not (continuous or head.signed()[1])
    return ring.variable(kind, None, (1, (value,), ()), (-1, (-value,), ()))


def _is_odd(head: Head) -> bool:
    return any(turn < 0 for _, turn in head.symmetries)


def is_positive(poly: Poly, continuous: bool = False) -> Poly:
    found = sign(poly, continuous)
    return (found + found * found) * Fraction(1, 2)


def is_within(position: Poly, dim: Dim) -> Poly:
    """Is this whole number a position along `dim`?"""
    if (found := lone(position)) and found[0].limit == dim:
        return position.ring.number(1)
    return is_positive(position + 1) * is_positive(size(position, dim) - position)
