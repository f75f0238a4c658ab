"""What LaTeX sets around a symbol: subscripts, superscripts, primes and accents."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace

from derive.notation.syntax.grammar import CLOSING, Parser, Token
from derive.notation.syntax.tree import Syntax, is_name

PRIME = "ʹ"  # a letter, so that k′ can be the name of an index


class ScriptParser(Parser):
    @abstractmethod
    def atom(self) -> Syntax: ...

    def closing(self, opening: int) -> int:
        """The position of the token that closes the bracket at this one."""
        depth = 0
        for position in range(opening, len(self.tokens)):
            kind = self.tokens[position].kind
            if not (depth := depth + (kind in CLOSING) - (kind in CLOSING.values())):
                break
        return position

    def leaf(self, token: Token) -> Syntax:
        if token.kind == "top":
            return self.make("name", token, token="T", style="top")
        if token.text in ("1", "I") and token.style == "double":
            return self.make("name", token, token="𝟙", style="latex")
        if token.kind == "number":
            ones = token.text == "1" and token.style == "bold"
            return self.make("name" if ones else "number", token, token="𝟙" if ones else token.text)
        primed = self.inside[-1:] in (["limits"], ["subscript"]) and self.primed()
        style = token.style if token.style in ("bold", "word") else "latex"
        return self.make("name", token, token=token.text + PRIME * primed, style=style)

    def primed(self) -> bool:
        for spelling in (("'",), ("^", "'"), ("^", "{", "'", "}")):
            if self.ahead(*spelling):
                self.at += len(spelling)
                return True
        return False

    def script(self) -> Syntax:
        token = self.peek()
        if token.kind == "number" and token.text[1:]:  # \frac12 is a half, and x^23 is 3x²
            if self.last.kind in ("^", "_") and not token.style:
                raise self.fault(token, "unbraced", number=token.text)
            self.tokens[self.at] = replace(token, start=token.start + 1, text=token.text[1:])
            return Syntax("number", token.start, token.start + 1, token=token.text[0])
        with self.nested():
            if token.kind == "-":
                return self.signed(self.take(), self.script())
            return self.leaf(self.take()) if token.kind == "name" else self.atom()

    def accented(self, accent: Token, base: Syntax) -> Syntax:
        """ŷ is the name y_hat. An arrow or an underline makes a vector, as bold does."""
        powered = base.kind == "^" and not is_name(base.parts[1], "T")
        if accent.text == "bar" and (powered or base.kind not in ("name", "subscript", "^")):
            return self.make("other", accent, base, token="mean")  # the bar of x² is not the square of x̄
        if base.kind in ("subscript", "^") and not is_name(base.parts[0], ""):
            return self.make(
                base.kind, accent, self.accented(accent, base.parts[0]), *base.parts[1:], style=base.style
            )
        if base.kind == "number" and base.token == "1" and not accent.text:
            return self.make("name", accent, token="𝟙")
        if base.kind != "name":
            return self.make("other", accent, base, token=self.text[accent.start : accent.end])
        if not accent.text:
            return self.make("name", accent, token=base.token, style="bold")
        return self.make("name", accent, token=f"{base.token}_{accent.text}", style=base.style)

    def skip_label(self) -> None:
        """Pass over the words under a brace."""
        if self.accept("_", "^"):
            self.at = (self.closing(self.at) if self.peek().kind == "{" else self.at) + 1

    def scripts(self, base: Syntax) -> Syntax:
        """Subscripts come first, whatever the order of writing: x^T_i is the transpose of x_i."""
        below, above = list[Syntax](), list[Syntax]()
        while mark := self.accept("_", "^", "'", "!"):
            if mark.kind == "_" and base.kind != "norm" and self.is_alone("+"):
                above.append(self.make("call", mark, token="relu"))
            elif mark.kind == "_" and base.kind in ("name", "norm") and self.is_alone("*"):
                if base.kind == "norm":
                    raise self.fault(self.make("norm", base), "nuclear")
                above.append(self.make("star", mark))
            elif mark.kind == "^" and (self.is_alone("+") or self.is_alone("dagger")):
                plus = base.grouped and "+" in self.text[mark.end : self.last.end]
                above.append(self.make("call", mark, token="pinv", style="+" * plus))
            elif mark.kind == "_":
                below += self.subscripts()
            elif mark.kind == "^":
                above += self.superscripts(base, mark)
            else:
                above.append(self.make("'" if mark.kind == "'" else "call", mark, token=mark.kind.strip("'")))
        raised = [part for part in above if part.kind == "raised"]
        if any(part.kind == "star" for part in above):
            base = replace(base, token=base.token + "_star")
        if base.kind == "inner" and len(below) == 1 and is_name(below[0], "F"):
            base, below = replace(base, end=self.last.end), []
        if base.kind == "bars" and len(below) == 1 and below[0].token in ("1", "2", "F"):
            base = replace(base, kind="norm")
        if base.kind == "norm" and below and not raised:
            base = self.make("norm", base, *base.parts, *below)
        elif below or raised:
            continued = base.kind == "subscript" and not base.grouped
            base, earlier = (base.parts[0], base.parts[1:]) if continued else (base, ())
            items = sorted([*earlier, *raised, *below], key=lambda item: item.kind != "raised")
            end = max(item.end for item in items)
            base = self.make("subscript", base, base, *items, style="_")
            base = replace(base, end=end + (self.text[end : end + 1] == "}")) if above != raised else base
        for part in above:
            if part.kind not in ("raised", "star"):
                base = self.make(part.kind, base, base, *part.parts, token=part.token, style=part.style)
        return base

    def is_alone(self, kind: str) -> bool:
        """Take a script that is only this mark, as the + of (u)₊ is, if it is there."""
        length = 1 if self.ahead(kind) else 3 if self.ahead("{", kind, "}") else 0
        self.at += length
        return bool(length)

    def subscripts(self) -> list[Syntax]:
        """x_{ij} has two, as x_{i,j} has."""
        if not self.accept("{"):
            return [self.script()]
        for k in range(self.at, self.closing(self.at - 1)):  # the whole axes of B_{j,:} and B_{\cdot j}
            token, beside = self.tokens[k], (self.tokens[k - 1].kind, self.tokens[k + 1].kind)
            if (token.kind in (":", "·", "*") or token.text == ".") and {*beside} & {*"{,}"}:
                starred = beside[0] == "^" or self.tokens[k - 2].kind == "^"
                self.tokens[k] = token if starred else replace(token, kind="axis")
        with self.nested("subscript"):
            items = self.separated(self.relation, ",")
        self.expect("}")
        return [factor for item in items for factor in _side_by_side(item)]

    def superscripts(self, base: Syntax, mark: Token) -> list[Syntax]:
        """The operations that stand above the line, each waiting for its base."""
        braced = self.peek().kind == "{"
        end, found = self.closing(self.at) if braced else self.at, list[Syntax]()
        symbol = base.kind in ("name", "subscript") and not base.grouped and not is_name(base, "e")
        start, self.at = self.at, self.at + braced
        if symbol and braced and self.peek().kind in ("(", "[") and self.is_label(self.closing(self.at), end):
            with self.nested("subscript"):
                found.append(self.make("raised", item := self.atom(), item))
            self.accept("^")
        elif symbol and braced and self.at + 1 == end and _is_word(self.peek()):
            found.append(self.make("raised", item := self.leaf(self.take()), item))
        elif self.peek().kind in ("*", "'") and self.at + braced == end:
            if (sign := self.take()).kind == "*" and base.kind != "name":
                raise self.unexpected(sign)
            found.append(self.make("star" if sign.kind == "*" else "'", mark))
        elif not (braced and self.accept(".*")):
            self.at = start
            return [self.make("^", mark, self.script(), style="latex")]
        if braced and self.at < end:
            with self.nested("{"):
                found.append(self.make("^" if found else ".^", mark, self.sum(), style="latex" * bool(found)))
        if braced:
            self.expect("}")
        return found

    def is_label(self, closing: int, end: int) -> bool:
        """Is it the (i) of x^{(i)} or x^{(i)T}, and not an exponent in brackets, as in p^{(1 - y)}?"""
        inside, after = self.tokens[self.at + 1 : closing], self.tokens[closing + 1 : end]
        kinds = [token.kind for token in inside]
        simple = kinds in (["name"], ["number"], ["name", "'"]) or (
            kinds[::2] == ["name", "number"]
            and kinds[1] in "+-"
            and len(kinds) == 3
            and inside[0].text in "ijklt"
        )
        return simple and all(t.kind in ("top", "number", "^", "{", "}") or t.text == "T" for t in after)


def _is_word(token: Token) -> bool:
    return token.kind == "name" and token.style == "word" and len(token.text) > 1


def _side_by_side(item: Syntax) -> list[Syntax]:
    if item.kind == "*" and not item.grouped and item.parts[0].kind != "+":
        return [factor for part in item.parts for factor in _side_by_side(part)]
    return [item]
