"""Factors, quotients, and what the factors of a polynomial say about its sign and its zeros."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache

import sympy

from derive.proof.polynomials import (
    LONGEST_NUMBER,
    Factor,
    Head,
    Indices,
    NoProof,
    Number,
    Poly,
    Position,
    Term,
    lone,
    merged,
    plain,
)

# SymPy's factoring has no bound of its own, so a larger polynomial stays whole.
_MOST_TERMS, _MOST_VARIABLES, _HIGHEST_DEGREE, _MOST_BITS = 40, 8, 8, 256

Monomials = tuple[tuple[tuple[int, ...], int], ...]  # exponents, each with its coefficient


class Size(Head):
    """The dimension `data` as a number."""

    sign, nonzero, whole = 1, True, True


class Bracket(Head):
    """A polynomial of several terms as one variable, which it stays only in a denominator."""

    special = True

    def simplified(self, subscripts: Indices, exponent: Number, rest: Term) -> Poly | None:
        if exponent < 0:
            return None
        return raised(self.opened(subscripts)[0][0], int(exponent)) * self.ring.term(rest)

    def rebuilt(self, args: Sequence[Poly], bound: Indices) -> Poly:
        return args[0]

    def signed(self) -> tuple[int, bool]:
        sign, nonzero = termwise(self.args[0])
        if not sign:
            sign, nonzero = termwise(_from_the_end(self.args[0]))
        return self.sign or sign, self.nonzero or nonzero


def size(like: Poly, dim: str | int) -> Poly:
    ring = like.ring
    return ring.number(dim) if isinstance(dim, int) else ring.variable(Size, dim, (1, (), ()))


def _from_the_end(poly: Poly) -> Poly:
    """With each position counted backwards, which is as good a position: n - i becomes 1 + i."""
    parts = []
    for term, coefficient in poly.terms.items():
        part = Poly(poly.ring, {term: 1})
        if (found := lone(part)) and found[0].limit is not None:
            part = size(poly, found[0].limit) - 1 - part
        elif any(head.limit is not None for head in part.heads()):
            return poly
        parts.append(part * coefficient)
    return poly.ring.add(parts)


def sign_of(coefficient: Number, factors: Iterable[Factor]) -> tuple[int, bool]:
    """Of a product: 1 if it is never negative, -1 if never positive, or else 0. And is it never zero?"""
    sign, nonzero = (1 if coefficient >= 0 else -1), coefficient != 0
    for head, _, exponent in factors:
        own, never_zero = head.signed()
        sign, nonzero = sign * (own if exponent % 2 else 1), nonzero and never_zero
    return sign, nonzero


def termwise(poly: Poly) -> tuple[int, bool]:
    """`sign_of`, for a sum whose terms have one sign."""
    signs = [sign_of(coefficient, term) for term, coefficient in poly.terms.items()]
    if len(signs) == 1:
        return signs[0]
    sign = signs[0][0] if len({sign for sign, _ in signs}) == 1 else 0
    return sign, bool(sign) and any(nonzero for _, nonzero in signs)


def rarely_zero(head: Head) -> bool:
    """Is it zero only by coincidence, rather than on a whole region, or for some sizes or indices?"""
    if head.signed()[1]:
        return True
    if not head.reals or head.steps:
        return False
    return all(_by_coincidence(arg) for arg in head.args if any(each.reals for each in arg.heads()))


def _by_coincidence(poly: Poly) -> bool:
    """One term must be rarely zero, and have symbols that no other has, so that no other cancels it."""
    if any(head.reals and _has_corners(head) for head, _, _ in poly.factors()):
        return False
    symbols = {term: frozenset().union(*(head.reals for head, _, _ in term)) for term in poly.terms}
    counts = Counter(symbols.values())
    return any(counts[own] == 1 and all(rarely_zero(h) for h, _, _ in term) for term, own in symbols.items())


def _has_corners(head: Head) -> bool:
    return any(each.steps and any(inner.reals for inner in each.inside) for each in head.inside)


def raised(poly: Poly, exponent: int) -> Poly:
    """To divide by what can be zero on a whole region would prove anything there, so that is refused."""
    ring = poly.ring
    if exponent == 1 or (exponent >= 0 and len(poly.terms) != 1):
        ring.spend(exponent)
        return ring.multiply([poly] * exponent)
    coefficient, found = factors(poly)
    if not coefficient or any(e * exponent < 0 < e and not rarely_zero(head) for head, _, e in found):
        raise NoProof
    if (
        abs(exponent) * (abs(coefficient.numerator * coefficient.denominator).bit_length() - 1)
        > LONGEST_NUMBER
    ):
        raise NoProof
    return ring.term([(h, s, e * exponent) for h, s, e in found], Fraction(coefficient) ** exponent)


def content(poly: Poly) -> tuple[Fraction, list[Factor]]:
    """The positive number and the powers of variables that can be taken out of all the terms."""
    values = poly.terms.values()
    number = Fraction(math.gcd(*(c.numerator for c in values)), math.lcm(*(c.denominator for c in values)))
    powers = [{(head, subscripts): e for head, subscripts, e in term} for term in poly.terms]
    least = {v: min(each.get(v, 0) for each in powers) for v in {v for each in powers for v in each}}
    return number, sorted((*variable, e) for variable, e in least.items() if e)


def without(poly: Poly, number: Number, common: Iterable[Factor]) -> Poly:
    """Divided by some of its content."""
    terms = {}
    for term, coefficient in poly.terms.items():
        powers = {(head, subscripts): e for head, subscripts, e in term}
        for head, subscripts, e in common:
            powers[head, subscripts] = powers.get((head, subscripts), 0) - e
        divided = tuple(sorted((*variable, plain(e)) for variable, e in powers.items() if e))
        terms[divided] = plain(Fraction(coefficient) / number)
    return Poly(poly.ring, terms)


def factors(poly: Poly) -> tuple[Number, list[Factor]]:
    """A number and powers of variables whose product it is. A factor of several terms is a `Bracket`."""
    ring, found = poly.ring, list[Factor]()
    while len(poly.terms) > 1 and (
        below := [factor for factor in content(poly)[1] if isinstance(factor[0], Bracket)]
    ):
        found += below
        cleared = [(head, subscripts, -e) for head, subscripts, e in below]
        poly = ring.add(ring.term([*term, *cleared], c) for term, c in poly.terms.items())
    if len(poly.terms) < 2:
        term, coefficient = next(iter(poly.terms.items()), ((), 0))
        return coefficient, merged([*found, *term]) if coefficient else []
    coefficient, common = content(poly)
    unit, parts = _irreducible(without(poly, coefficient, common))
    for part, times in parts:
        bracket = ring.variable(Bracket, None, (1, (part,), ()), (-1, (-part,), ()))
        if not bracket:
            return 0, []
        ((((head, subscripts, _),), sign),) = bracket.terms.items()
        unit *= int(sign) ** times
        found.append((head, subscripts, times))
    return plain(coefficient * unit), merged([*found, *common])


def _irreducible(poly: Poly) -> tuple[int, list[tuple[Poly, int]]]:
    """Of a polynomial that has no content."""
    scales: dict[tuple[Head, Indices], int] = {}  # which make the exponents whole
    for head, subscripts, e in sorted(poly.factors()):
        scales[head, subscripts] = math.lcm(scales.get((head, subscripts), 1), e.denominator)
    rows = [({(h, s): e for h, s, e in term}, int(c)) for term, c in poly.terms.items()]
    monomials = tuple(
        sorted((tuple(int(row.get(v, 0) * k) for v, k in scales.items()), c) for row, c in rows)
    )
    columns = list(zip(*(exponents for exponents, _ in monomials), strict=True))
    if (
        any(sum(column) == 1 for column in columns)  # linear in a variable that only one term has
        or len(monomials) > _MOST_TERMS
        or len(columns) > _MOST_VARIABLES
        or max(map(max, columns)) > _HIGHEST_DEGREE
        or any(c.bit_length() > _MOST_BITS for _, c in monomials)
    ):
        return 1, [(poly, 1)]
    poly.ring.spend(10 * len(monomials) * len(columns))

    def term(exponents: tuple[int, ...]) -> Term:
        return tuple((*v, plain(Fraction(e, scales[v]))) for v, e in zip(scales, exponents, strict=True) if e)

    unit, parts = _by_sympy(monomials)
    return unit, [(Poly(poly.ring, {term(e): c for e, c in part}), times) for part, times in parts]


@lru_cache(maxsize=1 << 10)
def _by_sympy(monomials: Monomials) -> tuple[int, list[tuple[Monomials, int]]]:
    ring = sympy.ring(f"x:{len(monomials[0][0])}", sympy.ZZ)[0]
    unit, parts = ring(dict(monomials)).factor_list()
    return int(unit), [(tuple((e, int(c)) for e, c in part.items()), times) for part, times in parts]


def substituted(poly: Poly, positions: dict[int, Poly]) -> Poly:
    """With these indices put at other positions: those of other indices, or any whole numbers."""
    plainly = {k: found[1][0] for k, at in positions.items() if (found := lone(at)) and _is_like(found[0], k)}
    others = poly.indices() - positions.keys()
    if len(others | {*plainly.values()}) == len(others) + len(positions):
        return poly.renamed(plainly)
    return Substitution({lone(poly.ring.position(k)): at for k, at in positions.items()})(poly)


def _is_like(head: Head, index: int) -> bool:
    return isinstance(head, Position) and head.data == head.ring.dims[index]


class Substitution:
    """Replaces variables at any depth, and brings all that held them back to normal form."""

    def __init__(self, changes: dict[tuple[Head, Indices] | None, Poly]) -> None:
        self.changes = {variable: value for variable, value in changes.items() if variable}
        self._known: dict[Factor, Poly] = {}

    def touches(self, head: Head, subscripts: Indices) -> bool:
        return any(old in head.inside and {*own} <= {*subscripts} for old, own in self.changes)

    def value(self, head: Head, subscripts: Indices) -> Poly | None:
        return self.changes.get((head, subscripts))

    def __call__(self, poly: Poly) -> Poly:
        parts = []
        for term, coefficient in poly.terms.items():
            moved = [factor for factor in term if self.touches(*factor[:2])]
            kept = poly.ring.term([factor for factor in term if factor not in moved], coefficient)
            for factor in moved:
                if factor not in self._known:
                    self._known[factor] = self._factor(*factor)
            parts.append(poly.ring.multiply([kept, *map(self._known.__getitem__, moved)]))
        return poly.ring.add(parts)

    def _factor(self, head: Head, subscripts: Indices, exponent: Number) -> Poly:
        if (value := self.value(head, subscripts)) is None:
            old, bound = head.opened(subscripts)
            args = [self(arg) for arg in old]
            if all(a.terms == b.terms for a, b in zip(args, old, strict=True)):
                return head.at(subscripts, exponent)
            if isinstance(head, Exponential):
                return head.power(args[0], exponent)
            value = head.rebuilt(args, bound)
        return raised(value, int(exponent))


class Exponential(Head):
    """A head whose exponent may be a fraction."""

    sign = 1

    def power(self, operand: Poly, exponent: Number) -> Poly:
        """That power of the same operation on another operand."""
        raise NotImplementedError
