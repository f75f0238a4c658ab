"""Probabilities and moments have a meaning before any is given, so an equation for one may be a claim."""

from __future__ import annotations

import re

from derive.documents.formulas.symbols import factors, name_of, spelled, stem, values
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.glossary import is_moment, is_probability
from derive.notes.steps.finding import Finding, Sign
from derive.notes.steps.identities import checked, searched, unchecked

_READINGS = 8


def of_probabilities(sign: Sign, left: Syntax, right: Syntax) -> Finding | None:
    """A probability that is given by others may follow from their rules, or else be an assumption.

    An assumption, such as independence, still has each event once before a bar.
    """
    calls = [part for part in right.walk() if part.kind == "apply"]
    if not (is_probability(left) and calls and all(map(is_probability, calls))):
        return None
    search = searched(sign, left, right, _READINGS)
    if search and search.found:
        return checked(search.found)
    same = set(map(name_of, values(left))) == set(map(name_of, values(right)))
    factorised = all(map(is_probability, factors(right))) and _events(*factors(right)) == _events(left)
    plain = not any(part.kind in ("sum_over", "product_over", "subscript") for part in right.walk())
    return (
        unchecked(search)
        if same and (right.kind == "/" or (right.kind == "*" and plain and not factorised))
        else None
    )


def _events(*probabilities: Syntax) -> list[str]:
    """Those that are not given."""
    counts = (len(re.split("[|;]", each.token)[0]) + 1 for each in probabilities)
    return sorted(
        spelled(p) for each, k in zip(probabilities, counts, strict=True) for p in each.parts[1 : k + 1]
    )


def is_of_moments(name: Syntax, value: Syntax) -> bool:
    """A variance has a meaning already, so to give it by other moments of the same variables is a claim."""
    if not is_moment(name) or stem(name_of(name.parts[0])) == "𝔼" or not any(map(is_moment, value.walk())):
        return False
    own, others = (
        {name_of(each) for each in values(tree)} - {name_of(p.parts[0]) for p in tree.walk() if is_moment(p)}
        for tree in (name, value)
    )
    return own == others or (own < others and name_of(value.parts[0]) == name_of(name.parts[0]))
