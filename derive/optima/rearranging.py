"""An equation is prepared for one unknown: that is taken out of its sums, and what divides is cleared."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

from derive.algebra import canonical as c
from derive.algebra.factoring import content, expand
from derive.algebra.signs import definiteness, is_nonnegative, is_positive
from derive.algebra.simplify import everywhere
from derive.core import indices, nodes
from derive.core.indices import Entry, Index
from derive.core.nodes import ONE, Add, Apply, Inverse, Node, Num, Sym


@dataclass(frozen=True)
class Cleared:
    """`form` is `left` times (`scale` ⊙ the equation) times `right`, and none of those is singular."""

    form: Node
    scale: Node = ONE
    left: Node = ONE
    right: Node = ONE


def multiplied_out(form: Node, *unknowns: Sym) -> Node:
    """Only so far that the unknowns stand outside the sums, exponentials and roots that they can leave."""
    form = everywhere(form, partial(_split_exponential, unknowns))
    form = everywhere(form, partial(_split_root, unknowns))
    kept = frozenset(n for n in nodes.walk(form) if isinstance(n, Add) and n.symbols.isdisjoint(unknowns))
    return c.add(
        nodes.zero(form.shape), *(term if term in kept else expand(term, kept) for term in c.terms(form))
    )


def _split_exponential(unknowns: Sequence[Sym], node: Node) -> Node | None:
    """exp(a + b) = exp(a) exp(b), where a holds the unknown and is the same at each entry, and b is not."""
    if not (isinstance(node, Apply) and node.name == "exp") or node.symbols.isdisjoint(unknowns):
        return None
    terms = c.terms(expand(node.arg))
    same = [term for term in terms if not term.indices and c.uniform(term) is not None]
    others = [term for term in terms if term not in same]
    if not (same and others) or any(not term.symbols.isdisjoint(unknowns) for term in others):
        return None
    return c.hadamard(c.apply("exp", c.add(*same)), c.apply("exp", c.add(*others)))


def _split_root(unknowns: Sequence[Sym], node: Node) -> Node | None:
    """(ab)ᵖ = aᵖbᵖ, where a holds the unknown and is the same at each entry, and b is never negative."""
    if not isinstance(node, nodes.Power) or not isinstance(node.exponent, Num):
        return None
    coefficient, scalars, word = c.split(node.base)
    same = c.join(coefficient, [s for s in scalars if not s.indices], ())
    rest = c.join(c.UNIT, [s for s in scalars if s.indices], word)
    if rest is ONE or same.symbols.isdisjoint(unknowns) or not rest.symbols.isdisjoint(unknowns):
        return None
    return (
        c.product(c.power(same, node.exponent), c.power(rest, node.exponent))
        if is_nonnegative(rest)
        else None
    )


def target_in(form: Node, unknown: Sym) -> Node | None:
    """The unknown, or the one member of it that each of a family of equations holds."""
    parts = list(nodes.walk(form))
    members = [node for node in parts if isinstance(node, Entry) and node.arg is unknown]
    whole = form is unknown or any(unknown in node.args for node in parts if node not in members)
    if len(members) + whole != 1:
        return None
    target = members[0] if members else unknown
    subscripts = target.args[1:]
    general = all(isinstance(each, Index) for each in subscripts) and len(set(subscripts)) == len(subscripts)
    bound = any(
        isinstance(node, indices.Bound) and node.index in subscripts and unknown in node.symbols
        for node in parts
    )
    fits = target.indices == form.indices and target.shape == form.shape
    return target if general and fits and not bound else None


def cleared(form: Node, unknown: Sym, doubtful: Collection[Node], denominators: bool) -> Cleared:
    """Without the factors that all the terms share and, with `denominators`, with no unknown below a line.

    A factor that holds one of the `doubtful` symbols stays, since solutions may lie where it is 0.
    """
    left = _clearing(form, 0, unknown if denominators else None)
    form = _each(form, lambda term: c.product(left, term), unknown)
    right = _clearing(form, -1, unknown if denominators else None)
    form = _each(form, lambda term: c.product(term, right), unknown)
    coefficient, scalars, _ = c.split(content(form)[0])
    shared = [s for s in scalars if _is_nonzero(s) or (_is_plain(s, doubtful))]
    scale = c.reciprocal(c.join(coefficient, shared, ()))
    if denominators:
        whole = content(_each(form, lambda term: c.product(scale, term), unknown), True, entrywise=True)[0]
        _, scalars, word = c.split(whole)
        below = (f for f in (*scalars, *(c.entry_factors(c.chain(word)) if word else ())) if _is_divisor(f))
        scale = c.hadamard(scale, *(c.reciprocal(factor) for factor in below if unknown in factor.symbols))
    return Cleared(_each(form, lambda term: c.hadamard(scale, term), unknown), scale, left, right)


def _each(form: Node, change: Callable[[Node], Node], unknown: Sym) -> Node:
    return multiplied_out(c.add(nodes.zero(form.shape), *map(change, c.terms(form))), unknown)


def _clearing(form: Node, end: int, unknown: Sym | None) -> Node:
    """The matrix that cancels an invertible one at this end of every term, or an inverse of the unknown."""
    words = [c.split(term).word for term in c.terms(form)]
    ends = {word[end] if word else ONE for word in words}
    for atom in sorted(ends, key=c.order):
        invertible = isinstance(atom, Inverse) or (isinstance(atom, Sym) and _is_invertible(atom))
        if len(ends) == 1 and invertible and any(len(word) > 1 for word in words):
            return c.inverse(atom)
        if isinstance(atom, Inverse) and unknown in atom.symbols:
            return atom.arg
    return ONE


def _is_invertible(matrix: Sym) -> bool:
    return not matrix.scalar and (matrix.assumption == "invertible" or definiteness(matrix) == 2)


def _is_divisor(factor: Node) -> bool:
    exponent = c.base_and_exponent(factor)[1]
    return isinstance(exponent, Num) and exponent.value < 0


def _is_plain(factor: Node, doubtful: Collection[Node]) -> bool:
    """Is it a power of one symbol that is not in doubt, or of an entry of that?"""
    base = c.base_and_exponent(factor)[0]
    return isinstance(base.arg if isinstance(base, Entry) else base, Sym) and base.symbols.isdisjoint(
        doubtful
    )


def _is_nonzero(factor: Node) -> bool:
    return is_positive(factor) or _is_divisor(factor)


def is_mostly_negative(total: Node) -> bool:
    terms = c.terms(total)
    balance = sum(1 if c.split(term).coefficient < 0 else -1 for term in terms)
    return balance > 0 or (not balance and bool(terms) and c.split(min(terms, key=_length)).coefficient < 0)


def _length(term: Node) -> int:
    return sum(factor.order[0] for factor in (*c.split(term).scalars, *c.split(term).word))
