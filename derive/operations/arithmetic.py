"""The operators of matrix algebra."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
import sympy

from derive.core import nodes
from derive.core.nodes import (
    ONE,
    RELATIONS,
    TWO,
    ZERO,
    Add,
    Apply,
    Diag,
    Diagonal,
    Div,
    Hadamard,
    Inverse,
    Matrix,
    MatrixPower,
    Mul,
    Neg,
    Node,
    Ones,
    Power,
    Reduce,
    Relation,
    Rows,
    Shape,
    Sym,
    Transpose,
    hadamard,
    inner,
    plus,
)
from derive.operations import exact
from derive.operations.operation import Adjoint, Inward, NoValue, Operation, Rule, Varies

# What reasons show the rules at work on. Only k is constant.
U, V, K = Sym("u"), Sym("v"), Sym("k")
SQUARE, COLUMN = Sym("A", ("n", "n")), Sym("x", ("n", 1))


def total(array: Node) -> Node:
    return array if array.scalar else Reduce("sum", array)


def passing(name: str, make: Callable[[Node], Node]) -> tuple[Rule]:
    """The rule of a linear operation, through which the differential passes."""
    return (Rule(name, lambda d, u: nodes.reassemble(make(u), [d(u)]), linear=True),)


def _leibniz(d: Inward, kind: type[Node], factors: tuple[Node, ...]) -> Node:
    terms, multiply = [], operator.mul if kind is Mul else hadamard
    for k, factor in enumerate(factors):
        # A factor that is itself a product is part of this one, so its terms join these.
        nested = isinstance(factor, kind)
        moved = _leibniz(d, kind, factor.args) if nested else d(factor)
        for part in moved.args if nested and isinstance(moved, Add) else [moved]:
            terms.append(reduce(multiply, [*factors[:k], part, *factors[k + 1 :]]))
    return plus(*terms)


def _product_rules(kind: type[Node], several: str, one: str) -> tuple[Rule, Rule]:
    def varying(varies: Varies, *factors: Node) -> int:
        return sum(varying(varies, *f.args) if type(f) is kind else varies(f) for f in factors)

    def formula(d: Inward, *factors: Node) -> Node:
        return _leibniz(d, kind, factors)

    return Rule(several, formula, lambda *given: varying(*given) > 1), Rule(one, formula, linear=True)


def _one_less(exponent: Node) -> Node:
    """With the numbers in it added up."""
    terms = exponent.args if isinstance(exponent, Add) else (exponent,)
    values = [nodes.rational(term) for term in terms]
    value = sum(filter(None, values), Fraction(-1))
    number = nodes.number(value.numerator) / value.denominator
    others = [term for term, known in zip(terms, values, strict=True) if known is None]
    return plus(number, *others) if value > 0 and values[0] is not None else plus(*others, number)


def _power(d: Inward, u: Node, p: Node) -> Node:
    lower = _one_less(p)
    return hadamard(hadamard(p, ONE if nodes.is_zero(lower) else u**lower), d(u))


def _exponent(d: Inward, u: Node, p: Node) -> Node:
    return hadamard(u**p, hadamard(Apply("log", u), d(p)) + hadamard(p, d(u)) / u)


def _is_squared_norm(varies: Varies, u: Node, p: Node) -> bool:
    return isinstance(u, Reduce) and u.name == "norm2" and p is TWO


def _weighted(u: Node, weights: Node) -> Adjoint:
    if weights.scalar:
        return Adjoint("scale", u, lambda g: Mul(weights, g))
    if u.scalar:
        return Adjoint("scalar-out", u, lambda g: total(Hadamard(g, weights)))
    return Adjoint("weights", u, lambda g: Hadamard(g, weights))


def _sum_adjoint(linear: Varies, *terms: Node) -> Iterator[Adjoint]:
    whole = Add(*terms).shape
    for term in filter(linear, terms):
        yield Adjoint("", term, lambda g: g) if term.shape == whole else Adjoint("broadcast", term, total)


def _product_adjoint(linear: Varies, *factors: Node) -> Iterator[Adjoint]:
    left, right = reduce(Mul, factors[:-1]), factors[-1]
    if left.scalar or right.scalar:
        yield _weighted(left, right) if linear(left) else _weighted(right, left)
    elif linear(left):
        yield Adjoint("right", left, lambda g: Mul(g, right.T))
    else:
        yield Adjoint("left", right, lambda g: Mul(left.T, g))


def _hadamard_adjoint(linear: Varies, *factors: Node) -> Iterator[Adjoint]:
    (u,) = filter(linear, factors)
    yield _weighted(u, reduce(Hadamard, (factor for factor in factors if factor is not u)))


def _quotient(mp: Any, top: Any, bottom: Any) -> Any:
    if not bottom:
        raise NoValue("pole")
    return top / bottom


def _raised(mp: Any, base: Any, exponent: Any) -> Any:
    if not base and exponent < 0:
        raise NoValue("pole")
    if abs(exponent) * (abs(mp.mag(base)) + 1 if base else 1) > 100 * exact.LARGEST_ARGUMENT:
        raise NoValue("large")
    if base < 0 and exponent != int(exponent):
        raise NoValue("outside")
    return base**exponent


def _by_entries(shape: Shape, *entries: Node) -> Node:
    """Each entry times the matrix that has a 1 in its place."""
    places = range(len(entries))
    units = (Matrix(shape, *(ONE if k == place else ZERO for k in places)) for place in places)
    return plus(nodes.zero(shape), *map(operator.mul, entries, units))


def _rounded_relation(width: Node, sign: str, left: Node, right: Node) -> Node:
    """An equation holds on no open set, so it is left as it is."""
    if sign in ("=", "!="):
        return Relation(sign, left, right)
    lead = left - right if ">" in sign else right - left
    return (nodes.ONE + lead / nodes.Apply("sqrt", lead**2 + width**2)) / 2


ARITHMETIC = (
    Operation(
        name="+",
        node=Add,
        exact=lambda mp, *terms: reduce(operator.add, terms),
        symbolic=sympy.Add,
        rules=(Rule("sum", lambda d, *terms: plus(*map(d, terms)), linear=True),),
        adjoint=_sum_adjoint,
    ),
    Operation(
        name="-",
        node=Neg,
        exact=lambda mp, u: -u,
        symbolic=operator.neg,
        rules=passing("negation", Neg),
        adjoint=lambda linear, u: [Adjoint("negation", u, Neg)],
    ),
    Operation(
        name="*",
        node=Mul,
        exact=exact.product,
        symbolic=sympy.Mul,
        rules=_product_rules(Mul, "product", "constant-factor"),
        adjoint=_product_adjoint,
    ),
    Operation(
        name=".*",
        node=Hadamard,
        exact=lambda mp, *factors: reduce(operator.mul, factors),
        symbolic=sympy.Mul,
        rules=_product_rules(Hadamard, "hadamard", "constant-weights"),
        adjoint=_hadamard_adjoint,
    ),
    Operation(
        name="./",
        node=Div,
        exact=_quotient,
        symbolic=operator.truediv,
        rules=(
            Rule("constant-divisor", lambda d, u, v: d(u) / v, lambda varies, u, v: not varies(v), True),
            Rule("quotient", lambda d, u, v: (hadamard(v, d(u)) - hadamard(u, d(v))) / v**2, sample=U / V),
        ),
        adjoint=lambda linear, u, v: [_weighted(u, Div(ONE, v))],
    ),
    Operation(
        name=".^",
        node=Power,
        exact=_raised,
        symbolic=sympy.Pow,
        rules=(
            Rule("squared-norm", lambda d, norm, _: d(inner(norm.arg, norm.arg)), _is_squared_norm),
            Rule("exponent", _exponent, lambda varies, u, p: varies(p), sample=U**V),
            Rule("power", _power, sample=U**K),
        ),
    ),
    Operation(
        name="^",
        node=MatrixPower,
        exact=lambda mp, times, a: exact.product(mp, *[a] * times),
        definition=lambda times, a: Mul(*[a] * times),
        abbreviation=True,
        rules=(Rule("matrix-power", lambda d, times, a: _leibniz(d, Mul, (a,) * times)),),
    ),
    Operation(
        name="'",
        node=Transpose,
        exact=lambda mp, a: a.T,
        rules=passing("transpose", Transpose),
        adjoint=lambda linear, a: [Adjoint("transposed", a, lambda g: g.T)],
    ),
    Operation(
        name="inv",
        node=Inverse,
        exact=exact.inverse,
        rules=(Rule("inverse", lambda d, a: -(Inverse(a) * d(a) * Inverse(a)), sample=Inverse(SQUARE)),),
    ),
    Operation(
        name="diag",
        node=Diag,
        exact=lambda mp, column: exact.numbers(mp, np.diag(column[:, 0])),
        rules=passing("diag", Diag),
        adjoint=lambda linear, column: [Adjoint("diag", column, Diagonal)],
    ),
    Operation(
        name="diagonal",
        node=Diagonal,
        exact=lambda mp, a: np.diag(a).reshape(-1, 1),
        rules=passing("diagonal", Diagonal),
        adjoint=lambda linear, a: [Adjoint("diagonal", a, Diag)],
    ),
    Operation(
        name="broadcast",
        node=Rows,
        exact=lambda mp, dim, row: np.repeat(row, dim, axis=0),
        definition=lambda dim, row: Mul(Ones(dim), row),
        abbreviation=True,
        rules=(Rule("broadcast", lambda d, dim, row: Ones(dim) * d(row), linear=True),),
    ),
    Operation(
        name="[]",
        node=Matrix,
        exact=lambda mp, shape, *entries: np.hstack(entries).reshape(shape),
        definition=_by_entries,
        rules=(
            Rule("entries", lambda d, shape, *entries: _by_entries(shape, *map(d, entries)), linear=True),
        ),
    ),
    Operation(
        name="relation",
        node=Relation,
        exact=lambda mp, sign, left, right: mp.mpf(RELATIONS[sign](left, right)),
        symbolic=lambda sign, a, b: sympy.Piecewise(
            (1, sympy.Rel(a, b, {"=": "=="}.get(sign, sign))), (0, True)
        ),
        rules=(Rule("indicator", lambda d, *_: ZERO),),
        kink=lambda sign, left, right: left - right,
        jumps=True,
        rounded=_rounded_relation,
        values=(0, 1),
    ),
)
