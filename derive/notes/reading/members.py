"""The array that a symbol belongs to, though it is spelled otherwise: x₁ of x, xᵢ of X, x̄ as their mean."""

from __future__ import annotations

import re
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

from derive.documents.formulas.ellipses import LETTER
from derive.documents.formulas.symbols import name_of, subscripts_of, values
from derive.message import Code, Message
from derive.notation.resolve.names import Bound
from derive.notation.syntax.tree import Syntax
from derive.notes.reading import intercepts
from derive.notes.reading.arrays import Arrays
from derive.notes.reading.plan import ESTIMATES
from derive.notes.reading.substitution import indexed, with_subscripts

_BASES = ("u", "v", "q")
_DIAGONALS = ("Lambda", "D", "Sigma", "S")
_WRITTEN_OUT = 10  # subscripts of one digit


class Members(Arrays):
    @abstractmethod
    def symbol(self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound) -> Syntax: ...

    def other_spelling(
        self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound
    ) -> Syntax | None:
        rules = (self.as_entry, self.as_estimate, self.as_diagonal, self.as_mean, self.as_row, self.as_stack)
        return next(filter(None, (rule(tree, name, subscripts, bound) for rule in rules)), None)

    def as_entry(self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound) -> Syntax | None:
        found = re.fullmatch(r"(.+)_(\d|[nNmdDK])", name)
        if not found or not (self.is_written_out(found[1]) or self.is_family(found[1], len(subscripts))):
            return None
        numbered, usual = found[2].isdigit(), found[2] != "0" or self.has_intercept
        if not (numbered or found[2] in self.sizes) or usual == bool(self.choose("entry", name)):
            return None
        size = () if numbered else (tree.to("name", token=found[2]),)
        position = tree.to("position", *size, token=found[2] if numbered else "0")
        return self.symbol(tree, found[1], [*subscripts, position], bound)

    def as_estimate(self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound) -> Syntax | None:
        """ŵ for w."""
        plan, plain = self.plan, ESTIMATES.sub("", name)
        if plain == name or plain not in plan.forms:
            return None
        apart = any({name, plain} <= keys for keys in plan.keys) or name in plan.dependence
        same = apart == bool(self.choose("estimate", name))
        return self.symbol(tree, plain, subscripts, bound) if same else None

    def as_diagonal(self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound) -> Syntax | None:
        if subscripts or not self.is_diagonal(name):
            return None
        self.ranks[name.lower()] = {1}
        return tree.to("call", self.symbol(tree, name.lower(), [], bound), token="diag")

    def as_mean(self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound) -> Syntax | None:
        forms, sample = self.plan.forms, name.partition("_bar")[0]
        only = [other for other in forms if other.startswith(f"{sample}_bar")] == [name]
        fits = not subscripts or any(count == len(subscripts) + 1 for _, count in forms.get(sample, ()))
        if not (only and fits and sample in forms) or self.choose("array", name):
            return None
        member = with_subscripts(tree.to("name", token=sample, style="latex"), subscripts_of(tree))
        return self.mean(tree, member, bound)

    def as_row(self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound) -> Syntax | None:
        """Or a column, of the capital letter."""
        plan, forms, upper = self.plan, self.plan.forms, name[:1].upper() + name[1:]
        if upper not in forms and name[0] not in forms:
            upper = upper.removesuffix("_hat").removesuffix("_tilde")
        if upper not in forms:
            return self.as_basis_vector(tree, name, subscripts)
        meaning = plan.meanings.get(upper)
        total = meaning and name in meaning.keys and meaning.body.kind == "sum_over"  # G = Σ gᵢ
        if name == upper or not subscripts or total or upper in self.sizes or self.is_diagonal(upper):
            return None
        if upper in plan.dependence or name in plan.dependence:
            return None
        way = self.choose("members", name, options=3)  # they are its rows, its columns, or neither
        way = 1 - way if way < 2 and upper in self.context.columns else way
        if way == 1 and len(subscripts) == 1:
            matrix = self.symbol(replace(tree, kind="name", parts=(), style="latex"), upper, [], bound)
            return tree.to("entry", tree.to("'", matrix), *subscripts)
        return self.symbol(tree, upper, subscripts[:: -1 if way else 1], bound) if way < 2 else None

    def as_basis_vector(self, tree: Syntax, name: str, subscripts: list[Syntax]) -> Syntax | None:
        """Orthonormal vectors are the columns of a matrix, which is drawn so."""
        if name not in _BASES or self.plan.forms[name] != {(False, 1)} or name in self.plan.variables:
            return None
        if len(subscripts) != 1 or not self.context.has_bases or self.choose("members", name):
            return None
        upper = name.upper()
        self.ranks[upper], self.assume[upper] = {2}, "orthonormal"
        self.assumptions.append(Message("notes.is-orthonormal", name=Code(upper)))
        return tree.to("entry", tree.to("'", self.array(tree, upper, [])), *subscripts)

    def as_stack(self, tree: Syntax, name: str, subscripts: list[Syntax], bound: Bound) -> Syntax | None:
        """P, of the pᵢ that were defined."""
        lower = name[:1].lower() + name[1:]
        meaning = self.plan.meanings.get(lower) if lower != name else None
        stacked = meaning and meaning.letters and not self.choose("members", lower)
        return self.symbol(tree, lower, subscripts, bound) if stacked else None

    @cached_property
    def has_intercept(self) -> bool:
        """Are θ₀ and x₀ = 1 the first entries of θ and x? Not if θ₀ stands beside θᵀx."""
        totals = (part for tree in self.plan.trees for part in tree.walk() if part.kind == "+")
        return any(map(intercepts.with_first_entry, totals)) and bool(self.choose("intercept"))

    def is_written_out(self, name: str) -> bool:
        """Beside wᵀx, w₁ and w₂ may be all the entries of w."""
        numbers = [k for k in range(_WRITTEN_OUT) if f"{name}_{k}" in self.plan.forms]
        numbers = numbers[numbers[:1] == [0] and not self.has_intercept :]
        whole_array = self.plan.forms.get(name) == {(False, 0)} and name[0].islower()
        if not (whole_array and numbers[1:] and numbers[0] < 2 and numbers[-1] - numbers[0] < len(numbers)):
            return False
        if name in self.context.shapes or any(f"{name}_{k}" in self.plan.meanings for k in numbers):
            return False
        if self.has_intercept or self.choose("written out"):
            self.lengths[name] = len(numbers) + (self.has_intercept and numbers[0])
        return name in self.lengths

    def is_diagonal(self, name: str) -> bool:
        """Is it the Λ of eigenvalues λᵢ, or the D of UDVᵀ?"""
        if name not in _DIAGONALS or self.plan.forms.get(name) != {(False, 0)}:
            return False
        entries = self.plan.forms.get(name.lower(), set())
        if name == "Lambda" and (False, 1) in entries:
            return True
        return (False, 0) not in entries and name in self.context.diagonal and not self.choose("array", name)

    def is_family(self, name: str, count: int) -> bool:
        forms, upper = self.plan.forms, name[:1].upper() + name[1:]
        if name not in forms:
            return upper in forms and count > 0
        return (
            any(own > count for _, own in forms[name])
            or (name, count) in self.plan.bold
            or 0 not in self.context.ranks.get((name, count), (0,))
        )

    def mean(self, tree: Syntax, value: Syntax, bound: Bound) -> Syntax:
        """Over the samples of each name in it."""
        each = indexed(value, set(map(name_of, values(value))), tree.to("name", token=LETTER, style="latex"))

        def total(one: bool) -> Syntax:
            key = self.new_range("s", tree, bound)
            member = self.tree(each, {**bound, LETTER: key})
            return tree.to("sum_over", tree.to("generic", member, style="one") if one else member, token=key)

        return self.inlined(tree, tree.to("/", total(False), total(True)))
