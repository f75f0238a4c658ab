"""The canonical form of entries, conditions, and sums over an index.

Whatever does not depend on the index stands outside its sum, a Kronecker delta has picked its term, and a
bound index has the first of a list of names that is free, so sums that differ only in letters are equal.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import permutations

from derive.algebra import canonical as c
from derive.algebra.entries import Picker
from derive.core import indices, nodes
from derive.core.indices import Bound, Entry, Index, Kronecker, ProductOver, Stack, SumOver
from derive.core.nodes import MIRRORED, ONE, RELATIONS, ZERO, Add, Mul, Node, Num, Relation, Size, Sym

_NAMES = [chr(ord("①") + k) for k in range(20)]


def is_anonymous(index: Index) -> bool:
    return index.name in _NAMES


def renamed(form: Node, old: Index, new: Index) -> Node:
    return c.canonical(
        indices.put(form, {old: new}) if old.first == new.first else indices.placed(form, old, new)
    )


def anonymous(form: Node) -> Iterator[Node]:
    """What it may become inside canonical sums, with some of its indices renamed."""
    own = indices.free(form)[:3]
    for names in dict.fromkeys(permutations([*_NAMES[: len(own)], *[""] * (len(own) - 1)], len(own))):
        changes = {old: Index(name, old.dim, old.first) for old, name in zip(own, names, strict=True) if name}
        yield c.canonical(indices.put(form, changes)) if changes else form


def _standard(index: Index, *parts: Node) -> Index:
    taken = {other.name for other in indices.free(*parts) if other is not index}
    return Index(next(name for name in _NAMES if name not in taken), index.dim, index.first)


def masked(condition: Node, form: Node) -> Node:
    """`form` where the condition holds, and otherwise 0."""
    if isinstance(condition, Num):
        return form if condition.value else nodes.zero(form.shape)
    return c.product(c.choice(condition, ONE, ZERO), form)


def _is_mask(node: Node, index: Index) -> bool:
    """Is it 0 unless a condition holds that could stand under the index's sum?"""
    if not (
        c.is_choice(node) and nodes.is_zero(node.args[2]) and isinstance(holds := node.args[0], Relation)
    ):
        return False
    labels = all(isinstance(symbol, indices.Labels) for symbol in holds.symbols)
    return index in holds.args and labels if holds.symbols else index in holds.indices


def _solved(delta: Node, index: Index) -> Node | None:
    """The position of the index at which a Kronecker delta is 1."""
    for own, other in (delta.args, delta.args[::-1]) if isinstance(delta, Kronecker) else ():
        if (shifted := indices.offset(own)) and shifted[0] is index and index not in other.indices:
            return c.add(other, Num(-shifted[1]))
    return None


def _selects(node: Node, index: Index) -> bool:
    """Does a term of it have a factor that limits the index?"""
    if index not in node.indices:
        return False
    if isinstance(node, Add | SumOver) or (isinstance(node, Mul) and not c.is_closed(node)):
        return any(_selects(arg, index) for arg in node.args)
    return _is_mask(node, index) or _solved(node, index) is not None or bool(_by_delta(node, index))


@c.cached
def _by_delta(node: Node, index: Index) -> tuple[Node, ...]:
    """where(c, δa, δb + e) as its terms δ where(c, a, b) and where(c, 0, e), if it holds such a delta."""
    groups: dict[Node, tuple[list[Node], list[Node]]] = {}
    for side, branch in enumerate(node.args[1:] if c.is_choice(node) and node.scalar else ()):
        for term in _exposed(branch, index):
            factors = term.args if isinstance(term, Mul) and not c.is_closed(term) else (term,)
            delta = next((factor for factor in factors if _solved(factor, index) is not None), ONE)
            rest = c.product(ONE, *(factor for factor in factors if factor is not delta))
            groups.setdefault(delta, ([], []))[side].append(rest)
    if groups.keys() <= {ONE}:
        return ()
    return tuple(
        c.product(delta, c.choice(node.args[0], *(c.add(ZERO, *terms) for terms in sides)))
        for delta, sides in groups.items()
    )


