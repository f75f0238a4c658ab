"""What a derivative is taken of, and by what."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from derive.documents.formulas.symbols import (
    ADJOINT,
    factors,
    is_root,
    name_of,
    spelled,
    stem,
    subscripts_of,
    times,
    values,
)
from derive.message import Code, Message
from derive.notation.resolve.names import Bound
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.choices import Unread
from derive.notes.reading.glossary import key_of, keys_in
from derive.notes.reading.ranges import Ranges

LAYOUTS = ("", "numerator", "denominator")


class Derivatives(Ranges):
    def derivative(self, tree: Syntax, bound: Bound) -> Syntax:
        if tree.kind == "differential":
            if tree.token == "∂":
                raise Unread(Message("notes.lone-partial"))
            return tree.to("differential", self.tree(tree.parts[0], bound))
        operand, variables = self.plan.derivative(tree) or (tree, [])
        if not variables:
            raise Unread(Message("notes.by-what"))
        if len(variables) == 1 and (moved := _moved(operand, variables[0])):
            return self.inlined(tree, tree.to("derivative", self.tree(moved, bound), self.step(tree)))
        own = factors(operand)
        if not (tree.grouped or operand.grouped) and own[1:] and tree.kind == "derivative":
            bracketed = own[0].grouped or own[0].kind == "apply" or any(f.kind == "derivative" for f in own)
            if bracketed and self.choose("operand"):
                return self.tree(
                    reduce(times, [replace(tree, end=own[0].end, parts=(own[0], *tree.parts[1:])), *own[1:]]),
                    bound,
                )
        written = tree.parts[1:] if tree.kind == "derivative" and tree.parts[1:] else variables
        if listed := self.listed_variables(tree):
            entries = [tree.to("derivative", operand, each, token="∂") for each in listed]
            second = [[tree.to("derivative", operand, a, b, token="∂") for b in listed] for a in listed]
            rows = second if tree.token == "∇²" else [[each] for each in entries]
            return self.tree(tree.to("matrix", *(tree.to("list", *row) for row in rows)), bound)
        if len(written) == 1 and is_root(written[0]):  # by σ, where the name that varies is σ²
            by_square = (replace(tree, parts=(each, written[0].parts[0])) for each in (operand, written[0]))
            return tree.to("/", *(self.derivative(each, bound) for each in by_square))
        by = [self.variable(each, bound) for each in written] * (1 + (tree.token == "∇²"))
        layout = LAYOUTS[self.choose("layout", options=len(LAYOUTS))]
        value = tree.to("derivative", self.tree(operand, bound), *by, style=layout)
        if tree.style != ADJOINT:
            return value
        self.assumptions.append(Message("readings.adjoints", name=Code(name_of(operand))))
        averaged = stem(name_of(written[0])) in ("W", "w", "b") and "m" in self.plan.forms
        if averaged and not self.choose("averaged"):  # over the samples, though dZ is of one sample's loss
            return tree.to("/", value, self.tree(tree.to("name", token="m", style="latex"), bound))
        return value

    def listed_variables(self, tree: Syntax) -> list[Syntax]:
        """Those of f(x, y), where ∇f is given entry by entry."""
        meaning = self.plan.meanings.get(key_of(tree.parts[0])) if tree.token in ("∇", "∇²") else None
        if not meaning or tree.parts[1:] or len(meaning.parameters) < 2:
            return []
        arrays = (part for side in self.plan.sides for part in side.walk() if part.kind in ("matrix", "list"))
        sizes = {len(part.parts) for part in arrays}
        return list(meaning.parameters) if len(meaning.parameters) in sizes else []

    def variable(self, tree: Syntax, bound: Bound) -> Syntax:
        if tree.kind == "apply" and any(map(subscripts_of, tree.parts[1:])):
            self.assumptions.append(
                Message("readings.one-variable", name=Code(f"{name_of(tree.parts[0])}(…)"))
            )
        by = self.tree(tree, bound)
        array = by.parts[0] if by.kind == "'" else by
        if (array.parts[0] if array.kind == "entry" else array).kind not in ("name", "defined"):
            raise Unread(Message("notes.by-what"))
        return by


def _moved(operand: Syntax, by: Syntax) -> Syntax | None:
    """f(u + ε), for a derivative by a formula u, as in ∂σ(wᵀx)/∂(wᵀx). Nothing else in f may depend on u."""
    if key_of(by) or not values(by):
        return None

    def put(part: Syntax, value: Syntax) -> Syntax:
        same = spelled(part) == spelled(by)
        return value if same else replace(part, parts=tuple(put(each, value) for each in part.parts))

    rest = put(operand, by.to("number", token="0"))
    if spelled(rest) == spelled(operand) or keys_in(rest) & keys_in(by):
        return None
    if any(p.kind in ("derivative", "sum_over") or (p.kind == "'" and p.style != "T") for p in rest.walk()):
        return None
    return put(operand, replace(by.to("+", by, by.to("step")), grouped=True))
