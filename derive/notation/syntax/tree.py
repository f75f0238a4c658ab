"""Syntax trees, which both grammars yield."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Protocol

from derive.errors import NotationError
from derive.message import Message, topic

MAX_LENGTH = 20_000
MAX_DEPTH = 50

# Superscripts are word characters to `re`, but they are no part of a name.
NAME = r"[^\W\dᵀ²³¹⁰-⁹][^\Wᵀ²³¹⁰-⁹]*"


class Place(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


@dataclass(frozen=True, eq=False, init=False)
class Syntax:
    """One operation as it was written, from `start` to `end` of its text.

    kind                      parts, and token
    number, name              token is the text; a name is spelled without markup
    call                      the arguments; token is the function
    + neg ' * / ^ .* ./ .^    the operands; "+" has any number, and a subtracted term is a "neg"
    subscript                 the base, then the subscripts; x^{(i)} comes first, inside a "raised"
    apply                     the head, then the arguments: f(x) in LaTeX, a call or a product;
                              token is the marks between the arguments
    bars, norm, inner         |u|; ‖u‖ and any subscript; ⟨u, v⟩
    sum_over, product_over    a "list" below the sign, a "list" above it, and the term that follows
    relation                  the sides of a chain; token is its signs, with spaces between
    matrix                    a "list" for each row
    cases                     value, condition, value, condition, ..., and any last value
    statements                definitions and a last expression
    derivative                the operand, then the variables; token is ∂, d, ∇ or ∇²
    differential              the operand
    other                     any operands of what has no value here; token names it, as "argmin" or "...";
                              "axis" is the : of B_{j,:}, and "mean" a bar over more than a name

    `style` is "latex" or "bold" on a name from LaTeX; "latex" on a / or ^ that may act on each entry; "dot"
    on a * that may be a dot product; and "[" on a subscript that cannot be part of a name.
    """

    kind: str
    start: int
    end: int
    parts: tuple[Syntax, ...] = ()
    token: str = ""
    depth: int = 0
    style: str = ""
    grouped: bool = False  # it stands in brackets of its own

    def __init__(
        self,
        kind: str,
        start: int,
        end: int,
        parts: tuple[Syntax, ...] = (),
        token: str = "",
        depth: int = 0,
        style: str = "",
        grouped: bool = False,
    ) -> None:
        """Each reading of a step makes hundreds, and a frozen class's own way takes three times as long."""
        own = self.__dict__
        own["kind"], own["start"], own["end"], own["parts"] = kind, start, end, parts
        own["token"], own["depth"], own["style"], own["grouped"] = token, depth, style, grouped

    def walk(self) -> Iterator[Syntax]:
        if (below := self.__dict__.get("_below")) is None:
            below, stack = [], list(self.parts[::-1])
            while stack:
                below.append(part := stack.pop())
                stack += part.parts[::-1]
            self.__dict__["_below"] = below
        return chain((self,), below)

    def of(self, *parts: Syntax) -> Syntax:
        """The same operation on other parts."""
        return Syntax(
            self.kind, self.start, self.end, parts, self.token, self.depth, self.style, self.grouped
        )

    def to(self, kind: str, *parts: Syntax, token: str = "", style: str = "") -> Syntax:
        """Another operation in the same place."""
        return Syntax(kind, self.start, self.end, parts, token, self.depth, style)


def fault(text: str, place: Place, key: str, hint: str = "", /, **arguments: Any) -> NotationError:
    """The catalogue's error `key` at a place, with `hint` or else the catalogue's own."""
    if not hint and f"{key}-hint" in topic("en", "notation"):
        hint = Message(f"notation.{key}-hint", **arguments)
    return NotationError(Message(f"notation.{key}", **arguments), text, place.start, place.end, hint)


def whole(tree: Syntax) -> int | None:
    """The value of a literal whole number, with or without a minus sign."""
    if tree.kind == "neg":
        value = whole(tree.parts[0])
        return None if value is None else -value
    return int(tree.token) if tree.kind == "number" and re.fullmatch(r"\d{1,9}", tree.token) else None


def is_name(tree: Syntax, *names: str) -> bool:
    return tree.kind == "name" and tree.token in names


def with_exp(tree: Syntax) -> Syntax:
    """e^u as exp(u), if e is nothing but the base of powers, and not of e^2 alone."""

    def is_exp(part: Syntax) -> bool:
        return part.kind in ("^", ".^") and is_name(part.parts[0], "e") and not is_name(part.parts[1], "T")

    def converted(part: Syntax) -> Syntax:
        part = replace(part, kind="call", token="exp", parts=part.parts[1:]) if is_exp(part) else part
        return replace(part, parts=tuple(map(converted, part.parts)))

    parts = list(tree.walk())
    powers = list(filter(is_exp, parts))
    named = any(part.kind == "name" for power in powers for part in power.parts[1].walk())
    named = named or any(power.parts[0].style and whole(power.parts[1]) != 2 for power in powers)
    indexed = sum(part.kind == "subscript" and is_name(part.parts[0], "e") for part in parts)
    alone = len(powers) + indexed == sum(is_name(part, "e") for part in parts)
    return converted(tree) if named and alone else tree
