"""A side's scripts. Whatever is no index joins the name, so a_i^{(2)} is the entry i of the array a^(2)."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import reduce

from derive.documents.formulas.ellipses import without_dots
from derive.documents.formulas.lettering import Lettering, written
from derive.documents.formulas.spelling import EXPECTATION
from derive.documents.formulas.symbols import (
    ADJOINT,
    INVERSE,
    factors,
    is_root,
    is_symbol,
    name_of,
    spelled,
    stacked,
    stem,
    subscripts_of,
    times,
    unprimed,
)
from derive.notation.resolve import sums
from derive.notation.resolve.names import bare
from derive.notation.syntax.scripts import PRIME
from derive.notation.syntax.tree import Syntax, is_name, whole

_COUNTERS = ("l", "L", "t", "ell", "phi", "tau")  # raised, these count layers or rounds, and are no power
_SQUARED = ("f", "g", "h", "phi", "psi", "sigma")  # functions that are written as f²(x)


class Symbols:
    """Rewrites the tree of one side. `text` is what it was read from."""

    def __init__(self, text: str, lettering: Lettering) -> None:
        self.text, self.lettering = text, lettering

    def __call__(self, tree: Syntax) -> Syntax:
        return self.tree(without_dots(tree), frozenset())

    def tree(self, tree: Syntax, bound: frozenset[str]) -> Syntax:
        match tree.kind:
            case "name" if tree.token == EXPECTATION:
                return replace(tree, token="𝔼", style="latex")
            case "subscript" if tree.parts[0].token == EXPECTATION:
                return tree.to("name", token=f"𝔼_{spelled(self.tree(tree.parts[1], bound))}", style="latex")
            case "name" if tree.token in self.lettering.squared:
                return replace(tree.to("call", self.squared(tree, bound), token="sqrt"), grouped=True)
            case "subscript" if tree.parts[0].token in self.lettering.squared:
                return replace(tree.to("call", self.squared(tree, bound), token="sqrt"), grouped=True)
            case "name":
                return replace(tree, style=tree.style or "latex")
            case "subscript" if tree.parts[0].kind == "bars" and whole(tree.parts[1]) in (1, 2):
                return tree.to("norm", self.tree(tree.parts[0].parts[0], bound), tree.parts[1])
            case "subscript":
                return self.subscripted(tree, tree.parts[0], list(tree.parts[1:]), bound)
            case "^":
                return self.power(tree, bound)
            case "'" if _primed_name(tree).token in self.lettering.primed:
                return _primed_name(tree)
            case "'" if self.lettering.transposes and is_symbol(base := self.tree(tree.parts[0], bound)):
                return tree.to("'", base, style="prime")
            case "sum_over" if [each.token for each in tree.parts[0].parts] == ["→"]:
                parts = (self.tree(part, bound) for part in (tree.parts[2], *tree.parts[0].parts[0].parts))
                return replace(tree, kind="limit", parts=tuple(parts))
            case "sum_over" | "product_over" | "stack":
                bound |= set(sums.named_below(tree, sums.subscripted(tree.parts[2])))
                below, above, body = (self.tree(part, bound) for part in tree.parts)
                tops = (_size(top) for top in above.parts)
                return replace(tree, parts=(below, replace(above, parts=tuple(tops)), body))
            case "derivative":
                operand, *variables = (self.tree(part, bound) for part in tree.parts)
                return replace(
                    tree, parts=tuple(map(_primed_name, (operand, *map(_inverse_name, variables))))
                )
            case "differential" if tree.token == "d":
                return self.differential(tree, self.tree(tree.parts[0], bound))
            case "call" if tree.token == "diag" and (letter := self.along_diagonal(tree, bound)):
                return replace(tree, parts=(stacked(self.tree(tree.parts[0], bound), letter),))
            case "*":
                return self.product(tree, bound)
            case "norm":
                return replace(tree, parts=(self.tree(tree.parts[0], bound), *tree.parts[1:]))
            case "apply":
                return self.applied(tree, bound)
        return replace(tree, parts=tuple(self.tree(part, bound) for part in tree.parts))

    def along_diagonal(self, call: Syntax, bound: frozenset[str]) -> str:
        """The i of diag(λᵢ), if it is an index nowhere else on this side."""
        letters = sums.subscripted(call) & {*sums.USUAL, "n"} - bound
        elsewhere = self.text[: call.start] + self.text[call.end :]
        alone = len(letters) == 1 and not re.search(rf"[_^][{{(]*{min(letters)}", elsewhere)
        return min(letters) if alone else ""

    def applied(self, tree: Syntax, bound: frozenset[str]) -> Syntax:
        head, *arguments = (self.tree(part, bound) for part in tree.parts)
        head = tree.parts[0] if is_root(unprimed(head)) and unprimed(tree.parts[0]).kind == "name" else head
        if is_name(head, "E") and head.style != "bold" and self.lettering.expectations:
            head = replace(head, token="𝔼")
        if is_name(head, "d") and len(arguments) == 1:
            return self.differential(tree, arguments[0])
        return replace(tree, parts=(head, *arguments))

    def differential(self, place: Syntax, operand: Syntax) -> Syntax:
        if not (self.lettering.loss and is_symbol(operand)):
            return place.to("differential", operand)
        loss = place.to("name", token=self.lettering.loss, style="latex")
        return replace(place.to("derivative", loss, operand, token="∂", style=ADJOINT), grouped=True)

    def product(self, tree: Syntax, bound: frozenset[str]) -> Syntax:
        if tree.style or "*" in self.text[tree.parts[0].end : tree.parts[1].start]:
            return replace(tree, parts=tuple(self.tree(p, bound) for p in tree.parts), style="dot")
        joined = list[Syntax]()
        own = [self.tree(part, bound) for part in factors(tree)]
        if at := next(
            (k + 1 for k, part in enumerate(own[:-1]) if stem(name_of(part)) == "𝔼"), 0
        ):  # it takes all that follows
            rest = reduce(times, own[at:])
            own[at - 1 :] = [Syntax("apply", own[at - 1].start, rest.end, (own[at - 1], rest))]
        for factor in own:
            last = joined[-1] if joined else factor
            if joined and is_name(last, "Delta") and is_symbol(factor):  # a change has a name of its own
                head = factor.parts[0] if factor.parts else factor
                name = replace(head, token="Δ" + head.token)
                joined[-1] = replace(
                    replace(factor, parts=(name, *factor.parts[1:])) if factor.parts else name,
                    start=last.start,
                )
            elif joined and is_name(last, "d") and "d" not in bound and factor.kind != "call":
                whole_span = replace(factor, start=last.start)
                inner = factor.parts[0] if factor.kind == "'" else factor
                moved = self.differential(whole_span, inner)
                joined[-1] = whole_span.to("'", moved, style=factor.style) if inner is not factor else moved
            elif joined and factor.grouped and self.is_called(last, factor):
                arguments = factor.parts if factor.kind == "list" else (factor,)
                joined[-1] = Syntax(
                    "apply", last.start, factor.end, (last, *arguments), "," * (len(arguments) - 1)
                )
            elif (
                last.style == "T"
                and factor.grouped
                and is_name(last.parts[0], "phi", "Phi", "psi")
                and is_symbol(unprimed(factor))
                and joined
            ):
                call = Syntax("apply", last.start, factor.end, (last.parts[0], factor))  # φᵀ(x)
                joined[-1] = call.to("'", call, style="T")
            elif joined and _is_squared_call(last, factor):
                call = Syntax("apply", last.start, factor.end, (last.parts[0], factor))
                joined[-1] = call.to("^", call, last.parts[1], style=last.style)
            elif joined and factor.kind == "list" and is_symbol(last):
                joined[-1] = Syntax(
                    "apply", last.start, factor.end, (last, *factor.parts), "," * (len(factor.parts) - 1)
                )
            else:
                joined.append(factor)
        product = reduce(times, joined)
        return replace(product, start=tree.start, end=tree.end, grouped=tree.grouped)

    def is_called(self, head: Syntax, factor: Syntax) -> bool:
        """The grammar knows no call after braces or a raised label, as in {h}(x) and f^L(x)."""
        opening = re.match(r"(?:\\left|\\[Bb]igg?l?|\s)*\(", self.text[factor.start : factor.end])
        return is_symbol(unprimed(head)) and bool(opening) and self.text[head.start] != "("

    def power(self, tree: Syntax, bound: frozenset[str]) -> Syntax:
        base, exponent = tree.parts
        if exponent.parts and not is_name(base, "e") and written(exponent) in self.lettering.labels:
            exponent = exponent.to("name", token=written(exponent), style="word")
        if name_of(base) in self.lettering.squared and (power := whole(exponent)) and power % 2 == 0:
            square = replace(self.squared(base, bound), start=tree.start, end=tree.end, grouped=tree.grouped)
            half = exponent.to("number", token=str(abs(power) // 2))
            return (
                square
                if power == 2
                else replace(tree, parts=(square, half if power > 0 else half.to("neg", half)))
            )
        if is_name(exponent, "t" if self.lettering.small_t else "T", "T") and exponent.token not in bound:
            inner = self.tree(base, bound)
            if _is_entry_of_transpose(inner, exponent):
                return replace(
                    inner, parts=(inner.parts[0], *inner.parts[:0:-1]), start=tree.start, end=tree.end
                )
            if _is_outer_product(inner):
                return replace(
                    times(inner.parts[0], tree.to("'", inner.parts[1], style="T")), grouped=tree.grouped
                )
            return replace(tree.to("'", inner, style="T"), grouped=tree.grouped)
        if exponent.kind == "neg" and is_name(exponent.parts[0], "T"):
            return tree.to("'", tree.to("call", self.tree(base, bound), token="inv"), style="T")
        if exponent.kind == "*" and is_name(exponent.parts[1], "T") and is_symbol(base):  # as in x^{iT}
            inner = self.power(replace(tree, parts=(base, exponent.parts[0])), bound)
            return tree.to("'", inner, style="T")
        if is_name(base, "e") and base.style != "bold" and whole(exponent) != 2:
            return replace(tree.to("call", self.tree(exponent, bound), token="exp"), grouped=tree.grouped)
        if (
            is_symbol(base)
            and self.text[base.start] != "("
            and (
                self.is_label(base, exponent)
                or (
                    exponent.token in bound
                    and self.text[tree.end :].lstrip()[:1] == "("
                    and name_of(base) in ("l", "ell", "L", "C", "f")
                )
            )
        ):
            head = base.parts[0] if base.parts else base
            return self.subscripted(tree, head, [exponent.to("raised", exponent), *base.parts[1:]], bound)
        return replace(tree, parts=(self.tree(base, bound), self.tree(exponent, bound)))

    def squared(self, symbol: Syntax, bound: frozenset[str]) -> Syntax:
        head = symbol.parts[0] if symbol.parts else symbol
        return self.subscripted(symbol, replace(head, token=head.token + "²"), list(symbol.parts[1:]), bound)

    def is_label(self, base: Syntax, exponent: Syntax) -> bool:
        head, letter = base.parts[0] if base.parts else base, (sums.offset(exponent) or (exponent, 0))[0]
        if letter is None:
            return head.token in self.lettering.layered and (whole(exponent) or 0) >= 0
        if letter.kind != "name":
            return False
        word = (len(letter.token) > 2 and letter.token in ("new", "old", "pinv")) or letter.style == "word"
        vector = head.style == "bold" and not head.token[0].isupper()
        return (
            word
            or vector
            or letter.token in (*_COUNTERS, "i", "j", *(self.lettering.labels if base.parts else ()))
        )

    def is_index(self, item: Syntax, bound: frozenset[str]) -> bool:
        letter = (sums.offset(bare(item)) or (None, 0))[0]
        if letter is None or letter.kind != "name":
            return letter is not None and bool(sums.subscripted(letter) & {*bound, *sums.USUAL})
        own = letter.token.rstrip(PRIME)
        return letter.token in bound or (
            own in self.lettering.indices and not (item.kind == "raised" and own in ("l", "ell"))
        )

    def subscripted(self, tree: Syntax, base: Syntax, items: list[Syntax], bound: frozenset[str]) -> Syntax:
        if base.kind != "name":
            inner = self.tree(base, bound)
            if is_symbol(inner) and inner.parts:
                inner, items = inner.parts[0], [*inner.parts[1:], *items]
            if inner.kind != "name":
                return replace(tree, kind="subscript", parts=(inner, *items))
            base = inner
        indexed = [self.is_index(item, bound) for item in items]
        lowered = [(item, flag) for item, flag in zip(items, indexed, strict=True) if item.kind != "raised"]
        letters = [flag for item, flag in lowered if item.kind == "name"]
        # The i of w_{init} and of E_{in} is a letter of a word.
        listed = "," in self.text[tree.start : tree.end]
        if not all(letters) and (
            (len(letters) > 2 and not listed) or not any(item.token in bound for item, _ in lowered)
        ):
            indexed = [flag and item.kind == "raised" for item, flag in zip(items, indexed, strict=True)]
        labels = [item for item, flag in zip(items, indexed, strict=True) if not flag]
        below = "".join(spelled(item) for item in labels if item.kind != "raised")
        above = "".join(f"^({spelled(item)})" for item in labels if item.kind == "raised")
        name = replace(
            base, token=base.token + above + f"_{below}" * bool(below), style=base.style or "latex"
        )
        own = [item for item, flag in zip(items, indexed, strict=True) if flag]
        name = replace(name, token=name.token + "_·") if own and name.token in self.lettering.totals else name
        if not own:
            return replace(name, start=tree.start, end=tree.end, grouped=tree.grouped)
        return replace(tree, kind="subscript", parts=(name, *own), style="_")


def _inverse_name(variable: Syntax) -> Syntax:
    """A derivative by Σ⁻¹ makes that a variable of its own."""
    if variable.kind != "^" or whole(variable.parts[1]) != -1 or not is_symbol(base := variable.parts[0]):
        return variable
    name = replace((base.parts or (base,))[0], token=name_of(base) + INVERSE)
    return replace(base, parts=(name, *base.parts[1:])) if base.parts else name


def _primed_name(tree: Syntax) -> Syntax:
    """In ∂z′/∂a the prime is part of a name."""
    if tree.kind != "'" or tree.style == "T" or (inner := _primed_name(tree.parts[0])).kind != "name":
        return tree
    return replace(inner, token=inner.token + "′", end=tree.end)


def _size(top: Syntax) -> Syntax:
    """Above a sum, n′ and |V| are names."""
    if top.kind == "'":
        return top.to("name", token=top.parts[0].token + "′", style="latex")
    if top.kind == "bars" and top.parts[0].kind == "name":
        return top.to("name", token=f"card{top.parts[0].token}", style="latex")
    return top


def _is_entry_of_transpose(entry: Syntax, sign: Syntax) -> bool:
    """X^T_{ij} has its T first."""
    own = subscripts_of(entry)
    return (
        len(own) == 2
        and name_of(entry)[:1].isupper()
        and all(i.kind == "name" and i.start > sign.start for i in own)
    )


def _is_outer_product(tree: Syntax) -> bool:
    """In δ(a^(l))ᵀ the brackets only keep the two superscripts apart."""
    if tree.kind != "apply" or tree.grouped or tree.parts[2:] or not is_symbol(tree.parts[1]):
        return False
    head, argument = tree.parts
    raised = "^" in name_of(argument) or any(item.kind == "raised" for item in subscripts_of(argument))
    return raised and stem(name_of(head)) in ("delta", *"xyz", stem(name_of(argument)))


def _is_squared_call(power: Syntax, bracket: Syntax) -> bool:
    """In f²(x) the brackets would be needless if it were a product."""
    squared = power.kind == "^" and not power.grouped and whole(power.parts[1]) == 2
    return squared and is_name(power.parts[0], *_SQUARED) and bracket.grouped and is_symbol(bracket)