def _exposed(node: Node, index: Index) -> list[Node]:
    """Its terms, multiplied out only so far that each such factor is a factor of its term."""
    if not _selects(node, index):
        return [node]
    if isinstance(node, Add):
        plain = [term for term in node.args if not _selects(term, index)]
        parts = [part for term in node.args if term not in plain for part in _exposed(term, index)]
        return [*parts, c.add(*plain)] if plain else parts
    if isinstance(node, SumOver):
        return [sum_over(node.index, part, *node.conditions) for part in _exposed(node.arg, index)]
    if lifted := _by_delta(node, index):
        return list(lifted)
    for k, factor in enumerate(node.args if isinstance(node, Mul) else ()):
        if len(parts := _exposed(factor, index)) > 1 or _by_delta(factor, index):
            terms = (c.product(*node.args[:k], part, *node.args[k + 1 :]) for part in parts)
            return [part for term in terms for part in _exposed(term, index)]
    return [node]


@c.cached
def sum_over(index: Index, body: Node, *conditions: Node) -> Node:
    if nodes.is_zero(body) or ZERO in conditions:
        return nodes.zero(body.shape)
    for holds in conditions:
        if index not in holds.indices:
            return masked(
                holds, sum_over(index, body, *(other for other in conditions if other is not holds))
            )
    if (own := _standard(index, body, *conditions)) is not index:
        return sum_over(own, *(renamed(part, index, own) for part in (body, *conditions)))
    if (parts := _exposed(body, index)) != [body]:
        return c.add(*(sum_over(index, part, *conditions) for part in parts))
    coefficient, scalars, word = c.factored(body)
    factors = [Num(coefficient), *scalars, *word]
    for k, factor in enumerate(factors):
        if (position := _solved(factor, index)) is not None:
            return _term_at(index, position, c.product(*factors[:k], *factors[k + 1 :]), conditions)
    for k, factor in enumerate(factors):
        if _is_mask(factor, index):
            inside = c.product(*factors[:k], c.broadcast(factor.args[1], factor.shape), *factors[k + 1 :])
            return sum_over(index, inside, *conditions, factor.args[0])
    varying = [k for k, atom in enumerate(word) if index in atom.indices]
    start, end = (varying[0], varying[-1] + 1) if varying else (0, 0)
    outside = [scalar for scalar in scalars if index not in scalar.indices]
    inside = c.product(ONE, *(scalar for scalar in scalars if scalar not in outside), *word[start:end])
    if inside is not body:
        return c.product(
            Num(coefficient), *outside, *word[:start], sum_over(index, inside, *conditions), *word[end:]
        )
    if body is ONE and not conditions:
        return Size(index.dim)
    return SumOver(index, body, *_arranged(index, conditions))


def _arranged(index: Index, conditions: Sequence[Node]) -> list[Node]:
    """Each once, with the index on its left."""
    turned = (
        Relation(MIRRORED[h.sign], h.right, h.left) if isinstance(h, Relation) and h.right is index else h
        for h in conditions
    )
    return sorted(dict.fromkeys(turned), key=c.order)


def _term_at(index: Index, position: Node, body: Node, conditions: Sequence[Node]) -> Node:
    if (shifted := indices.offset(position)) and shifted[1]:
        conditions = [*conditions, Relation(">=", index, Num(index.first)), Relation("<=", index, index.last)]
    term, *holding = (c.canonical(indices.placed(part, index, position)) for part in (body, *conditions))
    return reduce(lambda form, holds: masked(holds, form), _tightest(holding), term)


def _tightest(conditions: Sequence[Node]) -> list[Node]:
    """Without a bound that another implies, as j ≥ 3 does j ≥ 2."""

    def implies(one: Node, other: Node) -> bool:
        if not (isinstance(one, Relation) and isinstance(other, Relation)):
            return False
        alike = one.left is other.left and one.sign == other.sign and one.sign in ("<=", ">=")
        gap = c.subtract(one.right, other.right) if alike else None
        return isinstance(gap, Num) and gap is not ZERO and RELATIONS[one.sign](gap.value, 0)

    return [each for each in dict.fromkeys(conditions) if not any(implies(one, each) for one in conditions)]


