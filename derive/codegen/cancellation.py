"""Sums whose terms can cancel, respelled so that they keep their digits.

Where a function settles, as tanh does far out and exp near 0, it is a head, which is the value that it
settles at, plus a small tail that its record gives to full precision. Heads and tails pass through
arithmetic, and a sum adds them apart: the heads cancel exactly, and the tails are what is left.
"""

from __future__ import annotations

import random
from functools import lru_cache
from itertools import product
from math import prod
from typing import NamedTuple

from derive.algebra.canonical import canonical
from derive.algebra.signs import is_nonnegative
from derive.codegen.growth import grows
from derive.core import nodes
from derive.core.indices import Entry
from derive.core.nodes import (
    HALF,
    ONE,
    ZERO,
    Add,
    Apply,
    Combine,
    Div,
    Hadamard,
    Mul,
    Neg,
    Node,
    Power,
    Relation,
    Sym,
    Transpose,
    hadamard,
    plus,
)
from derive.operations import FUNCTIONS, said
from derive.operations.operation import Limit

_MOST_HEADS = 256  # values that the head of one sum may take, above which it is left as it is
_DIGITS = 9  # to which two of them must agree to be the same


class SparseSum(Add):
    """One whose terms are often exactly 0, so that those must have no say in its scale."""


class Parts(NamedTuple):
    head: Node
    tail: Node


def _where(condition: Node, chosen: Node, otherwise: Node) -> Node:
    return chosen if chosen is otherwise else Combine("where", condition, chosen, otherwise)


def _total(*terms: Node) -> Node:
    kept = [term for term in terms if not nodes.is_zero(term)]
    if len(kept) == 2 and kept[0] is -kept[1]:
        return ZERO
    return SparseSum(*kept) if len(kept) > 1 else kept[0] if kept else ZERO


def _limits(node: Node) -> tuple[Limit, ...]:
    limits = FUNCTIONS[node.name].limits if isinstance(node, Apply) and node.symbols else None
    return limits(node.arg) if limits else ()


def _factors(node: Node) -> tuple[Node, ...]:
    """Those of a product that is taken entry by entry."""
    if isinstance(node, Power) and nodes.rational(node.exponent) in (2, 3, 4):
        return (node.base,) * int(nodes.rational(node.exponent) or 0)
    scaling = isinstance(node, Mul) and sum(not arg.scalar for arg in node.args) < 2
    return node.args if scaling or isinstance(node, Hadamard) else ()


def _as_power(node: Node) -> tuple[Node, Node] | None:
    if isinstance(node, Power):
        return node.base, node.exponent
    return (node.arg, HALF) if isinstance(node, Apply) and node.name == "sqrt" else None


def _unit(node: Node) -> tuple[Node, Node] | None:
    """The number and the rest of a sum such as 1 + u², in which nothing else has a head."""
    numbers = [term for term in node.args if nodes.rational(term)] if isinstance(node, Add) else []
    if len(numbers) != 1 or _settles(node):
        return None
    return numbers[0], plus(*(term for term in node.args if term is not numbers[0]))


def _legs(node: Node) -> list[tuple[Node, Node]]:
    """For the root of a sum, each u that makes it √(u² + rest), with that rest."""
    base, exponent = _as_power(node) or (node, ONE)
    terms = base.args if isinstance(base, Add) and nodes.rational(exponent) == HALF.value else ()
    squares = [k for k, term in enumerate(terms) if isinstance(term, Power) and term.exponent is nodes.TWO]
    return [(terms[k].args[0], plus(*terms[:k], *terms[k + 1 :])) for k in squares]


@lru_cache(maxsize=1 << 12)
def _settles(node: Node) -> bool:
    """Has it a tail?"""
    if isinstance(node, Add | Neg | Transpose) or _factors(node):
        return any(map(_settles, _factors(node) or node.args))
    if isinstance(node, Div):
        return _settles(node.top) or _settles(node.bottom) or bool(_unit(node.bottom))
    if power := _as_power(node):
        return _settles(power[0]) or bool(_unit(power[0]) or _legs(node))
    return bool(_limits(node))


