"""What plain text and LaTeX share: statements, relations, sums of terms, brackets and the limits of a sum."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from typing import Any

from derive.errors import InputError, NotationError
from derive.message import Message
from derive.notation.syntax.tree import MAX_DEPTH, Place, Syntax, fault, whole

CLOSING = {"(": ")", "[": "]", "{": "}", "\\{": "\\}", "<<": ">>", "begin": "end"}
SIGNS = ("+", "-")
_NOT_LAST = (*SIGNS, "*", "/", "^", ".*", "./", ".^", "relation", ",", ";")


@dataclass(frozen=True)
class Token:
    """`kind` is name, number, relation, "break" for the end of a line, or the mark itself."""

    kind: str
    start: int
    end: int
    text: str = ""
    style: str = ""


def _head(tokens: list[Token], first: int) -> Token:
    """The symbol that a statement starts with, under any accents and inside any braces."""
    while tokens[first].kind in ("accent", "{") and first + 1 < len(tokens):
        first += 1
    return tokens[first]


def _enumerated(text: str, below: Syntax, above: Syntax) -> tuple[Syntax, Syntax]:
    """i = 1, …, n as the limits i = 1 and n; and so i = 1..n, i = 1:n, i ∈ {1, …, n} and i ∈ [n]."""
    first, *rest = below.parts or (below,)
    if first.kind != "relation" or first.token not in ("=", "∈") or first.parts[0].kind != "name":
        return below, above
    index, start = first.parts
    values = [start, *rest]
    if first.token == "∈":
        if start.grouped and text[start.start] == "[" and not rest:
            values = [
                start.to("number", token="1"),
                start.to("other", token="..."),
                replace(start, grouped=False),
            ]
        else:
            values = list(start.parts) if start.kind == "list" and not rest else []
    elif len(rest) == 1 and rest[0].kind != "relation" and text[start.end : rest[0].start].strip() == ":":
        values.insert(1, start.to("other", token="..."))
    elif not rest and start.kind == "*" and start.parts[0].kind == "*":
        values = [*start.parts[0].parts, start.parts[1]]
    numbers = [whole(value) for value in values[:-2]]
    if not numbers or values[-2].token != "..." or numbers[0] is None:
        return below, above
    if numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        return below, above
    return below.to("list", first.to("relation", index, values[0], token="=")), below.to("list", values[-1])


class Parser(ABC):
    """Recursive descent. A subclass supplies the tokens, and the grammar of a term."""

    def __init__(self, text: str, tokens: list[Token]) -> None:
        self.text, self.at, self.level = text, 0, 0
        self.inside: list[str] = []  # the brackets that are open
        self.tokens = [*self._split(tokens), Token("", len(text), len(text))]
        if len(self.tokens) == 1:
            raise InputError(Message("notation.empty"))

    @abstractmethod
    def term(self) -> Syntax: ...

    @abstractmethod
    def script(self) -> Syntax:
        """The one token, or the group, after _ or ^."""

    @abstractmethod
    def unexpected(self, token: Token) -> NotationError: ...

    def _split(self, tokens: list[Token]) -> Iterator[Token]:
        """The tokens with their brackets checked, and with ";" for the line breaks that end a statement."""
        depths = self._depths(tokens)
        last_use = {token.text: k for k, token in enumerate(tokens) if token.kind == "name"}
        defines, first = [False] * (len(tokens) + 1), 0  # whether a definition starts at each token
        for k, token in enumerate(tokens):
            if not depths[k] and token.kind in ("break", ";", ","):
                first = k + 1
            elif not depths[k] and token.kind == "relation" and token.text == "=":
                defines[first] = _head(tokens, first).kind == "name"
        first, final = 0, max((k for k, starts in enumerate(defines) if starts), default=0)
        for k, token in enumerate(tokens):
            before, after = tokens[k - 1].kind, tokens[k + 1].kind if k + 1 < len(tokens) else ""
            if token.kind == "break":
                complete = k > first and not depths[k] and before not in _NOT_LAST
                used = defines[first] and k > final and last_use[_head(tokens, first).text] > k
                used = used and not (after == "-" and self._continues(tokens, first, k + 1))
                if complete and (defines[k + 1] or (used and after not in set(_NOT_LAST) - {"-"})):
                    yield replace(token, kind=";")
                    first = k + 1
                first += first == k
                continue
            first = k + 1 if token.kind in (";", ",") and not depths[k] else first
            yield token

    def _continues(self, tokens: list[Token], first: int, line: int) -> bool:
        """Does a line that starts with a minus sign belong to the definition above? It is then indented."""
        own = takewhile(lambda token: token.kind != "break", tokens[line:])
        columns = [tokens[k].start - self.text.rfind("\n", 0, tokens[k].start) for k in (first, line)]
        return columns[1] > columns[0] and all(token.text != _head(tokens, first).text for token in own)

    def _depths(self, tokens: list[Token]) -> list[int]:
        opened, depths = list[Token](), []
        for token in tokens:
            if token.kind in CLOSING.values():
                if not opened:
                    raise self.fault(token, "closes-nothing")
                if CLOSING[opened[-1].kind] != token.kind:
                    raise self.fault(opened[-1], "never-closed")
                opened.pop()
            depths.append(len(opened))
            if token.kind in CLOSING:
                opened.append(token)
                if len(opened) > MAX_DEPTH:
                    raise self.too_deep(token)
        if opened:
            raise self.fault(opened[-1], "never-closed")
        return depths

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.at + ahead, len(self.tokens) - 1)]

    def ahead(self, *kinds: str) -> bool:
        return all(self.peek(k).kind == kind for k, kind in enumerate(kinds))

    def take(self) -> Token:
        token = self.peek()
        self.at += bool(token.kind)
        return token

    def accept(self, *kinds: str) -> Token | None:
        return self.take() if self.peek().kind in kinds else None

    def expect(self, kind: str) -> Token:
        if self.peek().kind != kind:
            raise self.unexpected(self.peek())
        return self.take()

    @property
    def last(self) -> Token:
        return self.tokens[self.at - 1]

    @property
    def touching(self) -> bool:
        """Is there no space before the next token?"""
        return self.peek().start == self.last.end

    def fault(self, place: Place, key: str, hint: str = "", /, **arguments: Any) -> NotationError:
        return fault(self.text, place, key, hint, **arguments)

    def too_deep(self, place: Place) -> NotationError:
        return self.fault(Token("", place.start, place.start + 1), "too-deep", limit=MAX_DEPTH)

    def no_operand(self) -> NotationError:
        if not (token := self.peek()).kind:
            return self.fault(self.last, "ends-early")
        return self.fault(token, "no-operand", mark=self.text[token.start : token.end])

    @contextmanager
    def nested(self, bracket: str | None = None) -> Iterator[None]:
        self.level += 1
        if self.level > MAX_DEPTH + 1:
            raise self.too_deep(self.last)
        self.inside += [bracket] if bracket else []
        yield
        del self.inside[len(self.inside) - bool(bracket) :]
        self.level -= 1

    def make(self, kind: str, first: Place, *parts: Syntax, token: str = "", style: str = "") -> Syntax:
        """An operation that runs from `first` to the last token that was taken."""
        depth = max((part.depth + 1 for part in parts), default=0)
        if depth > MAX_DEPTH:
            raise self.too_deep(first)
        return Syntax(kind, first.start, max(self.last.end, first.start), parts, token, depth, style)

    def bracketed(self, opening: Token, inside: Syntax) -> Syntax:
        if inside.depth >= MAX_DEPTH:
            raise self.too_deep(opening)
        depth = inside.depth + (not inside.parts)  # brackets around an operation are that operation's level
        return replace(inside, start=opening.start, end=self.last.end, depth=depth, grouped=True)

    def separated(self, item: Callable[[], Syntax], *marks: str) -> list[Syntax]:
        items = [item()]
        while self.accept(*marks):
            items.append(item())
        return items

    def whole(self) -> Syntax:
        statements = [self.relation()]
        while self.separator():
            if self.peek().kind not in ("", ";"):
                statements.append(self.relation())
        self.expect("")
        if len(statements) == 1:
            return statements[0]
        return Syntax("statements", statements[0].start, statements[-1].end, tuple(statements))

    def separator(self) -> bool:
        return bool(self.accept(";"))

    def relation(self) -> Syntax:
        sides, signs = [self.sum()], []
        while sign := self.accept("relation"):
            signs.append(sign.text)
            sides.append(self.sum())
        return self.make("relation", sides[0], *sides, token=" ".join(signs)) if signs else sides[0]

    def sum(self) -> Syntax:
        terms = [self.term()]
        while self.continues_sum():
            sign = self.take()
            terms.append(self.signed(sign, self.term()))
        return self.make("+", terms[0], *terms) if terms[1:] else terms[0]

    def continues_sum(self) -> bool:
        return self.peek().kind in SIGNS

    def signed(self, sign: Token, operand: Syntax) -> Syntax:
        return self.make("neg", sign, operand) if sign.kind == "-" else operand

    def below(self) -> Syntax:
        """What stands under a sum: indices, their first values, and conditions."""
        if not (opening := self.accept("{")):
            return self.make("list", item := self.script(), item)
        with self.nested("limits"):
            items = self.separated(self.relation, ",", ":", ";", "|")
        self.expect("}")
        return self.make("list", opening, *items)

    def limits(self, below: Syntax | None = None) -> tuple[Syntax, Syntax]:
        above = None
        for _ in range(2):
            if below is None and self.accept("_"):
                below = self.below()
            elif above is None and self.accept("^"):
                above = self.make("list", top := self.script(), top)
        empty = Syntax("list", self.last.end, self.last.end)
        return below or empty, above or empty

    def over(self, kind: str, sign: Place, below: Syntax | None = None) -> Syntax:
        """A sum or a product, whose body is the rest of the term."""
        limits = self.limits(below)
        limits = limits if limits[1].parts else _enumerated(self.text, *limits)
        with self.nested():
            body = self.term()
        return self.make(kind, sign, *limits, body)

    def barred(self) -> Syntax:
        """|u|, ‖u‖ or ||u||, without any subscript."""
        opening = self.take()
        doubled = opening.kind == "|" == self.peek().kind and not opening.style and self._closes_twice()
        self.at += doubled
        with self.nested("||" if doubled else opening.kind):
            inside = self.relation()
        if not all(self.accept(opening.kind) for _ in range(1 + doubled)):
            raise self.fault(opening, "never-closed")
        return self.make("bars" if opening.kind == "|" and not doubled else "norm", opening, inside)

    def _closes_twice(self) -> bool:
        """Does || start a norm, and not the two absolute values of ||a| - b|?"""
        later = self.tokens[self.at + 1 :]
        return any(a.kind == b.kind == "|" for a, b in pairwise(later))
