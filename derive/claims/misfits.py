"""Repairs for text whose shapes do not fit. It has no expression, so they are made on its syntax tree."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import islice

from derive.core.nodes import Node
from derive.errors import InputError
from derive.message import Code, Message
from derive.notation.syntax import Syntax

Edit = tuple[Syntax, Message]
_MOST_TREES = 400
_OTHER_OPERATOR = {"*": ".*", ".*": "*", "/": "./", "^": ".^"}


def refitted(
    text: str, tree: Syntax, build: Callable[[Syntax], Node]
) -> Iterator[tuple[Node, list[Message]]]:
    """What the text becomes by one edit, or by two, with the edits."""
    once = list(islice(_edits(text, tree), _MOST_TREES // 4))
    single = ((edited, [how]) for edited, how in once)
    double = ((twice, [how, then]) for edited, how in once for twice, then in _edits(text, edited))
    budget = _MOST_TREES * 40 // max(40, len(list(tree.walk())))
    for edited, steps in islice((edit for edits in (single, double) for edit in edits), budget):
        try:
            yield build(edited), list(dict.fromkeys(steps))
        except InputError:
            continue


def _factors(tree: Syntax) -> list[Syntax]:
    return [*_factors(tree.parts[0]), tree.parts[1]] if tree.kind == "*" else [tree]


def _edits(text: str, tree: Syntax) -> Iterator[Edit]:
    def typed(part: Syntax) -> Code:
        return Code(text[part.start : part.end])

    if tree.kind == "*":
        factors = _factors(tree)
        orders = [
            [*factors[:i], factors[j], *factors[i:j], *factors[j + 1 :]]
            for j in reversed(range(len(factors)))
            for i in reversed(range(j))
        ]
        for order in orders:
            yield reduce(lambda a, b: replace(tree, parts=(a, b)), order), Message("claims.swap")
    if tree.kind in _OTHER_OPERATOR:
        right = _OTHER_OPERATOR[tree.kind]
        yield replace(tree, kind=right), Message("claims.operator", right=Code(right), wrong=Code(tree.kind))
    for k, part in enumerate(tree.parts):
        edits = list(islice(_edits(text, part), _MOST_TREES))
        if tree.kind in ("*", ".*", "+") and part.kind != "number":
            flipped = part.parts[0] if part.kind == "'" else replace(part, kind="'", parts=(part,), token="")
            edits.insert(len(edits) * (part.kind == "*"), (flipped, Message("claims.flip", part=typed(part))))
        for edited, how in edits:
            yield replace(tree, parts=(*tree.parts[:k], edited, *tree.parts[k + 1 :])), how
