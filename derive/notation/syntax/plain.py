"""The grammar of plain text, in which every product has its sign."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from derive.errors import NotationError
from derive.message import Message
from derive.notation.syntax.grammar import SIGNS, Parser, Token
from derive.notation.syntax.tree import NAME, Syntax, fault

_TOKEN = re.compile(
    rf"""(?P<break>\s*\n\s*)|[\s\u200b\ufeff]+
    |(?P<number>([0-9]+(\.(?![*/^'])[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?)
    |(?P<name>(?:\\(?=[A-Za-z]{{2}}))?{NAME}|[∑∏](?:_\w*)?)
    |(?P<relation>[<>=!~:]=|[=<>≤≥≠])
    |(?P<power>⁻?[²³¹⁰⁴-⁹]+)
    |(?P<mark>\*\*|\.?[*/^'’′ᵀ]|\.T\b|[-−–+·×⋅⊙⊘@()\[\]{{}},;:|‖!])
    |(?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
SPELLINGS = {
    "·": "*", "×": "*", "⋅": "*", "@": "*", "⊙": ".*", "⊘": "./", "**": ".^", "−": "-", "–": "-",
    "≤": "<=", "≥": ">=", "≠": "!=", "~=": "!=", "==": "=", ":=": "=", ".T": "'",
    **{dot + prime: "'" for dot in ("", ".") for prime in "'’′ᵀ"},
}  # fmt: skip
DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "0123456789" * 2)
_OVER = re.compile(r"(?P<sign>sum|prod|[Σ∑Π∏])(?:_(?P<index>[^\W_]*))?")
_EXTREMUM = re.compile(r"(?P<sign>min|max)_(?P<index>[^\W\d_]?)")
OPERANDS = ("name", "number", "(", "[", "|", "‖")
_FOREIGN = {r"\\": "backslash", r"\.[^\W\d]": "method", r",": "comma"}  # from other notations


def tokens(text: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(text):
        if kind := found.lastgroup:
            spelled = found[0].removeprefix("\\") if kind == "name" else SPELLINGS.get(found[0], found[0])
            yield Token(spelled if kind == "mark" else kind, *found.span(), spelled)


class PlainParser(Parser):
    def __init__(self, text: str) -> None:
        super().__init__(text, list(tokens(text)))

    def unexpected(self, token: Token) -> NotationError:
        for pattern, key in _FOREIGN.items():
            if found := re.compile(pattern).match(self.text, token.start):
                hint = Message(f"notation.{key}-hint")
                return fault(self.text, replace(token, end=found.end()), "foreign", hint, mark=found[0])
        if token.kind in OPERANDS:
            return self.fault(token, "no-operator")
        return self.fault(token, "foreign", mark=token.text) if token.kind else self.no_operand()

    def continues_sum(self) -> bool:
        """In [1 -2], as in MATLAB, the sign starts an entry."""
        starts_entry = (
            self.inside[-1:] == ["["] and not self.touching and self.peek().end == self.peek(1).start
        )
        return self.peek().kind in SIGNS and not starts_entry

    def term(self) -> Syntax:
        left = self.factor()
        while operator := self.accept("*", "/", ".*", "./"):
            left = self.make(operator.kind, left, left, self.factor())
        return left

    def factor(self) -> Syntax:
        if sign := self.accept(*SIGNS):
            with self.nested():
                return self.signed(sign, self.factor())
        base = self.atom()
        while True:
            if self.accept("'"):
                base = self.make("'", base, base)
            elif self.accept("!"):
                base = self.make("call", base, base, token="!")
            elif raised := self.accept("power"):
                exponent = self.make("number", raised, token=raised.text.lstrip("⁻").translate(DIGITS))
                exponent = self.make("neg", raised, exponent) if "⁻" in raised.text else exponent
                base = self.make("^", base, base, exponent, style="latex")
            elif self.touching and self.accept("["):
                base = self.subscripts(base, "]", "[")
            elif operator := self.accept("^", ".^"):
                with self.nested():
                    return self.make(operator.kind, base, base, self.factor())
            else:
                return base

    def subscripts(self, base: Syntax, closing: str, style: str) -> Syntax:
        with self.nested("subscript"):
            items = self.separated(self.subscript, ",")
        self.expect(closing)
        return self.make("subscript", base, base, *items, style=style)

    def subscript(self) -> Syntax:
        return self.make("other", colon, token="axis") if (colon := self.accept(":")) else self.sum()

    def script(self) -> Syntax:
        if self.peek().kind in ("name", "number"):
            return self.make((token := self.take()).kind, token, token=token.text)
        return self.atom()

    def atom(self) -> Syntax:
        token = self.peek()
        if token.kind == "name":
            return self.named(self.take())
        if token.kind == "number":
            return self.script()
        if token.kind in ("(", "{"):
            with self.nested(self.take().kind):
                inside = self.relation()
            self.expect(")" if token.kind == "(" else "}")
            return inside if token.kind == "{" and inside.grouped else self.bracketed(token, inside)
        if token.kind == "[":
            return self.matrix(self.take())
        if token.kind in ("|", "‖"):
            return self.norm(self.barred())
        raise self.unexpected(token) if token.kind == "other" else self.no_operand()

    def norm(self, bars: Syntax) -> Syntax:
        order = re.fullmatch(r"_(\w+)|([₁₂])", self.peek().text)
        if bars.kind != "norm" or not order or not self.touching:
            return bars
        spelled = (order[1] or order[2]).translate(DIGITS)
        below = self.make("number" if spelled.isdecimal() else "name", self.take(), token=spelled)
        return self.make("norm", bars, *bars.parts, below)

    def named(self, name: Token) -> Syntax:
        if (over := _OVER.fullmatch(name.text)) and self._starts_body(over["sign"], over["index"]):
            kind = "sum_over" if over["sign"] in ("sum", "Σ", "∑") else "product_over"
            if not over["index"]:
                return self.over(kind, name, None if over["index"] is None else self.below())
            place = replace(name, start=name.start + over.start("index"))
            indices = [self.make("name", place, token=letter) for letter in over["index"]]
            return self.over(kind, name, self.make("list", place, *indices))
        if (over := _EXTREMUM.fullmatch(name.text)) and self.peek().kind in ("name", "(", "{", "|", "‖"):
            place = replace(name, start=name.start + over.start("index"))
            letter = self.make("name", place, token=over["index"])
            below = (letter,) if over["index"] else self.below().parts
            with self.nested():
                return self.make("other", name, self.term(), *below, token=over["sign"])
        if name.text[1:].endswith("_") and self.touching and self.accept("{"):
            base = Syntax("name", name.start, name.end - 1, token=name.text[:-1])
            return self.subscripts(base, "}", "_")
        if (self.touching or self.inside[-1:] != ["["]) and self.accept("("):
            with self.nested("("):
                arguments = self.separated(self.relation, ",")
            self.expect(")")
            return self.make("call", name, *arguments, token=name.text)
        return self.make("name", name, token=name.text)

    def _starts_body(self, sign: str, index: str | None) -> bool:
        """Is it the sign of a sum, and not a name such as sum_x or Σ_k?"""
        after = self.peek().kind
        if sign in "∑∏" or not index:
            return sign in "∑∏" or (index == "" and after == "{")
        later = self.tokens[self.at :]
        if after in ("-", "^") and sign in ("sum", "prod") and index in "ijkn":
            return any(t.text.endswith(f"_{index}") and not _OVER.fullmatch(t.text) for t in later)
        return len(index) <= 3 and after in OPERANDS and not (after == "[" and self.touching)

    def matrix(self, opening: Token) -> Syntax:
        """[4 1; 1 6], or [[4, 1], [1, 6]]. Around one entry, the brackets only group."""
        with self.nested("["):
            rows = self.separated(self.row, ";")
        self.expect("]")
        (first, *rest) = rows
        if not rest and len(first.parts) == 1:
            return self.bracketed(opening, first.parts[0])
        if not rest and all(part.kind == "matrix" and len(part.parts) == 1 for part in first.parts):
            rows = [part.parts[0] for part in first.parts]
        elif not rest and all(self.text[part.start] == "[" and part.grouped for part in first.parts):
            rows = [part.to("list", part) for part in first.parts]
        return self.make("matrix", opening, *rows)

    def row(self) -> Syntax:
        entries = [self.relation()]
        while self.accept(",") or (self.peek().kind in (*OPERANDS, *SIGNS) and not self.touching):
            entries.append(self.relation())
        return self.make("list", entries[0], *entries)
