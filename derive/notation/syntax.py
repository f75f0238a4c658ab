"""Text to a syntax tree that remembers its places. The text is parsed, never executed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import lark

from derive.errors import InputError, NotationError

MAX_LENGTH = 20_000
MAX_DEPTH = 50

# Superscripts are word characters to `re`, but they are no part of a name.
NAME = r"[^\W\dᵀ²³¹⁰-⁹][^\Wᵀ²³¹⁰-⁹]*"

_GRAMMAR = rf"""
?sum: product ((PLUS | MINUS) product)*
?product: signed | product TIMES signed -> binary
?signed: power | (PLUS | MINUS) signed -> sign
?power: postfix | postfix POWER signed -> binary
?postfix: atom | postfix PRIME -> transpose
?atom: NUMBER -> leaf | NAME -> leaf | OPEN sum CLOSE -> group | NAME OPEN sum ("," sum)* CLOSE -> call

PLUS: "+"
MINUS: /[-−–]/
TIMES: /\.?[*\/]|[·×⋅⊙⊘]/
POWER: /\.?\^/
PRIME: /\.?['’′ᵀ]/
OPEN: "("
CLOSE: ")"
NUMBER: /([0-9]+(\.(?![*\/^'])[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?/
NAME: /{NAME}/
%ignore /\s+/
"""

_SPELLINGS = {"·": "*", "×": "*", "⋅": "*", "⊙": ".*", "⊘": "./"}

# What people type from other notations, as a pattern at the place of the fault, and the mend.
_FOREIGN = {
    r"@": "Write the matrix product as *, and the elementwise product as .*",
    r"\.T\b": "Write the transpose as X'.",
    r"(?<=\*)\*": "Write a power as ^, or as .^ for each entry.",
    r"\|": "Write a norm as norm2(x) or norm1(x), and an absolute value as abs(x).",
    r"‖": "Write a norm as norm2(x) or norm1(x).",
    r"[\[\]{}]": "Use round brackets. There is no indexing: name the parts, or use sum(...).",
    r"=": "Type the expression alone, without an equals sign.",
    r"\\": "Write names without a backslash, and A\\b as inv(A)*b.",
    r"[²³¹⁰-⁹⁻]": "Write a power as ^2, or as .^2 for each entry, and an inverse as inv(A).",
    r"\.[^\W\d]": "There are no methods or modules: write exp(x) or sum(x).",
    r",": "Write decimals with a point. Commas only separate the sizes in ones(n, k).",
}


@dataclass(frozen=True, eq=False)
class Syntax:
    """`kind` is number, name, call, neg, ', + or a binary operator. `token` is a leaf's or call's text."""

    kind: str
    start: int
    end: int
    parts: tuple[Syntax, ...] = ()
    token: str = ""
    depth: int = 0

    def walk(self) -> Iterator[Syntax]:
        yield self
        for part in self.parts:
            yield from part.walk()


class _TooDeep(Exception):
    pass


def _syntax(kind: str, start: int, end: int, *parts: Syntax, token: str = "") -> Syntax:
    depth = 1 + max(part.depth for part in parts)
    if depth > MAX_DEPTH:
        raise _TooDeep(start)
    return Syntax(kind, start, end, parts, token, depth)


@lark.v_args(inline=True)
class _Trees(lark.Transformer):
    def leaf(self, token: Any) -> Syntax:
        return Syntax(token.type.lower(), token.start_pos, token.end_pos, token=str(token))

    def group(self, opening: Any, inside: Syntax, closing: Any) -> Syntax:
        if inside.depth >= MAX_DEPTH:
            raise _TooDeep(opening.start_pos)
        bare = not inside.parts  # brackets around an operation are that operation's level
        start, end = opening.start_pos, closing.end_pos
        return Syntax(inside.kind, start, end, inside.parts, inside.token, inside.depth + bare)

    def call(self, name: Any, _: Any, *rest: Any) -> Syntax:
        return _syntax("call", name.start_pos, rest[-1].end_pos, *rest[:-1], token=str(name))

    def transpose(self, operand: Syntax, prime: Any) -> Syntax:
        return _syntax("'", operand.start, prime.end_pos, operand)

    def sign(self, sign: Any, operand: Syntax) -> Syntax:
        return operand if sign.type == "PLUS" else _syntax("neg", sign.start_pos, operand.end, operand)

    def binary(self, left: Syntax, operator: Any, right: Syntax) -> Syntax:
        return _syntax(_SPELLINGS.get(operator, str(operator)), left.start, right.end, left, right)

    def sum(self, first: Syntax, *rest: Any) -> Syntax:
        terms = [self.sign(sign, term) for sign, term in zip(rest[::2], rest[1::2], strict=True)]
        return _syntax("+", first.start, terms[-1].end, first, *terms)


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start="sum", parser="lalr", lexer="basic", transformer=_Trees())


def read(text: str) -> Syntax:
    if len(text) > MAX_LENGTH:
        raise InputError(f"The expression has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    if not text.strip():
        raise InputError("The expression is empty. Type one such as norm2(X*w - y)^2.")
    try:
        _check_brackets(text)
        tree: Any = _parser().parse(text)
    except _TooDeep as deep:
        problem = f"The expression is nested too deeply; the limit is {MAX_DEPTH} levels."
        raise NotationError(problem, text, deep.args[0], deep.args[0] + 1) from None
    except lark.UnexpectedInput as error:
        raise _explain(text, error) from None
    return tree


def with_exp(tree: Syntax) -> Syntax:
    """e^u as exp(u), if e is nothing but the base of powers, and not of e^2 alone."""

    def is_exp(part: Syntax) -> bool:
        return part.kind in ("^", ".^") and part.parts[0].token == "e" and part.parts[0].kind == "name"

    def converted(part: Syntax) -> Syntax:
        part = replace(part, kind="call", token="exp", parts=part.parts[1:]) if is_exp(part) else part
        return replace(part, parts=tuple(map(converted, part.parts)))

    powers = list(filter(is_exp, tree.walk()))
    named = any(part.kind == "name" for power in powers for part in power.parts[1].walk())
    return converted(tree) if named and len(powers) == sum(p.token == "e" for p in tree.walk()) else tree


def _check_brackets(text: str) -> None:
    opened = []
    for bracket in re.finditer(r"[()]", text):
        if bracket[0] == "(":
            opened.append(bracket.start())
            if len(opened) > MAX_DEPTH:
                raise _TooDeep(bracket.start())
        elif opened:
            opened.pop()
        else:
            mend = "Remove it, or add the ( that it closes."
            raise NotationError("This bracket closes nothing.", text, *bracket.span(), mend)
    if opened:
        raise NotationError("This bracket is never closed.", text, opened[-1], opened[-1] + 1, "Add a ).")


def _explain(text: str, error: lark.UnexpectedInput) -> NotationError:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        end = len(text.rstrip())
        mend = "Add an operand, or remove the last operator."
        return NotationError("The expression ends too early.", text, end - 1, end, mend)
    start = error.pos_in_stream or 0
    end = start + (len(token) if token else 1)
    for pattern, mend in _FOREIGN.items():
        if found := re.compile(pattern).match(text, start):
            start -= text[start] == "*"
            shown = text[start : found.end()]
            return NotationError(f"{shown} is not in this notation.", text, start, found.end(), mend)
    if token is None:
        mend = "The operators are + - * / ^ .* ./ .^ and ' for the transpose."
        return NotationError(f"{text[start]!r} is not in this notation.", text, start, end, mend)
    if token.type in ("NAME", "NUMBER", "OPEN"):
        mend = "Write a product with *, as in 2*x or X'*(X*w - y)."
        return NotationError("An operator is missing before this.", text, start, end, mend)
    return NotationError(
        f"An operand is missing before {token}.", text, start, end, "Add one, or remove this."
    )
