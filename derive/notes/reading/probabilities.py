"""Probabilities and expectations, in a finite model: a variable that is summed over takes a few values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from derive.message import Message
from derive.notation.resolve import sums
from derive.notation.resolve.names import Bound
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.choices import Unread
from derive.notes.reading.glossary import is_probability, keys_in
from derive.notes.reading.names import Names
from derive.notes.reading.symbols import is_symbol, name_of, spelled, stem, subscripts_of, values

_OUTCOMES = "ℙ"  # the weights of the outcomes that an expectation runs over
_MOMENTS = {"Var": 1, "var": 1, "V": 1, "Cov": 2, "cov": 2}
_COEFFICIENTS = {*"abcABC", "mu"}  # beside something random, as in Var[ax + b], these may be constants


def is_moment(tree: Syntax) -> bool:
    """Is it an expectation, a variance or a covariance?"""
    if tree.kind != "apply" or not is_symbol(head := tree.parts[0]):
        return False
    return stem(name_of(head)) == "𝔼" or (name_of(head) in _MOMENTS and name_of(head) != "V")


class Probabilities(Names):
    def moment(self, tree: Syntax, bound: Bound) -> Syntax:
        """What it is conditional on is the same throughout a step, and so is left out."""
        own = [
            tree.parts[1],
            *(part for part, mark in zip(tree.parts[2:3], tree.token, strict=False) if mark == ","),
        ]
        self.stand_ins.add(_OUTCOMES)
        if name_of(tree.parts[0]) in _MOMENTS:
            first, second = (
                part.to("+", part, part.to("neg", _expected(part))) for part in (own[0], own[-1])
            )
            vectors = self.choose("arrays in moments")
            return self.tree(
                _expected(tree.to("*", first, tree.to("'", second, style="T") if vectors else second)), bound
            )
        key = self.new_range("s", tree, bound)
        self.active.append(key)
        inside = {**bound, **{f"∈{name}": key for name in self.random}}
        self.assume[_OUTCOMES], self.ranks[_OUTCOMES] = "probability", {1}
        weight = self.array(tree, _OUTCOMES, [tree.to("index", token=key)])
        value = tree.to(
            "sum_over", tree.to("*", self.inlined(tree, weight), self.tree(own[0], inside)), token=key
        )
        self.active.pop()
        return value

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
        random = {
            name
            for name in inside - outside - self.sizes
            if stem(name) != "𝔼" and name not in (*_MOMENTS, "I", "pi")
        }
        moments = (part for tree in self.plan.trees for part in tree.walk() if is_moment(part))
        operands = [self.plan.closure(keys_in(part)) & random for each in moments for part in each.parts[1:]]
        alone = {name for names in operands if names <= _COEFFICIENTS for name in names}
        usual = (random & _COEFFICIENTS) - alone
        self.constants = usual if usual and self.choose("constants") else set()
        return random - self.constants

    def probability(self, tree: Syntax, bound: Bound) -> Syntax:
        """With the rules of probability, p(a | b) is p(a, b)/p(b), and p(b) is the sum of p(a, b) over a."""
        head, *events = tree.parts
        name, own = name_of(head), subscripts_of(head)
        if not self.choose("product rule"):
            return self.unknown(tree, name, events, tree.token, bound, own)
        bar = next((k for k, mark in enumerate(tree.token, 1) if mark in "|;"), len(events))

        def joint(some: list[Syntax]) -> Syntax:
            inner, keys = dict(bound), []
            for hidden in self.hidden(name):
                if all(name_of(event) != name_of(hidden) for event in some):
                    keys.append(self.new_range("s", tree, inner))
                    self.active.append(keys[-1])
                    inner[f"∈{name_of(hidden)}"], some = keys[-1], [*some, hidden]
            value = (
                self.unknown(tree, name, sorted(some, key=spelled), "," * len(some), inner, own)
                if some
                else tree.to("number", token="1")
            )
            for key in keys:
                value = tree.to("sum_over", value, token=self.active.pop() and key)
            return value

        return self.inlined(tree, tree.to("/", joint(events), joint(events[bar:])))

    def hidden(self, head: str) -> list[Syntax]:
        """The events of these probabilities that some sum in the step runs over."""
        parts = [part for tree in self.plan.trees for part in tree.walk()]
        summed = {name_of(each) for part in parts if part.kind in sums.OVER for each in part.parts[0].parts}
        events = (
            e
            for part in parts
            if is_probability(part) and name_of(part.parts[0]) == head
            for e in part.parts[1:]
        )
        return list({name_of(event): event for event in events if name_of(event) in summed - {""}}.values())

    def unknown(
        self,
        tree: Syntax,
        name: str,
        arguments: Sequence[Syntax],
        marks: str,
        bound: Bound,
        own: Sequence[Syntax] = (),
    ) -> Syntax:
        """A function at arguments that do not vary is an array, with an axis for each index in them."""
        subscripts, texts = [self.subscript(item, bound) for item in own], []
        for argument in arguments:
            sides = []
            for side in argument.parts if argument.kind == "relation" else (argument,):
                symbol = name_of(side)
                running = symbol in bound or symbol in self.letters or symbol in self.loose
                members = [side.to("index", token=key) for key in bound.get(f"∈{symbol}", "").split()]
                items = [side] if running and not side.parts else subscripts_of(side)
                subscripts += [*members, *(self.subscript(item, bound) for item in items)]
                sides.append(
                    "·" if running else (symbol or spelled(side)) + "·" * (len(items) + len(members))
                )
            texts.append((argument.token if argument.kind == "relation" else "").join(sides))
        whole_name = name + "".join(mark + text for mark, text in zip("(" + marks, texts, strict=False)) + ")"
        subscripts = list(
            {each.token if each.kind == "index" else id(each): each for each in subscripts}.values()
        )
        if len(subscripts) > 4:
            raise Unread(Message("notes.subscript"))
        self.stand_ins.add(whole_name)
        array, count = self.array(tree, whole_name, subscripts), len(subscripts)
        if is_probability(tree) or name == "N":
            self.assume[whole_name], self.ranks[whole_name] = "positive", {count}
        else:
            self.ranks[whole_name] = {count, count + 1}
        return array


def _expected(value: Syntax) -> Syntax:
    return value.to("apply", value.to("name", token="𝔼", style="latex"), value)


def _outside_moments(tree: Syntax) -> Iterator[str]:
    if is_symbol(tree):
        yield name_of(tree)
    elif not is_moment(tree):
        yield from (name for part in tree.parts for name in _outside_moments(part))
