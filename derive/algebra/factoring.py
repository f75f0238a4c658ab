"""Multiplying out, and the ways in which terms of a sum can share a factor."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import product as combinations

from derive.algebra import canonical as c
from derive.core import nodes
from derive.core.indices import SumOver
from derive.core.nodes import ONE, Add, Diag, Diagonal, Eye, Hadamard, Mul, Node, Num, Power, Reduce

MAX_TERMS = 48

# What terms share, what is left of one term, and how the two are put together again.
Share = tuple[tuple[str, Node], Node, Callable[[Node], Node]]


@c.cached
def expand(node: Node, kept: frozenset[Node] = frozenset()) -> Node:
    """Multiply out, except the sums in `kept` and products that would pass `MAX_TERMS` terms."""
    match node:
        case Add():
            return c.add(*(expand(term, kept) for term in node.args))
        case Power(Add() as base, nodes.TWO) if base not in kept:
            choices = [c.terms(expand(base, kept))] * 2
            node = Hadamard(base, base) if len(choices[0]) ** 2 <= MAX_TERMS else node
        case SumOver(index, body):
            terms = c.terms(expand(body, kept)) if body not in kept else (body,)
            return c.add(
                nodes.zero(node.shape), *(c.rebuild(node, [index, t, *node.conditions]) for t in terms)
            )
        case Mul() | Hadamard() | Diag() | Diagonal() | Reduce("tr"):
            choices = [(arg,) if arg in kept else c.terms(expand(arg, kept)) for arg in node.args]
        case _:
            return node
    if math.prod(map(len, choices)) > MAX_TERMS:
        return node
    return c.add(nodes.zero(node.shape), *(c.rebuild(node, args) for args in combinations(*choices)))


def _powers(factors: Sequence[Node]) -> dict[Node, Fraction]:
    pairs = [(factor, *c.base_and_exponent(factor)) for factor in factors]
    return dict((base, k.value) if isinstance(k, Num) else (factor, Fraction(1)) for factor, base, k in pairs)


def _entrywise_powers(term: Node) -> dict[Node, Fraction]:
    word = c.split(term).word
    if not word or all(map(c.is_ones, word)):
        return {}
    return _powers(c.entry_factors(word[0]) if len(word) == 1 else [c.chain(word)])


def _common(powers: Sequence[dict[Node, Fraction]], denominators: bool) -> list[Node]:
    """The powers that divide all, or with `denominators` those that leave no negative exponent."""
    factors = []
    for base in dict.fromkeys(base for each in powers for base in each):
        exponents = [each.get(base, Fraction(0)) for each in powers]
        if len({k % 1 for k in exponents}) == 1:
            least = (
                min(exponents) if denominators or min(exponents) >= 0 else min(max(exponents), Fraction(0))
            )
            factors.append(c.power(base, Num(least)))
    return factors


def _divided(total: Node, factor: Node) -> Node:
    return c.add(*(c.hadamard(term, c.reciprocal(factor)) for term in c.terms(total)))


@c.cached
def content(total: Node, denominators: bool = False, entrywise: bool = False) -> tuple[Node, Node]:
    """A sum as a common factor and what is left. The factor is a scalar unless `entrywise`."""
    parts = [c.split(term) for term in c.terms(total)]
    top = math.gcd(*(part.coefficient.numerator for part in parts))
    bottom = (math.lcm if denominators else math.gcd)(*(part.coefficient.denominator for part in parts))
    factors = _common([_powers(part.scalars) for part in parts], denominators)
    if entrywise:
        factors += _common([_entrywise_powers(term) for term in c.terms(total)], denominators)
    common = c.hadamard(Num(Fraction(top, bottom)), *factors) if parts else ONE
    return common, _divided(total, common) if parts else total


def shares(term: Node) -> Iterator[Share]:
    """Each factor that a term could share with others."""
    coefficient, scalars, word = c.split(term)
    yield ("number", Num(abs(coefficient))), term, lambda rest: rest
    for base, k in _powers(scalars).items():
        yield ("above" if k > 0 else "below", base), term, lambda rest: rest
    for base, k in _entrywise_powers(term).items():
        if len(word) == 1 or 1 in term.shape:
            yield ("entries above" if k > 0 else "entries below", base), term, lambda rest: rest
    outside = [Num(coefficient), *scalars]
    if not all(map(c.is_ones, word)):
        yield from _ends(outside, word)
    elif not word and len(inner := [factor for factor in scalars if c.is_closed(factor)]) == 1:
        outside.remove(inner[0])
        for atoms in (inner[0].args, tuple(c.flip(inner[0].args))):
            yield from _ends(outside, atoms)


def _ends(outside: list[Node], word: c.Word) -> Iterator[Share]:
    first, last = word[0], word[-1]
    if len(word) > 1 or first.shape[1] != 1:
        rest = word[1:] or (Eye(first.shape[1]),)
        yield ("left", first), c.product(*outside, c.chain(rest)), lambda total: c.product(first, total)
    if len(word) > 1 or last.shape[0] != 1:
        rest = word[:-1] or (Eye(last.shape[0]),)
        yield ("right", last), c.product(*outside, c.chain(rest)), lambda total: c.product(total, last)
