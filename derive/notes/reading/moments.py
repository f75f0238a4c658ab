"""Expectations and variances, as sums over a few outcomes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from derive.documents.formulas.symbols import is_symbol, name_of, spelled, stem, subscripts_of, values
from derive.message import Code, Message
from derive.notation.resolve.names import Bound
from derive.notation.syntax.tree import Syntax, whole
from derive.notes.reading.glossary import MOMENTS, is_moment, is_probability, keys_in
from derive.notes.reading.laws import Law, law_of
from derive.notes.reading.probabilities import Probabilities
from derive.notes.reading.substitution import renamed

_OUTCOMES = "ℙ"  # the weights of the outcomes that an expectation runs over
_BIASES = ("Bias", "bias")
_COEFFICIENTS = {*"abcABC", "mu"}  # beside something random, as in Var[ax + b], these may be constants
_SIGNAL = (*"wxX", "beta", "theta")  # and these usually are, beside noise


class Moments(Probabilities):
    def moment(self, tree: Syntax, bound: Bound) -> Syntax:
        """What it is conditional on is the same throughout a step, and so is left out."""
        own = [
            tree.parts[1],
            *(part for part, mark in zip(tree.parts[2:3], tree.token, strict=False) if mark == ","),
        ]
        if name_of(tree.parts[0]) in MOMENTS:
            first, second = (
                part.to("+", part, part.to("neg", _expected(part))) for part in (own[0], own[-1])
            )
            vectors = self.has_vectors != bool(self.choose("arrays in moments"))
            return self.tree(
                _expected(tree.to("*", first, tree.to("'", second, style="T") if vectors else second)), bound
            )
        if weight := self.weight(name_of(tree.parts[0]).partition("_")[2]):
            return self.tree(self.weighted(weight, own[0]), bound)
        if total := self.over_values(own[0]):
            return self.tree(total, bound)
        inside = self.plan.closure(keys_in(own[0]))
        return self.averaged(tree, own[0], [law for law in self.laws.values() if law.name in inside], bound)

    @cached_property
    def has_vectors(self) -> bool:
        parts = (part for side in self.plan.sides for part in side.walk())
        applied = (
            p for p in parts if p.style == "T" or (p.kind == "*" and name_of(p.parts[0]) in ("A", "W"))
        )
        return any(law.is_vector for law in self.laws.values()) or any(applied)

    def bias(self, tree: Syntax) -> Syntax | None:
        """Bias(θ̂) is E[θ̂] − θ."""
        hats = {name: name.removesuffix("_hat") for name in keys_in(tree.parts[1]) if name.endswith("_hat")}
        if name_of(tree.parts[0]) not in _BIASES or len(hats) != 1:
            return None
        return tree.to("+", _expected(tree.parts[1]), tree.to("neg", renamed(tree.parts[1], hats)))

    def weight(self, label: str) -> Syntax | None:
        """The distribution of an expectation, if a sum in the step is weighted by it."""
        overs = (part for tree in self.plan.trees for part in tree.walk() if part.kind == "sum_over")
        found = {
            spelled(factor): factor
            for over in overs
            for factor in _factors(over.parts[2])
            if is_probability(factor)
            and spelled(factor.parts[1]) in map(spelled, over.parts[0].parts)
            and label in ("", spelled(factor), name_of(factor.parts[0]))
        }
        found = found or {spelled(q): q for q in self.averaging if label in (spelled(q), name_of(q.parts[0]))}
        return next(iter(found.values())) if len(found) == 1 else None

    @cached_property
    def laws(self) -> dict[str, Law]:
        """Of the variables in the step whose means were stated."""
        moments = (part for tree in self.plan.trees for part in tree.walk() if is_moment(part))
        names = self.plan.closure({key for each in moments for key in keys_in(each.parts[1])})
        found = (law_of(name, self.context) for name in sorted(names - self.plan.meanings.keys()))
        laws = {law.name: law for law in found if law}
        return laws if laws and not self.choose("laws") else {}

    def averaged(self, tree: Syntax, value: Syntax, laws: Sequence[Law], bound: Bound) -> Syntax:
        """Over each independent variable, and then over the outcomes that the others share."""
        law = next((each for each in laws if each.independent), None)
        rest = [each for each in laws if each is not law]
        key = "-" if law and law.variance and not law.has_entries else self.new_range("s", tree, bound)
        self.active += [key] * (key != "-")
        if law is None:
            shared = {f"∈{name}": key for name in (_OUTCOMES, *self.random, *(each.name for each in laws))}
            label = name_of(tree.parts[0]).removeprefix("𝔼") if self.labels[1:] else ""
            total = self.over_outcomes(tree, label, key, self.tree(value, {**bound, **shared}))
        elif law.variance is None:
            inner = self.averaged(tree, value, rest, {**bound, f"∈{law.name}": key})
            total = self.over_outcomes(tree, law.name, key, inner)
        else:
            ends = [
                self.averaged(tree, value, rest, {**bound, f"∈{law.name}": f"{key} {end}"}) for end in "+-"
            ]
            total = self.over_two_points(tree, law, key, ends)
        if law:
            self.assumptions.append(Message("readings.is-independent", name=Code(law.name), line=law.line))
        self.active = [each for each in self.active if each != key]
        return total

    @cached_property
    def labels(self) -> list[str]:
        """The distributions that are written under an E."""
        heads = {
            name_of(part.parts[0]) for tree in self.plan.trees for part in tree.walk() if is_moment(part)
        }
        return sorted(head for head in heads if head.startswith("𝔼_"))

    def over_outcomes(self, tree: Syntax, label: str, key: str, value: Syntax) -> Syntax:
        name = _OUTCOMES + label
        self.stand_ins.add(name)
        self.assume[name], self.ranks[name] = "probability", {1}
        weight = self.array(tree, name, [tree.to("index", token=key)])
        return tree.to("sum_over", tree.to("*", self.inlined(tree, weight), value), token=key)

    def over_two_points(self, tree: Syntax, law: Law, key: str, ends: list[Syntax]) -> Syntax:
        """t with weight 1 and −1/t with weight t² have mean 0 and variance 1, whatever t is.

        Of several uncorrelated entries, one at a time takes these values, times the root of their number.
        """
        one, square = tree.to("number", token="1"), tree.to("*", self.skew(tree, law), self.skew(tree, law))
        value = tree.to("/", tree.to("+", ends[0], tree.to("*", square, ends[1])), tree.to("+", one, square))
        if not law.has_entries:
            return value
        return tree.to("/", tree.to("sum_over", value, token=key), self.count(tree, law))

    def skew(self, tree: Syntax, law: Law) -> Syntax:
        self.stand_ins.add(name := f"{law.name}()")
        self.ranks[name] = {0}
        return self.array(tree, name, [])

    def count(self, tree: Syntax, law: Law) -> Syntax:
        key = self.new_range("s", tree, {})
        return tree.to("sum_over", self.one(tree, law.name, key), token=key)

    def named(self, tree: Syntax, bound: Bound) -> Syntax:
        law = self.laws.get(name_of(tree)) if f"∈{_OUTCOMES}" in bound else None
        if law is None or f"∈{law.name}" not in bound:
            return super().named(tree, bound)
        own, (key, *end) = subscripts_of(tree), bound[f"∈{law.name}"].split()
        extra = [self.subscript(item, bound) for item in own[len(law.letters) :]]
        outside = {name: at for name, at in bound.items() if name[0] != "∈"}
        if end and law.variance:
            spread = tree.to("call", self.tree(law.at(law.variance, own), outside), token="sqrt")
            deviation = tree.to("*", spread, self.standard(tree, law, key, end[0], bound))
        else:
            other = self.new_range("s", tree, bound)
            again = super().named(tree, {**bound, f"∈{law.name}": other})
            mean = self.over_outcomes(tree, law.name * law.independent, other, again)
            deviation = tree.to("+", super().named(tree, bound), tree.to("neg", mean))
        if whole(law.mean) != 0:
            mean = self.picked(tree, self.tree(law.at(law.mean, own), outside), extra)
            deviation = tree.to("+", mean, deviation)
        return self.inlined(tree, deviation)

    def standard(self, tree: Syntax, law: Law, key: str, end: str, bound: Bound) -> Syntax:
        """The value, at one of its two points, of a variable with mean 0 and variance 1."""
        skew, index = self.skew(tree, law), tree.to("index", token=key)
        value = skew if end == "+" else tree.to("neg", tree.to("/", tree.to("number", token="1"), skew))
        if not law.has_entries:
            return value
        own = [self.subscript(item, bound) for item in subscripts_of(tree)]
        unit = self.picked(tree, tree.to("identity"), [index, *own])
        scale = tree.to(
            "*", self.one(tree, law.name, key), tree.to("call", self.count(tree, law), token="sqrt")
        )
        return tree.to("*", tree.to("*", value, scale), unit)

    @cached_property
    def random(self) -> set[str]:
        """The names that never stand outside an expectation. The others must be constants."""
        inside = {
            name_of(each) for tree in self.plan.trees for each in values(tree)
        } - self.plan.meanings.keys()
        outside = self.plan.closure(
            {name for side in self.plan.sides for name in _outside_moments(side)} - self.plan.meanings.keys()
        )
        for meaning in self.plan.meanings.values():
            if any(meaning.key in _outside_moments(side) for side in self.plan.sides):
                outside |= set(_outside_moments(meaning.body))
        if any(name in inside for name in _BIASES):
            outside |= {name.removesuffix("_hat") for name in inside if name.endswith("_hat")}
        for law in self.laws.values():
            outside |= {law.name, *keys_in(law.mean), *(keys_in(law.variance) if law.variance else ())}
        random = {
            name
            for name in inside - outside - self.sizes
            if stem(name) != "𝔼"
            and not (name.endswith("_bar") and name[:-4] in inside)
            and name not in (*MOMENTS, *_BIASES, "I", "pi")
        }
        moments = (part for tree in self.plan.trees for part in tree.walk() if is_moment(part))
        operands = [self.plan.closure(keys_in(part)) & random for each in moments for part in each.parts[1:]]
        alone = {name for names in operands if names <= _COEFFICIENTS for name in names}
        usual = (random & {*_COEFFICIENTS, *self.signal}) - alone
        likely = bool(self.laws or (usual and re.search("(?i)constant|常数", self.context.text)))
        self.constants = usual if usual and likely != bool(self.choose("constants")) else set()
        return random - self.constants

    @cached_property
    def signal(self) -> set[str]:
        """The names that are constant beside noise: those of y = g(x) + ε, or else the usual ones."""
        noise = {law.name for law in self.laws.values() if whole(law.mean) == 0}
        models = (m for y in "yYt" for m in self.context.glossary.of(y)[:1] if m.body.kind == "+")
        stated = {name for m in models if m.keys & noise for name in m.keys}
        return (stated - noise or {"f"}) | {*_SIGNAL} if noise else set()


def _factors(term: Syntax) -> list[Syntax]:
    own = term.parts if term.kind in ("*", "neg") else ()
    return [factor for part in own for factor in _factors(part)] or [term]


def _expected(value: Syntax) -> Syntax:
    return value.to("apply", value.to("name", token="𝔼", style="latex"), value)


def _outside_moments(tree: Syntax) -> Iterator[str]:
    if is_symbol(tree):
        yield name_of(tree)
    elif not is_moment(tree) and not (tree.kind == "apply" and name_of(tree.parts[0]) in _BIASES):
        yield from (name for part in tree.parts for name in _outside_moments(part))
