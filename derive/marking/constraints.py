"""The constraints that a Lagrangian holds."""

from __future__ import annotations

import re
from functools import lru_cache

from derive.algebra import canonical as c
from derive.algebra.factoring import expand
from derive.claims.unfold import has_derivative, written_out
from derive.core import nodes
from derive.core.nodes import ZERO, Add, Grad, Neg, Node, Relation, Sym
from derive.marking.beliefs import carried_out

# Data enter an objective linearly too, so a multiplier is also known by its name.
_MULTIPLIER = re.compile(
    r"(?i)(?:lam|lamb|lambda|lambd|lmbda|mu|nu|alpha|beta|gamma|eta|[λμναβγη])(?:_\w+|\d*)"
)


@lru_cache(maxsize=64)
def held_constraints(objective: Node, variables: tuple[Sym, ...]) -> dict[Sym, Relation]:
    """By multiplier. What it multiplies has several terms, which tells a constraint from a penalty."""
    found = {}
    for symbol in nodes.walk(objective):
        if type(symbol) is Sym and _MULTIPLIER.fullmatch(symbol.name) and objective.scalar:
            gap = carried_out(Grad(objective, symbol))
            if has_derivative(gap) or symbol in gap.symbols or gap.symbols.isdisjoint(variables):
                continue
            if len(c.terms(expand(c.canonical(written_out(gap))))) > 1:
                found[symbol] = _balanced(gap)
    return found


def _balanced(gap: Node) -> Relation:
    """As people write it: u'*u = 1 for 1 - u'*u."""
    terms = gap.args if isinstance(gap, Add) else ()
    sides = [[t for t in terms if not isinstance(t, Neg)], [t.arg for t in terms if isinstance(t, Neg)]]
    if not all(sides):
        return Relation("=", gap, ZERO)
    left, right = sorted((nodes.plus(*side) for side in sides), key=lambda side: -side.order[0])
    return Relation("=", left, right)
