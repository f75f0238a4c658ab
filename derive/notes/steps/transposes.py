"""Edits that change shapes: a transpose put in or taken out, or two factors swapped."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from derive.documents.formulas.symbols import factors, is_symbol, name_of
from derive.message import Message
from derive.notation.resolve.names import ONES
from derive.notation.syntax.tree import Syntax, whole
from derive.notes.reading.glossary import is_moment, is_probability
from derive.notes.steps.edits import Edit, quoted


def transposes(tree: Syntax, text: str, mark: str) -> Iterator[Edit]:
    """Of a side whose shapes may not fit, so only its text is changed.

    `mark` is how the author transposes.
    """

    def typed(part: Syntax) -> str:
        return text[part.start : part.end]

    def flipped(part: Syntax) -> str | None:
        if part.kind == "'":
            inner = part.parts[0]
            return (
                typed(inner)
                if inner.end < part.end and typed(inner).count("{") == typed(inner).count("}")
                else None
            )
        if name_of(part).startswith(ONES) or typed(part).count("(") != typed(part).count(")"):
            return None
        if is_symbol(part) or (part.grouped and part.kind != "/"):
            return (
                f"{{{typed(part)}}}{mark}" if "^" in typed(part) and is_symbol(part) else typed(part) + mark
            )
        return (
            f"{typed(part.parts[0])}^{{-{mark[1:].strip('{}')}}}"
            if part.kind == "^" and typed(part.parts[1]).strip("{}") == "-1"
            else None
        )

    def is_array(part: Syntax) -> bool:
        return any(
            p.kind == "'" or p.style == "bold" or (p.kind == "name" and p.token[0].isupper())
            for p in part.walk()
        ) or is_symbol(part)

    seen: set[int] = set()
    products = [[tree], *(factors(part) for part in tree.walk() if part.kind == "*")]
    products += [
        [term.parts[0] if term.kind == "neg" else term]
        for part in tree.walk()
        if part.kind == "+"
        for term in part.parts
    ]
    swaps: list[Edit] = []
    for product in products:
        own = [f.parts[0] if f.kind == "neg" and not f.grouped else f for f in product]
        own = [g for f in own for g in _as_factors(f)]
        own = [f for f in own if is_array(f)]
        if own and own[0].start in seen and len(own) > 1:
            continue
        seen.update(f.start for f in own[:1] if len(own) > 1)
        if own[2:] and own[-1].kind == "^" and whole(own[-1].parts[1]) == -1:  # divided by on the wrong side
            start, end = own[0].start, own[-1].end
            moved = f"{typed(own[-1])} {text[start : own[-2].end]}"
            message = Message("notes.should-be", wrong=quoted(text[start:end]), right=quoted(moved))
            yield Edit("order", message, ((start, end, moved),))
        for factor in own:
            if new := flipped(factor):
                message = Message("notes.should-be", wrong=quoted(typed(factor)), right=quoted(new))
                yield Edit("transpose", message, ((factor.start, factor.end, new + " "),))
        for a, b in pairwise(own):
            for first, second in ((typed(b), typed(a)), (flipped(b), typed(a)), (typed(b), flipped(a))):
                if first and second:
                    new = f"{first} {second}"
                    message = Message(
                        "notes.should-be", wrong=quoted(text[a.start : b.end]), right=quoted(new)
                    )
                    swaps.append(
                        Edit(
                            "transpose" if "T" in new or "top" in new else "order",
                            message,
                            ((a.start, b.end, new),),
                        )
                    )
    yield from swaps


def _as_factors(tree: Syntax) -> tuple[Syntax, ...]:
    """The grammar takes y(A + B) for a call, and y(A + B)⁻¹ for a power of one."""
    base = tree.parts[0] if tree.kind == "^" and not tree.parts[0].grouped else tree
    if base.kind != "apply" or len(base.parts) != 2 or is_moment(base) or is_probability(base):
        return (tree,)
    head, bracket = base.parts
    return head, bracket if base is tree else replace(
        tree, start=bracket.start, parts=(bracket, tree.parts[1])
    )
