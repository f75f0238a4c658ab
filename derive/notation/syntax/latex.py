"""The grammar of LaTeX, in which factors side by side are a product, and bind tighter than any sign."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from derive.errors import NotationError
from derive.notation.functions import written_for
from derive.notation.syntax.commands import tokens
from derive.notation.syntax.grammar import CLOSING, SIGNS, Token
from derive.notation.syntax.scripts import ScriptParser
from derive.notation.syntax.tree import Syntax, is_name, whole

_BRACKETS = ("(", "[", "\\{", "{")
_OPERATORS = ("function", "sum", "prod", "nabla", "partial")  # each takes what follows as its operand
_OPERANDS = (
    *_BRACKETS, *_OPERATORS, "name", "number", "accent", "frac", "binom", "sqrt", "<<", "begin", "brace",
    "norm", "abs", "...", "infinity", "axis",
)  # fmt: skip
_OBJECTIVES = (*"fghlEFJL", "ell")  # the usual names of a function that is differentiated
_LOGARITHMS = ("log", "ln")


class LatexParser(ScriptParser):
    def __init__(self, text: str, names: Collection[str]) -> None:
        super().__init__(text, tokens(text, names))

    def unexpected(self, token: Token) -> NotationError:
        if not token.kind:
            return self.no_operand()
        hint = written_for(token.text) or ""
        return self.fault(token, "not-understood", hint, mark=self.text[token.start : token.end])

    def separator(self) -> bool:
        found = self.accept(";", ",", "where", "forall")
        self.accept("where", "forall")
        return bool(found)

    def below(self) -> Syntax:
        if not self.ahead("{", "substack"):
            return super().below()
        self.at += 2
        rows = super().below()
        self.expect("}")
        return rows

    def term(self) -> Syntax:
        left = self.product()
        while operator := self.accept("*", "·", ".*", "./", "/"):
            if operator.kind == "/":
                left = self.divided(left)
            else:
                kind, style = ("*", "dot") if operator.kind == "·" else (operator.kind, "")
                left = self.make(kind, left, left, self.product(), style=style)
        return left

    def divided(self, top: Syntax) -> Syntax:
        bottom = self.factor()
        if self.starts_operand() and self.peek().kind in ("name", "accent", "number", "sqrt"):
            numeric = top.kind == bottom.kind == "number" and not self.touching
            if not numeric:  # 1/2m is written for 1/(2m), and 1/2x for x/2
                raise self.fault(self.make("/", bottom), "unclear-divisor")
        return self.product(self.quotient(top, top, bottom))

    def quotient(self, first: Token | Syntax, top: Syntax, bottom: Syntax) -> Syntax:
        if top.kind == "differential" and (variables := _variables(bottom)):
            return self.make("derivative", first, top.parts[0], *variables, token=top.token)
        return self.make("/", first, top, bottom, style="latex")

    def product(self, left: Syntax | None = None) -> Syntax:
        left = left or self.factor()
        while self.starts_operand():
            if self.peek().kind == "number" == self.last.kind == left.kind and not self.peek().style:
                raise self.fault(self.peek(), "no-operator")
            left = self.make("*", left, left, self.factor())
        return left

    def starts_operand(self) -> bool:
        token = self.peek()
        if token.kind not in ("|", "‖") or token.style:
            return token.kind in _OPERANDS or token.style == "open"
        inside = self.inside[-1] if self.inside else ""
        if inside in (token.kind, "limits") or (inside == "||" and self.peek(1).kind == "|"):
            return False
        depth = bars = 0  # a bar with no partner in its brackets is the "given" of p(y | x)
        for later in self.tokens[self.at :]:
            depth += (later.kind in CLOSING) - (later.kind in CLOSING.values())
            bars += not depth and later.kind == token.kind
            if depth < 0 or bars > 1:
                break
        return bars > 1 or not self.inside

    def factor(self) -> Syntax:
        with self.nested():
            if sign := self.accept(*SIGNS):
                return self.signed(sign, self.factor())
            if self.peek().kind in ("sum", "prod") or self.is_sign_of_sum():
                sign = self.take()
                return self.over("sum_over" if sign.text in ("sum", "∑", "Sigma") else "product_over", sign)
            base = self.scripts(self.atom())
            if _may_be_function(base) and self.peek().kind in ("(", "[", "\\{"):
                arguments, marks = self.arguments()
                base = self.scripts(self.make("apply", base, base, *arguments, token=marks))
            return base

    @cached_property
    def occurrences(self) -> dict[str, tuple[int, int]]:
        """The positions of the first and the last token with each text."""
        found: dict[str, tuple[int, int]] = {}
        for k, token in enumerate(self.tokens):
            found[token.text] = (found.get(token.text, (k, k))[0], k)
        return found

    def is_sign_of_sum(self) -> bool:
        """Is Σ or Π a sum or a product, as in \\Sigma_{i=1}^n and \\Sigma_i x_i, and not a matrix?"""
        if self.peek().text not in ("Sigma", "Pi") or self.peek(1).kind != "_" or self.peek().style == "bold":
            return False
        braced = self.peek(2).kind == "{"
        letter = self.peek(2 + braced)
        if braced and self.peek(4).kind == "relation":
            return True
        first, last = self.occurrences[letter.text]
        signs = "sum" in self.occurrences
        introduced = self.subscripted(first) == self.peek().text
        used = last >= self.at + 3 + braced and self.subscripted(last) != self.peek().text
        return not signs and introduced and used and self.peek(3 + 2 * braced).kind in _OPERANDS

    def subscripted(self, position: int) -> str:
        """What the token at this position would be the subscript of."""
        return self.tokens[position - 2 - (self.tokens[position - 1].kind == "{")].text

    def arguments(self) -> tuple[list[Syntax], str]:
        """What stands in brackets, and the marks between the parts."""
        opening = self.take()
        with self.nested(opening.kind):
            items, marks = [self.relation()], ""
            while mark := self.accept(",", ";", "|", "‖"):
                if opening.kind == "{" and self.peek().kind == "}" and mark.kind == ",":
                    break  # punctuation, as in a cell {x,}
                marks += mark.kind
                items.append(self.relation())
            if opening.kind == "{" and self.accept("over"):
                items[-1] = self.quotient(items[-1], items[-1], self.sum())
        self.expect(CLOSING[opening.kind])
        return [self.bracketed(opening, items[0])] if len(items) == 1 else items, marks

    def group(self) -> Syntax:
        opening = self.peek()
        (first, *rest), marks = self.arguments()
        if rest and opening.kind in "[(" and set(marks) == {";"}:
            return self.make("matrix", opening, *(entry.to("list", entry) for entry in (first, *rest)))
        if rest:
            row = self.make("list", opening, first, *rest)
            return self.make("matrix", opening, row) if opening.kind == "[" and set(marks) == {","} else row
        # Braces do not show, so {x}_i and {x^{(i)}}^T are read as they look.
        unseen = opening.kind == "{" and first.kind in ("name", "subscript")
        return replace(first, grouped=False) if unseen and self.text[first.start + 1] != "(" else first

    def atom(self) -> Syntax:
        token = self.peek()
        if token.kind in _BRACKETS:
            return self.group()
        if token.kind in ("|", "‖"):
            return self.barred()
        if token.kind not in _OPERANDS and token.kind != "top":
            raise self.unexpected(token) if token.kind in ("unknown", "if", "&") else self.no_operand()
        self.take()
        match token.kind:
            case "name" if token.text == "d" and token.style == "word" and self.starts_operand():
                return self.differential(token, "d")
            case "name" | "number" | "top":
                return self.leaf(token)
            case "accent":
                return self.accented(token, self.script())
            case "function":
                return self.function(token)
            case "frac":
                return self.fraction(token)
            case "binom":
                return self.make("call", token, self.script(), self.script(), token="binom")
            case "sqrt" if self.peek().kind == "[":
                root = self.group()
                return self.make(".^", token, self.script(), root.to("/", root.to("number", token="1"), root))
            case "sqrt":
                return self.make("call", token, self.script(), token="sqrt")
            case "norm" | "abs":
                return self.make("bars" if token.kind == "abs" else "norm", token, self.script())
            case "<<":
                with self.nested("<<"):
                    left, _, right = self.sum(), self.expect(","), self.sum()
                self.expect(">>")
                return self.make("inner", token, left, right)
            case "partial":
                return self.differential(token, "∂")
            case "nabla":
                return self.gradient(token)
            case "begin":
                return self.table(token)
            case "brace":
                inside = self.script()
                self.skip_label()
                return self.bracketed(token, inside)
        return self.make("other", token, token=token.kind)

    def operand(self, function: Token) -> Syntax:
        """What a function applies to without brackets: the factors up to the next function or sign."""
        left = self.factor()
        while self.starts_operand():
            density = function.text in _LOGARITHMS and self.peek().text == "exp"  # as in \log c \exp(u)
            if self.peek().kind in _OPERATORS and not density:
                break
            left = self.make("*", left, left, self.factor())
        if self.peek().kind == "/" and function.kind == "function" and function.text not in ("tr", "Tr"):
            raise self.fault(self.make("call", function), "unclear-operand")
        return left

    def function(self, name: Token) -> Syntax:
        if name.text == "arg" and self.peek().text in ("min", "max"):
            name = replace(name, text="arg" + self.take().text)
        if name.text in _LOGARITHMS and self.is_compound():
            name = replace(name, text="logdet" if self.take().text == "det" else "lgamma")
        if self.ahead("'", "("):  # tanh′(x)
            head = self.make("name", name, token=name.text, style="word")
            self.take()
            head = self.make("'", head, head)
            arguments, marks = self.arguments()
            return self.make("apply", head, head, *arguments, token=marks)
        below, above = self.limits()
        if name.text.startswith("arg") or (below.parts and name.text in ("min", "max")):
            return self.make("other", name, self.sum(), *below.parts, token=name.text)
        if self.peek().kind not in _BRACKETS:
            arguments = [self.operand(name)]
        elif self.peek().kind == "{" and self.peek(1).kind in _BRACKETS and name.text in ("min", "max"):
            listed = self.group()
            arguments = list(listed.parts) if listed.kind == "list" else [listed]
        else:
            arguments, marks = self.arguments()
            if set(marks) - {","}:
                raise self.fault(self.make("call", name), "not-understood", mark=marks[-1])
            if name.text in _LOGARITHMS and self.peek().kind == "^" and not self.raised_to_number():
                raise self.fault(self.make("call", name), "unclear-power")
        call = self.make("call", name, *arguments, token=name.text, style="latex")
        if below.parts and name.text.lower() == "softmax":
            call = call.to("subscript", call, *below.parts, style="_")
        elif below.parts:
            if name.text != "log" or below.parts[1:]:
                raise self.fault(below, "not-understood", mark=self.text[below.start : below.end])
            call = call.to("/", call, below.to("call", *below.parts, token="log"))
        if above.parts and (whole(above.parts[0]) or 0) < 1:  # \tanh^{-1} is no reciprocal
            raise self.fault(above, "not-understood", mark=self.text[above.start : above.end])
        return call.to(".^", call, *above.parts) if above.parts else call

    def is_compound(self) -> bool:
        """Is it log det(A) or log Γ(a), each one function, and not log Γ(a)Γ(b)?"""
        inner = self.peek().text
        if inner not in ("det", "Gamma") or self.peek(1).kind != "(":
            return False
        return self.tokens[self.closing(self.at + 1) + 1].text != inner

    def raised_to_number(self) -> bool:
        exponent = self.peek(1 + (self.peek(1).kind == "{"))
        alone = self.peek(1).kind != "{" or self.peek(3).kind == "}"
        return exponent.kind == ".*" or (
            alone and (exponent.kind in ("number", "top") or exponent.text == "T")
        )

    def fraction(self, first: Token) -> Syntax:
        sign = self.peek(self.peek().kind == "{")
        if (sign.kind == "partial" or sign.text == "d") and (derivative := self.leibniz(first)):
            return derivative
        top = self.script()
        return replace(self.quotient(first, top, self.script()), grouped=True)

    def leibniz(self, first: Token) -> Syntax | None:
        """∂J/∂w, dJ/dw or ∂²J/∂w∂wᵀ, and ∂/∂w with the term that follows; None for another fraction."""
        start, braced = self.at, self.peek().kind == "{"
        end = self.closing(start) if braced else start
        sign, below = self.peek(braced), self.tokens[end + 1 : end + 4]
        if [token.text for token in below[1:2]] != [sign.text] or below[2].kind not in _OPERANDS:
            return None
        self.at += 1 + braced
        order = whole(self.script()) if self.accept("^") else 1
        with self.nested("{"):
            operand = self.sum() if braced and self.peek().kind != "}" else None
        self.at = end + 2 if self.at == end + (not braced) else self.expect("}").start
        variables = list[Syntax]()
        while self.peek().text == sign.text:
            self.take()
            start_of_variable, variable = self.at, self.scripts(self.atom())
            if self.peek().kind == "(" and variable.kind in ("name", "subscript"):  # as in ∂L/∂h(x)
                arguments, marks = self.arguments()
                variable = self.make("apply", variable, variable, *arguments, token=marks)
            if order == 1 and self.peek().kind != "}" and self.peek().text != sign.text:  # as in ∂/∂wᵀx
                self.at = start_of_variable
                variable = self.sum()
            times = whole(variable.parts[1]) if variable.kind == "^" else None
            variables += [variable.parts[0]] * min(times, 2) if times and times == order else [variable]
        self.expect("}")
        if order != len(variables):
            raise self.fault(
                self.make("/", first), "not-understood", mark=self.text[first.start : self.last.end]
            )
        token = "d" if sign.text == "d" else "∂"
        derivative = self.make("derivative", first, operand or self.term(), *variables, token=token)
        return replace(derivative, grouped=operand is not None)

    def differential(self, sign: Token, token: str) -> Syntax:
        if token == "∂" and self.accept("_"):
            variable = self.script()
            return self.make("derivative", sign, self.operand(sign), variable, token=token)
        operand = self.factor()
        if operand.kind == "^" and is_name(operand.parts[1], "T"):  # dwᵀ
            return operand.to("'", self.make("differential", sign, operand.parts[0], token=token))
        return self.make("differential", sign, operand, token=token)

    def gradient(self, sign: Token) -> Syntax:
        below, above = self.limits()
        if above.parts and whole(above.parts[0]) != 2:
            raise self.fault(above, "not-understood", mark=self.text[above.start : above.end])
        token, name = "∇²" if above.parts else "∇", self.peek()
        if name.text not in _OBJECTIVES or any(is_name(variable, name.text) for variable in below.parts):
            return self.make("derivative", sign, self.term(), *below.parts, token=token)
        operand = self.leaf(self.take())  # in ∇J(w)ᵀv the operand is only J(w)
        if self.accept("_"):
            operand = self.make("subscript", operand, operand, *self.subscripts(), style="_")
        if self.peek().kind == "(":
            arguments, marks = self.arguments()
            operand = self.make("apply", operand, operand, *arguments, token=marks)
        return self.make("derivative", sign, operand, *below.parts, token=token)

    def table(self, opening: Token) -> Syntax:
        """A matrix, or a list of cases."""
        cases = "cases" in opening.text or (
            opening.text in ("array", "matrix") and self.inside[-1:] == ["\\{"]
        )
        if not cases and opening.text not in ("matrix", "bmatrix", "pmatrix", "smallmatrix", "array"):
            raise self.unexpected(opening)
        rows = list[Syntax]()
        with self.nested("begin"):
            while self.peek().kind != "end" and (not rows or self.last.kind == "row"):
                cells = self.case() if cases else self.separated(self.sum, "&")
                if cases and rows and len(rows[-1].parts) == 1:
                    raise self.fault(cells[0], "after-otherwise")
                rows.append(self.make("list", cells[0], *cells))
                self.accept("row")
        if not rows:
            raise self.no_operand()
        self.expect("end")
        parts = [cell for row in rows for cell in row.parts] if cases else rows
        return self.make("cases" if cases else "matrix", opening, *parts)

    def case(self) -> list[Syntax]:
        cells = [self.relation()]
        while self.accept(",", "&", "if"):
            pass
        cells += [] if self.accept("otherwise") else [self.relation()]
        self.at += self.peek().kind in (",", ";") or self.peek().text == "."
        return cells


def _may_be_function(head: Syntax) -> bool:
    """Is it a name, with any subscripts and primes?"""
    if head.kind in ("'", "subscript") and not head.grouped:
        return _may_be_function(head.parts[0])
    return head.kind == "name" and not head.grouped


def _variables(below: Syntax) -> list[Syntax]:
    return list(below.parts) if below.kind == "differential" else []
