"""Edits that put a part of the left side in the place of what it became on the right."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from derive.core import nodes
from derive.core.indices import ProductOver, SumOver
from derive.core.nodes import Node
from derive.message import Message
from derive.notes.steps.edits import Edit, quoted
from derive.notes.steps.places import Place

_JOINS = nodes.Add | nodes.Mul | nodes.Hadamard | nodes.Div | SumOver | ProductOver
_FUNCTIONS = nodes.Call | nodes.Power | nodes.MatrixPower | nodes.Inverse | nodes.Div


def _replaced(place: Place, source: Place, kind: str, key: str) -> Edit:
    bare = source.tree.kind in ("+", "neg") and not source.tree.grouped
    needed = (bare and place.parent) or (place.tree.grouped and not source.tree.grouped)
    new = rf"\left({source.typed}\right)" if needed and place.typed[0] != "{" else source.typed
    new = f"{{{new}}}" if place.typed[0] == "{" or (place.within == "^" and not source.tree.grouped) else new
    message = Message(key, wrong=quoted(place.typed), right=quoted(source.typed))
    return Edit(
        kind, message, ((place.tree.start, place.tree.end, new + " "),), place, source.value, copies=True
    )


def _changed(own: list[Place], other: list[Place]) -> Iterator[tuple[Place, Place]]:
    """Each part of this side with each of the other that has its shape and is not here; inner ones first."""
    present = {place.value for place in own}
    for source in (each for each in reversed(other) if each.value not in present and each.value.symbols):
        for place in reversed(own):
            if place.value.shape == source.value.shape and place.tree.kind not in ("index", "position"):
                yield place, source


def _operands(join: Node) -> list[Node]:
    """Without their signs."""
    own = (join.arg,) if isinstance(join, SumOver | ProductOver) else join.args
    return [each.arg if isinstance(each, nodes.Neg) else each for each in own]


def _is_distributed(whole: Node, parts: Node) -> bool:
    """Is one f(a ∘ b), and the other made of f(a) and f(b) alone?"""
    if not isinstance(parts, _JOINS):
        return False
    found, inner = set(_operands(parts)), whole
    while isinstance(inner, _FUNCTIONS) and len(operands := [a for a in inner.args if a.symbols]) == 1:
        if isinstance(inner := operands[0], _JOINS):
            return found == {nodes.replace(whole, {inner: each}) for each in _operands(inner)}
    return False


def distributed(own: list[Place], other: list[Place]) -> Iterator[Edit]:
    """As in log(a + b) = log a + log b, or the other way round."""
    for place, source in _changed(own, other):
        if place.value.symbols == source.value.symbols:
            try:
                found = _is_distributed(source.value, place.value) or _is_distributed(
                    place.value, source.value
                )
            except TypeError:  # the function does not take a part, as det does not take an oblong factor
                continue
            yield from [_replaced(place, source, "other", "notes.no-law")] if found else []


def _difference(copy: Node, original: Node, symbols: frozenset[Node]) -> str:
    """The kind of slip, if one operand was lost or one number changed. `symbols` are those of its side."""
    if not isinstance(original, _JOINS | nodes.Power) or isinstance(original, SumOver | ProductOver):
        return ""
    kept = Counter(copy.args if type(copy) is type(original) else (copy,))
    if isinstance(original, nodes.Add) and -copy in original.args:  # as x is for 1 − x
        kept = Counter([-copy])
    lost, new = Counter(original.args) - kept, kept - Counter(original.args)
    if lost.total() != 1 or new.total() > 1 or (not copy.symbols and not isinstance(original, nodes.Add)):
        return ""
    if new:
        return "factor" if not any(each.symbols for each in (*lost, *new)) else ""
    if isinstance(original, nodes.Add):
        return "missing-term"
    (factor,) = lost  # one that is gone altogether may be known to be 1
    plain = not any(isinstance(part, nodes.Derivative) for part in nodes.walk(factor))
    return "factor" if plain and factor.symbols <= symbols else ""


def miscopied(own: list[Place], other: list[Place]) -> Iterator[Edit]:
    """A term of the whole side may be known to vanish, but hardly one that is inside a function."""
    for place, source in _changed(own, other):
        kind = _difference(place.value, source.value, own[0].value.symbols)
        if kind == "factor" or (kind and not source.linear):
            yield _replaced(place, source, kind, "notes.should-be")