@lru_cache(maxsize=1 << 12)
def _heads(node: Node, data: float | None) -> frozenset[float]:
    """The values that its head can take. Any other part stands for a random number, or for `data`."""
    if (number := nodes.rational(node)) is not None and abs(number) < 1e100:
        return frozenset([float(number)])

    def inner(part: Node) -> frozenset[float]:
        return _heads((_unit(part) or [part])[0], data)

    if limits := _limits(node):
        values = [0.0, *(head for limit in limits for head in _heads(limit.head, data))]
    elif isinstance(node, Neg | Transpose):
        values = [-head if isinstance(node, Neg) else head for head in _heads(node.arg, data)]
    elif isinstance(node, Add) or _factors(node):
        join, values = (sum, [0.0]) if isinstance(node, Add) else (prod, [1.0])
        for part in _factors(node) or node.args:
            values = sorted({join(pair) for pair in product(values, _heads(part, data))})[:_MOST_HEADS]
    elif isinstance(node, Div):
        values = [a / b if b else 0.0 for a, b in product(_heads(node.top, data), inner(node.bottom))]
    elif (power := _as_power(node)) and _settles(node):
        pairs = product(inner(power[0]), _heads(power[1], data))
        values = [a**b if 0 < a < 1e3 and abs(b) < 1e2 else 0.0 for a, b in pairs]
        values += [sign * head for leg, _ in _legs(node) for head in _heads(leg, data) for sign in (1, -1)]
    else:
        is_data = isinstance(node, Entry) or (isinstance(node, Sym) and not node.scalar)
        values = [data if data is not None and is_data else random.Random(node.order[1]).uniform(1, 2)]
    return frozenset(sorted(values)[:_MOST_HEADS])


def _cancels(total: Node, labels: bool) -> bool:
    """Can heads that are not 0 add up to 0? With `labels`, data may be 0 or 1 for that."""
    for data in (None, 0.0, 1.0) if labels else (None,):
        sums = {(0.0, False)}
        for term in total.args:
            small = {0.0} if term.symbols and not _settles(term) else set()
            pairs = product(sorted(sums)[:_MOST_HEADS], _heads(term, data) | small)
            sums = {(value + head, seen or bool(head)) for (value, seen), head in pairs}
        if any(seen and not round(value, _DIGITS) for value, seen in sums):
            return True
    return False


