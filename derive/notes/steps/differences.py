"""The part in which two sides differ. If that is equal, so are they, whatever stands around it."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from derive.documents.formulas.symbols import factors, spelled, times
from derive.notation.resolve import sums
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.glossary import keys_in
from derive.notes.reading.readings import Equation

# Inside a derivative or an optimum, what holds at one place only cannot be put in.
_TRANSPARENT = ("neg", "call", "'", "^", "/", ".*", "norm", "bars", *sums.OVER)


def substitution(left: Syntax, right: Syntax) -> Equation | None:
    """Only where one thing was put for another: with the same names, a part might hold in other shapes."""
    old, new = _differing(left, right)
    smaller = old is not left or new is not right
    return (old, new) if smaller and keys_in(old) and keys_in(old) != keys_in(new) else None


def _differing(left: Syntax, right: Syntax) -> Equation:
    kinds = {left.kind, right.kind}
    if kinds == {"+"}:
        found = _without_common_terms(left, right)
    elif kinds == {"*"}:
        found = _without_common_factors(left, right)
    elif len(kinds) == 1 and left.kind in _TRANSPARENT and left.token == right.token:
        found = _only_operands(left, right)
    else:
        found = None
    return _differing(*found) if found else (left, right)


def _only_operands(left: Syntax, right: Syntax) -> Equation | None:
    if len(left.parts) != len(right.parts) or (left.kind == "'" and left.style != "T"):
        return None
    pairs = [(a, b) for a, b in zip(left.parts, right.parts, strict=True) if spelled(a) != spelled(b)]
    return pairs[0] if len(pairs) == 1 and pairs[0][0].kind != "list" else None


def _without_common_terms(left: Syntax, right: Syntax) -> Equation | None:
    old, new = [], list(right.parts)
    for term in left.parts:
        same = next((each for each in new if spelled(each) == spelled(term)), None)
        new.remove(same) if same else old.append(term)
    if not old or not new or len(old) == len(left.parts):
        return None
    first, second = (replace(left, parts=tuple(own)) if own[1:] else own[0] for own in (old, new))
    return first, second


def _without_common_factors(left: Syntax, right: Syntax) -> Equation | None:
    old, new = (own if len(own := factors(side)) > 1 else list(side.parts) for side in (left, right))
    count = len(old)
    for end in (0, -1) if left.style == right.style else ():
        while old[1:] and new[1:] and spelled(old[end]) == spelled(new[end]):
            del old[end], new[end]
    return (reduce(times, old), reduce(times, new)) if len(old) < count else None