def summed(form: Node, over: Sequence[Index]) -> Node:
    return reduce(lambda body, index: sum_over(index, body), reversed(over), form)


def joined_sums(total: Node) -> Iterator[Node]:
    """Σa + Σb as Σ(a + b), for each range that several terms share."""
    groups: dict[tuple[Node, ...], dict[Node, Node]] = {}
    for term in c.terms(total):
        factors = term.args if isinstance(term, Mul) and not c.is_closed(term) else (term,)
        for k, factor in enumerate(factors):
            if isinstance(factor, SumOver):
                index = _standard(factor.index.but(name=""), total)
                body, *conditions = (renamed(part, factor.index, index) for part in factor.args[1:])
                groups.setdefault((index, *conditions), {})[term] = c.product(
                    *factors[:k], body, *factors[k + 1 :]
                )
    for (index, *conditions), members in groups.items():
        if len(members) > 1:
            others = (term for term in total.args if term not in members)
            yield c.add(sum_over(index, c.add(*members.values()), *conditions), *others)


@c.extended.register
def _sum(node: SumOver, args: Sequence[Node]) -> Node:
    return sum_over(*args)


@c.extended.register(ProductOver)
@c.extended.register(Stack)
def _bound(node: Bound, args: Sequence[Node]) -> Node:
    index, *parts = args
    own = _standard(index, *parts)
    body, *conditions = (renamed(part, index, own) for part in parts if part is not ONE or part is parts[0])
    if isinstance(node, ProductOver) and own not in body.indices and not conditions:
        return c.power(body, Size(own.dim))
    return node.func(own, body, *_arranged(own, conditions))


@c.extended.register
def _entry(node: Entry, args: Sequence[Node]) -> Node:
    array, *subscripts = args
    if isinstance(array, Stack):
        member = c.canonical(indices.placed(array.arg, array.index, subscripts[0]))
        member = c.transpose(member) if member.shape[0] == 1 else member
        return c.canonical(Entry(member, *subscripts[1:])) if subscripts[1:] else member
    if isinstance(array, Sym) and array.symmetric and node.scalar:
        subscripts[-2:] = sorted(subscripts[-2:], key=c.order)
    whole = Entry(array, *subscripts)
    picked = whole if isinstance(array, Sym) else Picker().entry(array, *subscripts)
    return whole if picked is whole else c.canonical(picked)


@c.extended.register
def _kronecker(node: Kronecker, args: Sequence[Node]) -> Node:
    left, right = sorted(args, key=c.order)
    gap = c.subtract(left, right)
    return Num(gap is ZERO) if isinstance(gap, Num) else Kronecker(left, right)


@c.extended.register
def _relation(node: Relation, args: Sequence[Node]) -> Node:
    """One about a single index is solved for it, and is a number if the index's range settles it."""
    sign, gap = node.sign, c.subtract(*args)
    if isinstance(gap, Num):
        return Num(RELATIONS[sign](gap.value, 0))
    own = indices.free(gap)
    if gap.symbols or len(own) != 1 or sign in ("=", "!="):
        return node.func(*args)
    (index,) = own
    sign, gap = (sign, gap) if index in c.terms(gap) else (MIRRORED[sign], c.scale(-1, gap))
    bound = c.subtract(index, gap)
    if bound.indices or any(c.split(term).coefficient.denominator > 1 for term in c.terms(bound)):
        return node.func(*args)
    below = sign[0] == "<"
    bound = bound if sign[1:] else c.add(bound, Num(-1 if below else 1))
    room = c.subtract(bound, c.canonical(index.last)) if below else c.subtract(Num(index.first), bound)
    return ONE if isinstance(room, Num) and room.value >= 0 else Relation(sign[0] + "=", index, bound)