class Respelling:
    """Works on expressions from which names and definitions have been written out."""

    def __init__(self) -> None:
        self._done: dict[Node, Node] = {}
        self._split: dict[Node, Parts] = {}

    def __call__(self, root: Node) -> Node:
        for node in nodes.walk(root, skip=self._done):
            self._done[node] = self._respelled(node)
        return self._done[root]

    def _respelled(self, node: Node) -> Node:
        match node:
            case Add():
                return self._sum(node, False)
            case Div(top, Add() as bottom):
                return Div(self(top), self._sum(bottom, True))
            case Apply("log", inside):
                return self._logarithm(inside)
            case Apply() if grows(node.arg) and isinstance(plain := said(node, "definition"), Apply):
                return self(plain)
        return node.func(*map(self, node.args)) if node.args else node

    def _sum(self, node: Node, critical: bool) -> Node:
        """A `critical` one is a divisor or under a logarithm, where a small error is a large one."""
        if (complement := _complement(node)) is not None:
            return self(complement)
        if _settles(node) and _cancels(node, critical):
            return nodes.spread(_total(*self._parts(node)), node.shape)
        return Add(*map(self, node.args))

    def _logarithm(self, inside: Node) -> Node:
        """Near 1, it is log1p of the difference from 1."""
        whole = self._sum(inside, True) if isinstance(inside, Add) else self(inside)
        if isinstance(inside, Add) and ONE in inside.args:
            k = inside.args.index(ONE)
            rest = self(plus(*inside.args[:k], *inside.args[k + 1 :]))
            near = Relation("<", Apply("abs", rest), HALF)
            plain = not grows(rest) and not (_settles(inside) and _cancels(inside, True))
            return Apply("log1p", rest) if plain else _where(near, Apply("log1p", rest), Apply("log", whole))
        if any(limit.head is ONE for limit in _limits(inside)) and said(inside, "logarithm") is None:
            head, tail = self._parts(inside)
            return _where(Relation("=", head, ONE), Apply("log1p", tail), Apply("log", whole))
        return Apply("log", whole)

    def _parts(self, node: Node) -> Parts:
        if node not in self._split:
            self._split[node] = self._new_parts(node) if _settles(node) else Parts(self(node), ZERO)
        return self._split[node]

    def _new_parts(self, node: Node) -> Parts:
        if isinstance(node, Add):
            # A term with no tail may itself be small, so it is added once the heads have cancelled.
            terms = sorted(node.args, key=lambda term: bool(term.symbols) and not _settles(term))
            # Beside plain numbers, a root can only cancel near its own number: √(1 + u²) - 1.
            lone = sum(bool(term.symbols) for term in terms) == 1
            split = (
                self._power(t, t.args[0], HALF) if lone and _legs(t) and _unit(t.args[0]) else self._parts(t)
                for t in terms
            )
            heads, tails = zip(*split, strict=True)
            return Parts(_total(*heads), _total(*tails))
        if isinstance(node, Neg | Transpose):
            return Parts(*(-part if isinstance(node, Neg) else part.T for part in self._parts(node.arg)))
        if factors := _factors(node):
            head, tail = self._parts(factors[0])
            for factor in factors[1:]:  # (h + t)(h' + t') = hh' + ht' + t(h' + t')
                other = self._parts(factor)
                head, tail = (
                    hadamard(head, other.head),
                    _total(hadamard(head, other.tail), hadamard(tail, self(factor))),
                )
            return Parts(head, tail)
        if isinstance(node, Div):
            return self._quotient(node)
        if power := _as_power(node):
            parts = self._power(node, *power)
            for leg, rest in (map(self, pair) for pair in _legs(node)):
                size, far = Apply("abs", leg), Relation("<", Apply("abs", rest), leg**2)
                tail = rest / (self(node) + size)
                parts = Parts(_where(far, size, parts.head), _where(far, tail, parts.tail))
            return parts
        parts = Parts(ZERO, self(node))
        for limit in FUNCTIONS[node.name].limits(self(node.arg)):  # type: ignore[misc]
            parts = Parts(
                _where(limit.near, limit.head, parts.head), _where(limit.near, limit.tail, parts.tail)
            )
        return parts

    def _close(self, node: Node) -> tuple[Node, Node, Node]:
        """Its head and tail, and the relation that holds where the tail is the smaller."""
        head, tail = map(self, unit) if (unit := _unit(node)) else self._parts(node)
        return head, tail, Relation("<", Apply("abs", tail), Apply("abs", head) / 2)

    def _quotient(self, node: Div) -> Parts:
        top = self._parts(node.top)
        if not _settles(node.bottom) and not _unit(node.bottom):
            return Parts(*(part / self(node.bottom) for part in top))
        below, rest, near = self._close(node.bottom)
        head = _where(near, top.head / below, ZERO)
        tail = _total(top.tail, -hadamard(head, rest)) / self(node.bottom)
        return Parts(head, _where(near, tail, self(node)))

    def _power(self, node: Node, base: Node, exponent: Node) -> Parts:
        below, rest, near = self._close(base)
        head = ONE if below is ONE else Power(below, self(exponent))
        if (
            exponent is HALF and below is ONE
        ):  # √(1 + t) - 1 = t/(√(1 + t) + 1), which is accurate however large t is
            tail = rest / (self(node) + ONE)
            if is_nonnegative(canonical(base - ONE)):
                return Parts(head, tail)
        else:
            tail = hadamard(head, Apply("expm1", hadamard(self(exponent), Apply("log1p", rest / below))))
        return Parts(_where(near, head, ZERO), _where(near, tail, self(node)))


def _complement(node: Node) -> Node | None:
    """1 - f, or its negative, where the record of a function spells that with no subtraction."""
    for one, other in (node.args, node.args[::-1]) if len(node.args) == 2 else ():
        term = other.arg if isinstance(other, Neg) else other
        call = term.base if isinstance(term, Power) else term
        spellings = FUNCTIONS[call.name].complements if isinstance(call, Apply) else None
        found = spellings(call.arg).get(term) if spellings else None
        if found is not None and one is (Neg(ONE) if term is other else ONE):
            return -found if term is other else found
    return None
