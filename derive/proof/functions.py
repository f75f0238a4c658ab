"""Scalar SymPy expressions as polynomials, with exponentials, logarithms and roots in normal form.

The logarithm and the roots here are those of the absolute value. They agree with the real ones wherever those
have a value, and they split over a product whatever the signs of its factors.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import sympy

from derive.proof.factoring import Exponential, factors, raised, rarely_zero, sign_of
from derive.proof.polynomials import Head, Indices, NoProof, Number, Poly, Ring, Term
from derive.proof.signs import is_positive, is_zero, sign, variable_sign
from derive.proof.sums import total

_LARGEST_PRIME = 1000  # that is split off a number
_SMALL = 12  # SymPy evaluates a function at whole numbers up to this, and writes out shifts by them


@cache
def placeholder(k: int) -> Any:
    return sympy.Symbol(f"x{k}", real=True)


class Exp(Exponential):
    """Of one term, whose coefficient is the exponent."""

    nonzero = True

    def power(self, operand: Poly, exponent: Number) -> Poly:
        return exp(operand * exponent)


class Root(Exponential):
    """The absolute value of one factor. Its exponent is between 0 and 1."""

    special = True

    def simplified(self, subscripts: Indices, exponent: Number, rest: Term) -> Poly | None:
        if 0 < exponent < 1:
            return None
        return root(self.opened(subscripts)[0][0], exponent) * self.ring.term(rest)

    def power(self, operand: Poly, exponent: Number) -> Poly:
        return root(operand, exponent)

    def signed(self) -> tuple[int, bool]:
        return 1, self.nonzero or sign_of(*factors(self.args[0]))[1]


class Log(Head):
    """Of the absolute value of one factor."""

    def rebuilt(self, args: Sequence[Poly], bound: Indices) -> Poly:
        return log(args[0])


class Function(Head):
    """`data` is a SymPy function, or a constant, in placeholders for the operands."""

    def rebuilt(self, args: Sequence[Poly], bound: Indices) -> Poly:
        return evaluated(self.ring, self.data, args)


class Product(Head):
    """Over an index, of factors that may be negative or zero."""

    def rebuilt(self, args: Sequence[Poly], bound: Indices) -> Poly:
        return product(args[0], bound[0])


def product(body: Poly, index: int) -> Poly:
    if sign_of(*factors(body)) == (1, True):
        return exp(total(log(body), [index]))
    return body.ring.variable(Product, None, (1, (body,), (index,)))


def _even(kind: type[Head], operand: Poly, exponent: Number = 1) -> Poly:
    found = operand.ring.variable(kind, None, (1, (operand,), ()), (1, (-operand,), ()))
    ((head, subscripts, _),) = found.factors()
    return head.at(subscripts, exponent)


def _primes(number: Number) -> dict[int, int]:
    found: dict[int, int] = {}
    for whole, unit in ((abs(number.numerator), 1), (number.denominator, -1)):
        for prime in sympy.primerange(min(whole + 1, _LARGEST_PRIME)):
            if times := int(sympy.multiplicity(prime, whole)) if whole % prime == 0 else 0:
                found[int(prime)], whole = unit * times, whole // int(prime) ** times
        found |= {whole: unit} if whole > 1 else {}
    return found


def exp(poly: Poly) -> Poly:
    ring, parts = poly.ring, []
    for term, coefficient in poly.terms.items():
        match term:
            case ((Log() as head, subscripts, 1),):
                parts.append(root(head.opened(subscripts)[0][0], coefficient))
            case _:
                operand = Poly(ring, {term: 1})
                found = ring.variable(Exp, None, (1, (operand,), ()))
                parts.append(ring.term((h, s, coefficient) for h, s, _ in found.factors()))
    return ring.multiply(parts)


def log(poly: Poly) -> Poly:
    ring, (coefficient, found) = poly.ring, factors(poly)
    if not coefficient or not all(rarely_zero(head) for head, _, _ in found):
        raise NoProof
    parts = [_even(Log, ring.number(prime)) * times for prime, times in _primes(coefficient).items()]
    for head, subscripts, exponent in found:
        if isinstance(head, Exp | Root | Product):
            (operand,), bound = head.opened(subscripts)
            parts.append(total(operand if isinstance(head, Exp) else log(operand), bound) * exponent)
        elif not (head.whole and head.special):
            parts.append(_even(Log, head.at(subscripts)) * exponent)
    return ring.add(parts)


def root(poly: Poly, exponent: Number) -> Poly:
    """|poly| to a rational power."""
    ring, (coefficient, found) = poly.ring, factors(poly)
    if not coefficient:
        return raised(poly, 1 if exponent > 0 else -1)
    parts = []
    for prime, times in _primes(coefficient).items():
        whole, fraction = divmod(exponent * times, 1)
        parts += [raised(ring.number(prime), int(whole)), _even(Root, ring.number(prime), fraction)]
    for head, subscripts, own in found:
        power = exponent * own
        if isinstance(head, Exponential):
            parts.append(head.power(head.opened(subscripts)[0][0], power))
        elif head.whole and head.special:
            parts.append(raised(head.at(subscripts), 2 if power > 0 else -2))
        else:
            if (whole := math.floor(power)) < 0 and not rarely_zero(head):
                raise NoProof
            parts += [head.at(subscripts, whole), _even(Root, head.at(subscripts), power - whole)]
            parts.append(variable_sign(head, subscripts, whole, continuous=True))
    return ring.multiply(parts)


def power(base: Poly, exponent: Poly) -> Poly:
    if (number := exponent.constant) is not None:
        return raised(base, int(number)) if number.denominator == 1 else root(base, number)
    if sign_of(*factors(base)) == (1, True):
        return exp(exponent * log(base))
    return base.ring.variable(Function, placeholder(0) ** placeholder(1), (1, (base, exponent), ()))


def evaluated(ring: Ring, expression: Any, operands: Sequence[Poly]) -> Poly:
    """A SymPy expression in placeholders, at these operands."""
    return _read(ring, expression, {placeholder(k): operand for k, operand in enumerate(operands)})


def _read(ring: Ring, e: Any, operands: Mapping[Any, Poly]) -> Poly:
    if e in operands:
        return operands[e]
    if e.is_Rational:
        return ring.number(Fraction(int(e.p), int(e.q)))
    if e is sympy.E:
        return exp(ring.number(1))
    if e.is_NumberSymbol:
        found = ring.variable(Function, e, (1, (), ()))
        for head, _, _ in found.factors():
            head.sign, head.nonzero = int(sympy.sign(e)), True
        return found
    if isinstance(e, sympy.Piecewise):
        (chosen, condition), *others = e.args
        holds, otherwise = _holds(ring, condition, operands), sympy.Piecewise(*others)
        return holds * _read(ring, chosen, operands) + (1 - holds) * _read(ring, otherwise, operands)
    args = [_read(ring, arg, operands) for arg in e.args]
    match e, args:
        case sympy.Add(), _:
            return ring.add(args)
        case sympy.Mul(), _:
            return ring.multiply(args)
        case sympy.Pow(), [base, exponent]:
            return power(base, exponent)
        case sympy.exp(), [u]:
            return exp(u)
        case sympy.log(), [u]:
            return log(u)
        case sympy.sign(), [u]:
            return sign(u)
        case sympy.Abs(), [u]:
            return u * sign(u, continuous=True)
        case sympy.Heaviside(), [u, at_zero]:
            return is_positive(u) + at_zero * is_zero(u)
        case sympy.Max() | sympy.Min(), [u, v]:
            lead = v - u if isinstance(e, sympy.Max) else u - v
            return u + (v - u) * is_positive(lead, continuous=True)
    if not e.is_Function:
        raise NoProof
    return _function(ring, e.func, args)


def _holds(ring: Ring, relation: Any, operands: Mapping[Any, Poly]) -> Poly:
    if not relation.is_Relational:
        raise NoProof
    gap = _read(ring, relation.lhs, operands) - _read(ring, relation.rhs, operands)
    if relation.rel_op in ("==", "!="):
        return is_zero(gap) if relation.rel_op == "==" else 1 - is_zero(gap)
    strictly = is_positive(gap if relation.rel_op in (">", "<=") else -gap)
    return strictly if relation.rel_op in (">", "<") else 1 - strictly


def _function(ring: Ring, function: Any, args: list[Poly]) -> Poly:
    numbers = [arg.constant for arg in args]
    small = tuple(k if isinstance(k, int) and abs(k) <= _SMALL else None for k in numbers)
    form, parity = _form(function, small)
    operands = tuple(arg for arg, number in zip(args, small, strict=True) if number is None)
    if form.func is not function:
        return evaluated(ring, form, operands)
    negated = [(parity, (-operands[0],), ())] if parity else []
    return ring.variable(Function, form, (1, operands, ()), *negated)


@cache
def _form(function: Any, numbers: tuple[int | None, ...]) -> tuple[Any, int]:
    """What SymPy makes of the function at these numbers, in real exponentials if it can; and its parity."""
    symbols = map(placeholder, range(len(numbers)))
    form = function(*(next(symbols) if number is None else number for number in numbers))
    exponential = form.rewrite(sympy.exp)
    if not exponential.has(sympy.I, function):
        return exponential, 0
    x = placeholder(0)
    if numbers != (None,):
        return form, 0
    parity = next((k for k in (1, -1) if form.subs(x, -x) == k * form), 0)
    # One that is odd about another level than 0 is written through one that is odd, as erfc is through erf.
    odd = form.rewrite(sympy.erf)
    return (form if parity or odd.has(sympy.I) else odd), parity
