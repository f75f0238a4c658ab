"""Plain text with derivatives in it: dJ/dw, ∂J/∂w, d/dw J, ∇J, grad(J, w), J'(w), d²J/dw² and dJ."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from derive.errors import NotationError
from derive.notation.functions import is_function
from derive.notation.syntax.grammar import SIGNS, Parser, Token
from derive.notation.syntax.plain import OPERANDS, PlainParser, tokens
from derive.notation.syntax.tree import Place, Syntax

UNSAID = "…"  # the operand of an operator that has none, as in "grad ="
_OPERATOR = re.compile(r"(∇|nabla|[Gg]rad(?:ient)?|[Hh]ess(?:ian)?)(.*)")


@dataclass(frozen=True)
class Known:
    """`words` are all those in the document's formulas, and dX is the differential of X if X is one.

    `arrays` are names whatever they look like. `functions` have a definition, or are None if not yet known.
    """

    words: Collection[str] = ()
    arrays: Collection[str] = ()
    functions: Collection[str] | None = None


class DerivativeParser(PlainParser):
    """On the `left` of an equation, an operator that stands apart takes the whole term after it."""

    def __init__(self, text: str, known: Known, left: bool = False) -> None:
        self.known, self.left = known, left
        own = list(self._starred([part for token in tokens(text) for part in self._parted(token)]))
        Parser.__init__(self, text, list(self._signed(own)))

    def _parted(self, token: Token) -> Iterator[Token]:
        """A word such as dJ_dw or grad_w, as the tokens that it stands for."""
        word, words = token.text, self.known.words
        operator = _OPERATOR.fullmatch(word)
        quotient = re.fullmatch(r"d(\w+?)_?d(\w+)", word)
        differential = re.fullmatch(r"d(2?)(\w+?)(2?)", word)
        if word in ("∂", "partial"):
            spelled = [("d", word)]
        elif operator and (not operator[2] or operator[2][0] == "_" or operator[2] in words):
            spelled = [("∇²" if operator[1][0] in "Hh" else "∇", operator[1]), ("name", operator[2])]
        elif token.kind != "name" or word in self.known.arrays or is_function(word):
            spelled = [(token.kind, word)]
        elif word[0] == "d" and word[1:] in words:
            spelled = [("d", "d"), ("name", word[1:])]
        elif quotient and quotient[1] in words and quotient[2] in words:
            spelled = [("d", "d"), ("name", quotient[1]), *[("/", "")] * (quotient[1] != quotient[2])]
            spelled += [("d", "d"), ("name", quotient[2])]
        elif differential and differential[2] in words:
            first, name, last = differential.groups()
            spelled = [
                ("d", "d"),
                *[("power", "²")] * len(first),
                ("name", name),
                *[("power", "²")] * len(last),
            ]
        else:
            spelled = [("name", word)]
        yield from (replace(token, kind=kind, text=text) for kind, text in spelled if text or kind == "/")

    def _starred(self, own: list[Token]) -> Iterator[Token]:
        """w* and w^* are the name w_star."""
        skip = 0
        for k, token in enumerate(own):
            marks = [each.kind for each in own[k + 1 : k + 4]]
            after = own[k + 2 : k + 4]
            alone = (
                marks[:1] == ["*"]
                and own[k + 1].start == token.end
                and (
                    marks[1:2] in ([], [")"], [","])
                    or (marks[1] in SIGNS and after[0].start > own[k + 1].end)
                )
            )
            if k >= skip and token.kind == "name" and (alone or marks[:2] == ["^", "*"]):
                skip = k + (2 if alone else 3)
                yield replace(token, end=own[skip - 1].end, text=f"{token.text}_star")
            elif k >= skip:
                yield token

    def _signed(self, own: list[Token]) -> Iterator[Token]:
        """A d is the sign of a differential, and not a size, where what follows shows it."""
        for k, token in enumerate(own):
            rest = own[k + 1 : k + 6]
            rest = rest[_square(rest) :]
            kinds = [each.kind for each in rest]
            over = kinds[:2] == ["/", "d"] or (kinds[:3] == ["/", "name", "name"] and rest[1].text == "d")
            if token.kind == "name" and token.text == "d" and (over or kinds[:1] in (["name"], ["("])):
                yield replace(token, kind="d")
            elif token.kind == "name" and token.text[0] == "d" and over and not _square(own[k + 1 :]):
                yield from (replace(token, kind="d"), replace(token, text=token.text[1:]))  # of no known name
            else:
                yield token

    def unexpected(self, token: Token) -> NotationError:
        return super().unexpected(replace(token, kind="name") if token.kind in ("d", "∇", "∇²") else token)

    def squared(self) -> bool:
        length = _square(self.tokens[self.at : self.at + 2])
        self.at += length
        return bool(length)

    def make(self, kind: str, first: Place, *parts: Syntax, token: str = "", style: str = "") -> Syntax:
        if kind == "/" and all(part.kind == "differential" for part in parts):  # (dJ)/(dw)
            return super().make("derivative", first, *(part.parts[0] for part in parts), token="∇")
        return super().make(kind, first, *parts, token=token, style=style)

    def atom(self) -> Syntax:
        first = self.peek()
        with self.nested():
            if self.ahead("(", "d", "/", "d", "name", ")"):
                self.at += 3
                variable = self.variable(False)
                self.take()
                return self.operated(first, "∇", [variable], True)
            if first.kind == "d":
                return self.leibniz(self.take())
            if first.kind in ("∇", "∇²"):
                return self.nabla(self.take())
        for primes, order in ((("'",), "∇"), (("'", "'"), "∇²")):
            if self.ahead("name", *primes, "(", "name", ")") and self.is_function(first.text, True):
                function = self.name()
                self.at += len(primes) + 1
                variable = self.name()
                self.take()
                return self.make("derivative", first, function, variable, token=order)
        return super().atom()

    def is_function(self, name: str, unknown: bool = False) -> bool:
        return unknown if self.known.functions is None else name in self.known.functions

    def name(self) -> Syntax:
        return self.make("name", token := self.expect("name"), token=token.text)

    def leibniz(self, sign: Token) -> Syntax:
        second = self.squared()
        operand = None if self.peek().kind == "/" else super().atom()
        if operand and not (self.ahead("/", "d") or (second and self.ahead("/", "(", "d"))):
            differential = self.make("differential", sign, operand, token="d")
            return self.make("differential", sign, differential, token="d") if second else differential
        self.expect("/")
        bracket = self.accept("(")
        variable, order = self.variable(second), "∇²" if second else "∇"
        if bracket:
            self.expect(")")
        if operand is None:
            return self.operated(sign, order, [variable], True)
        return self.make("derivative", sign, operand, variable, token=order)

    def variable(self, twice: bool) -> Syntax:
        """dw; or `twice` the same, as in dw² and dw dw'."""
        self.expect("d")
        variable = self.name() if self.peek().kind == "name" else super().atom()
        if twice and not self.squared():
            self.accept("'")
            self.accept("*")
            self.expect("d")
            if self.peek().text != variable.token:
                raise self.unexpected(self.peek())
            self.take()
            self.accept("'")
        return variable

    def nabla(self, sign: Token) -> Syntax:
        second, variables = self.squared() or sign.kind == "∇²", []
        below = self.peek()
        if below.text == "_" and self.ahead("name", "{", "name", "}"):
            self.at += 2
            variables.append(self.name())
            self.take()
        elif below.kind == "name" and below.text[0] == "_":
            self.tokens[self.at] = replace(below, text=below.text[1:])
            variables += [] if self.is_function(below.text[1:]) else [self.name()]
        second |= self.squared()
        self.at += self.peek().text == "of"
        return self.operated(sign, "∇²" if second else "∇", variables, not self.touching)

    def operated(self, sign: Token, order: str, variables: list[Syntax], apart: bool) -> Syntax:
        """A defined name or a bracket is the whole operand. Otherwise it runs to the end of the term."""
        token, greedy = self.peek(), self.left and apart
        if token.kind == "(" and (not greedy or self.has_arguments()):
            with self.nested(self.take().kind):
                operand, *more = self.separated(self.relation, ",")
            self.expect(")")
            variables = [*more, *variables]
        elif token.kind == "name" and self.is_function(token.text):
            operand = self.atom()
        elif token.kind in (*OPERANDS, "d", "∇", *SIGNS * greedy):
            operand = self.term()
        else:
            operand = self.make("name", sign, token=UNSAID)
        return self.make("derivative", sign, operand, *variables, token=order)

    def has_arguments(self) -> bool:
        return self.ahead("(", "name", ",")


def _square(own: list[Token]) -> int:
    """How many tokens spell ² or ^2 at the start."""
    spelled = [token.text for token in own[:2]]
    return 1 if spelled[:1] == ["²"] else 2 if spelled == ["^", "2"] else 0
