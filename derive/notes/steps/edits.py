"""Small edits to one side of a step: each as a change of its value, and as a change of the author's text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from derive.core import nodes
from derive.core.indices import Index, SumOver, free
from derive.core.nodes import Node, Size
from derive.documents.formulas.spelling import EXPECTATION, GROUP
from derive.message import Code, Message
from derive.notation.syntax.tree import Syntax, whole
from derive.notes.steps.places import Place

_NUMBERS = (
    Fraction(2),
    Fraction(1, 2),
    Fraction(-2),
    Fraction(-1, 2),
    Fraction(4),
    Fraction(1, 4),
    Fraction(3),
)


@dataclass(frozen=True)
class Edit:
    """`changes` put text from a start to an end.

    A `whole` edit changes the side throughout, as a sign before it does.
    """

    kind: str
    message: Message
    changes: tuple[tuple[int, int, str], ...]
    place: Place | None = None
    value: Node | None = None  # of the place, after it
    scale: Node | None = None  # if all that it does is to multiply the place by a number
    whole: bool = False
    copies: bool = False  # a part of the other side

    def applied(self, text: str) -> str:
        for start, end, new in sorted(self.changes, reverse=True):
            text = text[:start] + new + text[end:]
        return text


def quoted(text: str) -> Code:
    while re.fullmatch(GROUP, text := text.strip()):
        text = text[1:-1]
    return Code(" ".join(text.split()).replace(EXPECTATION, r"\mathbb{E}"))


def _unsigned(place: Place) -> Syntax:
    tree = place.tree
    return tree.parts[0] if tree.kind == "neg" and not tree.grouped else tree


def _scaled(place: Place, sign: int, factor: str) -> tuple[tuple[int, int, str], ...]:
    """The changes that multiply a term."""
    tree, text = place.tree, place.text + " "
    if tree.kind == "+" and tree.style != "inlined":
        inner = 1 if place.typed[0] == "{" else 0
        opening, closing = (
            ("", "")
            if re.match(r"[(\[]|\\left|\\[Bb]ig", place.typed) and tree.grouped
            else (r"\left(", r"\right)")
        )
        return (tree.start + inner, tree.start + inner, f"{'-' * (sign < 0)}{factor}{opening}"), (
            tree.end - inner,
            tree.end - inner,
            closing,
        )
    start = tree.start + (text[tree.start] == "{" and text[tree.end - 1] == "}" and tree.grouped)
    own = re.match(r"\s*-?", text[start:])
    before = re.search(r"\+\s*$", text[:start])
    assert own
    negative = own[0].endswith("-") != (sign < 0)
    first = not before and not (
        place.parent and place.within == "+" and place.parent.tree.parts[0] is not tree
    )
    end = start + own.end()
    joint = r"\cdot " * bool(factor and "sum" not in factor and re.match(r"\s*\d", text[end:]))
    opened = place.within == "call" and text[start - 1] == "^"
    changes = (
        (
            before.start() if before else start,
            end,
            "{" * opened
            + ("-" if negative else "" if first else "+")
            + " " * bool(before and before[0][1:])
            + factor
            + joint,
        ),
    )
    return (*changes, (tree.end, tree.end, "}")) if opened else changes


def _latex(number: Fraction) -> str:
    return str(number) if number.denominator == 1 else rf"\frac{{{number.numerator}}}{{{number.denominator}}}"


def signs(own: list[Place]) -> Iterator[Edit]:
    for place in sorted(own, key=lambda place: place.tree.kind == "+"):  # one term before all of them
        if place.is_term or (place.tree.kind == "neg" and place.within != "+"):
            part = _unsigned(place)
            key = "notes.sign" if place.is_whole else "notes.sign-of"
            message = Message(key, part=quoted(place.text[part.start : part.end]))
            yield Edit(
                "sign", message, _scaled(place, -1, ""), place, -place.value, -nodes.ONE, place.is_whole
            )


def _removed(place: Place) -> tuple[tuple[int, int, str], ...]:
    """A factor, with any dot after it."""
    dot = re.match(r"\s*(?:\\cdot|\\times|\*)?\s*", place.text[place.tree.end :])
    before = re.search(r"(?:\\cdot|\\times|\*)\s*$", place.text[: place.tree.start])
    assert dot
    if before and not dot[0].strip():
        return ((before.start(), place.tree.end, " "),)
    return (
        (
            place.tree.start,
            place.tree.end + dot.end(),
            " " * bool(re.search(r"[A-Za-z]$", place.text[: place.tree.start])),
        ),
    )


def constant_factors(own: list[Place]) -> Iterator[Edit]:
    for place in own:
        if place.within == "*" and place.value.scalar and not place.value.symbols and not place.value.indices:
            message = Message("notes.stray-factor", part=quoted(place.typed))
            yield Edit(
                "factor", message, _removed(place), place, nodes.ONE, nodes.ONE / place.value, place.is_whole
            )
    counts = own[0].parts.sizes.counts
    sizes = [
        (Size(dim), name)
        for name, (dim, extra) in counts.items()
        if not extra
        and name in own[0].parts.program.sizes | {r.size for r in own[0].parts.program.ranges.values()}
        and len(name) == 1
    ]
    for place in (place for place in own if place.is_term):
        options = [
            (nodes.number(k), k < 0, _latex(abs(k))) for k in (_NUMBERS if place.linear else _NUMBERS[:2])
        ]
        options += [
            each
            for size, name in sizes
            for each in ((size, False, f"{name} "), (nodes.ONE / size, False, rf"\frac{{1}}{{{name}}}"))
        ]
        for factor, negative, spelled in options:
            part = _unsigned(place)
            key = "notes.factor" if place.is_whole else "notes.factor-of"
            shown = re.sub(r"\\frac\{(\w+)\}\{(\w+)\}", r"\1/\2", "-" * negative + spelled.strip())
            message = Message(key, factor=Code(shown), part=quoted(place.text[part.start : part.end]))
            yield Edit(
                "factor",
                message,
                _scaled(place, -1 if negative else 1, spelled),
                place,
                factor * place.value,
                factor,
                place.is_whole,
            )


def other_numbers(own: list[Place]) -> Iterator[Edit]:
    """A coefficient or an exponent that is a little off."""
    for place in own:
        if (written := whole(place.tree)) and place.within in ("*", "/", "^") and place.tree.kind == "number":
            for number in (k for k in (2, written + 1, written - 1) if k != written and k > 1):
                message = Message("notes.should-be", wrong=quoted(place.typed), right=Code(str(number)))
                changes = (
                    (place.tree.start, place.tree.end, place.typed.replace(str(written), str(number))),
                )
                yield Edit("factor", message, changes, place, nodes.number(number), whole=place.is_whole)


def squares(own: list[Place]) -> Iterator[Edit]:
    """A number that should be squared, or should not."""
    for place in own:
        tree, span = place.tree, (place.tree.start, place.tree.end)
        if tree.kind == "^" and place.value.scalar and tree.parts[1].token == "2" and not tree.grouped:
            new, value = place.text[tree.start : tree.parts[0].end], place.parts.values[tree.parts[0]]
        elif tree.kind == "name" and place.value.scalar and place.within != "^" and place.value.symbols:
            new, value = f"{place.typed}^2", place.value**2
        else:
            continue
        message = Message("notes.should-be", wrong=quoted(place.typed), right=quoted(new))
        yield Edit("factor", message, ((*span, new + " "),), place, value)


def symbols_in(own: list[Place]) -> dict[Node, str]:
    return {
        p.value: p.typed for p in reversed(own) if p.tree.kind in ("name", "entry", "defined") and p.typed
    }


def lost_parts(own: list[Place], other: list[Place], earlier: dict[Node, str]) -> Iterator[Edit]:
    """A symbol of the other side that is missing here, as a factor or as a term."""
    present = symbols_in(own)
    symbols = {**earlier, **symbols_in(other)}
    derivative = any(isinstance(node, nodes.Grad) for node in nodes.walk(other[0].value))
    lost = [node for node in symbols if node.symbols and (node not in present or derivative)]
    ends = [
        p for p in own if p.linear and (p.is_term or p.within == "sum_over") and p.tree.kind != "sum_over"
    ]
    for node in lost[:6]:
        typed = symbols[node]
        for place in ends[:6]:
            if node.scalar and (place.tree.kind != "+" or place.tree.grouped):
                end = place.tree.end - (
                    place.typed.endswith("}") and place.typed.startswith("{") and place.tree.grouped
                )
                message = Message("notes.lost-factor", factor=quoted(typed))
                kind = "chain-rule" if derivative else "factor"
                yield Edit(
                    kind, message, ((end, end, f" {typed}"),), place, place.value * node, whole=place.is_whole
                )
        for place in own:
            if place.tree.kind == "+" and place.tree.style != "inlined" and node.shape == place.value.shape:
                end = place.tree.parts[-1].end
                for sign, value in (("+", place.value + node), ("-", place.value - node)):
                    message = Message("notes.lost-term", term=quoted(f"{sign} {typed}"))
                    yield Edit("missing-term", message, ((end, end, f" {sign} {typed}"),), place, value)


def stray_parts(own: list[Place]) -> Iterator[Edit]:
    for place in own:
        tree = place.tree
        if place.parent and place.within == "+" and place.parent.tree.parts[1:]:
            plus = re.search(r"\+\s*$", place.text[: tree.start])
            message = Message("notes.stray-term", term=quoted(place.typed))
            changes = ((plus.start() if plus else tree.start, tree.end, ""),)
            yield Edit("other", message, changes, place, nodes.zero(place.value.shape), nodes.ZERO)


def other_symbols(own: list[Place], other: list[Place], earlier: dict[Node, str]) -> Iterator[Edit]:
    """Another index in the place of an index, or another symbol in that of a symbol."""
    letters = {p.value: p.typed for p in (*other, *own) if p.tree.kind == "index" and len(p.typed) == 1}
    letters |= {index: index.name for index in free(other[0].value)}
    symbols = {**earlier, **symbols_in(other), **symbols_in(own)}
    for place in own:
        value, span = place.value, (place.tree.start, place.tree.end)
        if isinstance(value, Index) and len(place.typed) == 1:
            kind, options = (
                "index",
                {k: v for k, v in letters.items() if isinstance(k, Index) and k.dim == value.dim},
            )
        elif value in symbols and place.tree.kind != "index":
            kind, options = (
                "symbol",
                {
                    k: v
                    for k, v in symbols.items()
                    if k.shape == value.shape and k.indices == value.indices and k.symbols
                },
            )
        else:
            continue
        for new, typed in list(options.items())[-6:]:
            if new is not value:
                message = Message("notes.should-be", wrong=quoted(place.typed), right=quoted(typed))
                yield Edit(kind, message, ((*span, typed),), place, new)


def sums(own: list[Place], other: list[Place]) -> Iterator[Edit]:
    """A sum that was dropped, so that its index is free; or one that was kept where only one term is left."""
    signs = {
        p.value.index.name: p.text[p.tree.start : p.tree.parts[0].start].strip("{([ ")
        for p in other
        if isinstance(p.value, SumOver) and p.tree.kind == "sum_over"
    }
    outer = {index.name for index in other[0].value.indices if isinstance(index, Index)}
    for place in own:
        loose = {
            index.name for index in place.value.indices & own[0].value.indices if isinstance(index, Index)
        }
        for letter in sorted((loose & signs.keys()) - outer) if place.is_term and place.linear else ():
            yield Edit(
                "dropped-sum",
                Message("notes.dropped-sum", letter=letter),
                _scaled(place, 1, signs[letter] + " "),
            )
        if place.tree.kind == "sum_over" and (letter := place.tree.token.partition("#")[0]) in outer:
            changes = ((place.tree.start, place.tree.parts[0].start, " "),)
            yield Edit("index", Message("notes.stray-sum", letter=letter), changes)
