"""Meanings that a document gives a name without defining it in just that spelling."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from derive.documents.formulas.symbols import (
    INVERSE,
    is_symbol,
    name_of,
    spelled,
    stacked,
    subscripts_of,
    values,
)
from derive.message import Code, Message
from derive.notation.resolve import sums
from derive.notation.resolve.names import bare
from derive.notation.syntax.tree import Syntax
from derive.notes.reading import events
from derive.notes.reading.context import Context
from derive.notes.reading.glossary import Meaning, indices_of, key_of, keys_in
from derive.notes.reading.substitution import (
    at_end,
    at_index,
    binds,
    head_of,
    indexed,
    one_term,
    renamed,
    unindexed,
)

_NUMBERED = re.compile(r"(.+)_(?:(\d)|T(-\d)?)")
_OF_PARAMETER = re.compile(r"_(?:theta|Theta|w|W|wb|beta)$")  # as h_θ is, which is often just h
_LAYER = re.compile(r"\^\([^()]*\)|_[tT\d](?:[-+]\d)?$")
_ARGUMENTS = (*"azxstu",)  # that a function of one number usually has
_SAMPLES = ("i", "n")  # the letters that count them


class Variants:
    """For the names of one step."""

    def __init__(self, sides: Sequence[Syntax], context: Context) -> None:
        self.sides, self.context, self.glossary = sides, context, context.glossary
        self.written = set[str]().union(*map(keys_in, sides))
        self._probabilities = {key_of(each): each for each in events.probabilities_in(sides)}
        self._found: dict[str, list[Meaning]] = {}
        self._resampled: dict[Meaning, Meaning] = {}

    def of(self, key: str) -> list[Meaning]:
        """With those that the document gave it, the likeliest first."""
        if key not in self._found:
            own = self.glossary.of(key) or (self.glossary.by_pattern(key) if self._is_in_reach(key) else [])
            own = [*self.of_inverse(key), *self.at_variable(key)][:1] or [
                self._diagonal(_in_its_parameter(meaning)) for meaning in own
            ]
            own.sort(key=self._is_of_one_term)
            if key in self.written and all(meaning.body.kind != "derivative" for meaning in own):
                errors = self.glossary.as_error(key)
                own = errors + own if self.sides[0].kind == "derivative" else own + errors
            clear = [m for m in own if self.context.is_near(m) and not m.is_vague and not m.is_value]
            others = [] if clear else [self._diagonal(m) for rule in _RULES for m in rule(self, key)][:1]
            first = [m for m in own if self.context.is_near(m) and not m.is_vague]
            nearer = [m for m in others if not own or self.context.is_near(m)]
            single = [each for meaning in own[:1] for each in self._for_one_sample(meaning)]
            self._found[key] = found = list(dict.fromkeys([*single, *first, *nearer, *own]))
            for each in events.probabilities_in([meaning.body for meaning in found]):
                self._probabilities.setdefault(key_of(each), each)
        return self._found[key]

    def _diagonal(self, meaning: Meaning) -> Meaning:
        """Wᵢᵢ = pᵢ(1 − pᵢ) defines a diagonal matrix, where the step has the whole of W."""
        whole = any(part.token == meaning.key for side in self.sides for part in values(side))
        if not (whole and is_symbol(meaning.target) and meaning.letters[1:] == meaning.letters[:1] != []):
            return meaning
        body = meaning.body.to("call", stacked(meaning.body, meaning.letters[0]), token="diag")
        assumed = Message("readings.diagonal", name=Code(meaning.key), line=meaning.line)
        return replace(meaning, target=meaning.target.parts[0], body=body, assumed=assumed)

    def _for_one_sample(self, meaning: Meaning) -> Iterator[Meaning]:
        """A loss without its sum, where the passage speaks of a single example and the step has no other."""
        symbols = [each for side in self.sides for each in values(side)]
        lettered = any(spelled(item) in _SAMPLES for each in symbols for item in subscripts_of(each))
        if lettered or not self.context.is_of_one_sample or "x" not in self.written:
            return
        if any(binds(part, "i") for part in meaning.body.walk()) and {"x", "y"} & meaning.keys:
            assumed = Message("readings.one-sample", name=Code(meaning.key), line=meaning.line)
            yield replace(meaning, body=one_term(meaning.body, "i"), assumed=assumed)

    def _is_of_one_term(self, meaning: Meaning) -> bool:
        """Has it a free index that neither its name nor the step has?"""
        own = sums.subscripted(meaning.body) & sums.USUAL
        return bool(own.difference(*map(sums.subscripted, (meaning.target, *self.sides))))

    def _is_in_reach(self, key: str) -> bool:
        """What was said of any layer is written out only for the layers that the step is about."""
        return key in self.written or bool(self._layers.intersection(_LAYER.findall(key)))

    @cached_property
    def _layers(self) -> set[str]:
        return {layer for key in self.written for layer in _LAYER.findall(key)}

    def defined_next(self, key: str) -> Iterator[Meaning]:
        """A new name is often explained just after it is used."""
        for meaning in self.glossary.ahead:
            if meaning.key == key and all(key_of(side) != key for side in self.sides):
                yield replace(meaning, assumed=_as_on(meaning))

    def of_probability(self, key: str) -> Iterator[Meaning]:
        use = self._probabilities.get(key)
        beside = events.probabilities_in(self.sides)
        stated = key_of(self.sides[0]) == key and self.sides[1].kind == "product_over"
        for meaning in events.derived(use, self.glossary, [] if stated else beside) if use else ():
            exact = meaning.assumed is None or (key in self.written and self.context.is_near(meaning))
            if meaning.key == key and key not in meaning.keys and (exact or not meaning.line):
                yield meaning if meaning.line else replace(meaning, section=self.context.section)

    def of_member(self, key: str) -> Iterator[Meaning]:
        """What was said of δᵢ holds for δ₂, and for the last one, δ_T."""
        if not (found := _NUMBERED.fullmatch(key)) or not self._is_in_reach(key):
            return
        for meaning in (self.glossary.of(f"{found[1]}_·") or self.glossary.of(found[1]))[:1]:
            if meaning.key not in self.written and len(meaning.letters) == 1 and is_symbol(meaning.target):
                body, letter = meaning.body, meaning.letters[0]
                if found[2]:
                    body = at_index(body, letter, body.to("number", token=found[2]))
                else:
                    body = at_end(body, letter, "T", int(found[3] or 0))
                yield replace(meaning, target=replace(head_of(meaning.target), token=key), body=body)

    def of_inverse(self, key: str) -> Iterator[Meaning]:
        for symbol in (each for side in self.sides for each in values(side)):
            if name_of(symbol) == key + INVERSE:
                target = renamed(symbol, {key + INVERSE: key})
                minus_one = symbol.to("neg", symbol.to("number", token="1"))
                body = symbol.to("^", symbol, minus_one, style="latex")
                yield Meaning(target, body, self.context.order, self.context.section, 0)

    def at_variable(self, key: str) -> Iterator[Meaning]:
        """In dσ/da, a function that stands with no argument is taken at a."""
        first, known = self.sides[0], self.glossary.of(key)[:1]
        if first.kind != "derivative" or first.parts[0].token != key or len(first.parts) != 2:
            return
        name, by = first.parts
        if by.token not in _ARGUMENTS or any(by.token in meaning.keys for meaning in known):
            return
        if key == "sigma" and not known:
            yield Meaning(
                name, by.to("call", by, token="sigmoid"), self.context.order, self.context.section, 0
            )
        for meaning in known:
            parameters = {name_of(each) for each in meaning.parameters}
            if (
                len(parameters) == 1
                and meaning.keys == parameters
                and not self._depends(min(parameters), by.token)
            ):
                yield replace(
                    meaning, target=name, body=renamed(meaning.body, dict.fromkeys(parameters, by.token))
                )

    def _depends(self, key: str, variable: str) -> bool:
        return any(variable in meaning.keys for meaning in self.glossary.of(key))

    def without_hats(self, key: str) -> Iterator[Meaning]:
        """p̂ = σ(β̂ᵀx) says what p is, in terms of β."""
        for meaning in self.glossary.of(f"{key}_hat")[:1] if f"{key}_hat" not in self.written else ():
            hats = {name: name.removesuffix("_hat") for name in meaning.keys if name.endswith("_hat")}
            if hats and not hats.keys() & self.written and {*hats.values()} <= self.written and key != "y":
                yield self._renamed(meaning, hats | {meaning.key: key})

    def without_parameter(self, key: str) -> Iterator[Meaning]:
        if key in ("f", "g", "h") and key in self.written:
            for other, own in self.glossary.meanings.items():
                if own and other != key == _OF_PARAMETER.sub("", other) and other not in self.written:
                    yield self._renamed(own[0], {other: key})

    def _renamed(self, meaning: Meaning, names: dict[str, str]) -> Meaning:
        assumed = Message(
            "readings.stands-for", name=Code(names[meaning.key]), other=Code(meaning.key), line=meaning.line
        )
        return replace(
            meaning, target=renamed(meaning.target, names), body=renamed(meaning.body, names), assumed=assumed
        )

    @cached_property
    def sample(self) -> Syntax | None:
        """The index of the samples, if the step has it on a name that was defined for one sample."""
        for symbol in (each for side in self.sides for each in values(side)):
            for item in subscripts_of(symbol)[:1]:
                if spelled(item) in _SAMPLES and self._takes(name_of(symbol), spelled(item)):
                    return item
        return None

    @cached_property
    def dropped(self) -> str:
        """Or else the index that a definition has, and that the step leaves out."""
        symbols = [each for side in self.sides for each in values(side)]
        used = {spelled(item) for symbol in symbols for item in subscripts_of(symbol)}
        for symbol in symbols:
            for meaning in self.of(name_of(symbol))[:1]:
                fewer = len(subscripts_of(symbol)) < len(meaning.letters)
                if fewer and meaning.letters[0] in _SAMPLES and used.isdisjoint(_SAMPLES):
                    return meaning.letters[0]
        return ""

    def resampled(self, meaning: Meaning) -> Meaning:
        """With the index of the samples put in or left out, as the step has it."""
        if meaning not in self._resampled:
            target, body = meaning.target, meaning.body
            if self.sample and self._takes(meaning.key, letter := spelled(self.sample)):
                names = {
                    name for name in meaning.keys if name in self._data(letter) or self._takes(name, letter)
                }
                target, body = indexed(target, {meaning.key}, self.sample), indexed(body, names, self.sample)
            elif not self.sample and self._can_drop(meaning):
                target, body = unindexed(target, self.dropped), unindexed(body, self.dropped)
            assumed = Message("readings.each-sample", name=Code(meaning.key), line=meaning.line)
            changed = replace(meaning, target=target, body=body, assumed=assumed)
            self._resampled[meaning] = meaning if target is meaning.target else changed
        return self._resampled[meaning]

    def _can_drop(self, meaning: Meaning) -> bool:
        """A sum over the samples is not the same for one of them."""
        summed = any(binds(part, self.dropped) for part in meaning.body.walk())
        return meaning.letters[:1] == [self.dropped] and not summed

    def _data(self, letter: str) -> set[str]:
        symbols = (each for side in self.sides for each in values(side))
        return {
            name_of(s) for s in symbols if letter in [bare(item).token for item in subscripts_of(s)[:1]]
        } | {"x"}

    def _takes(self, key: str, letter: str, seen: frozenset[str] = frozenset()) -> bool:
        """Was it defined without the index, by something that differs from sample to sample?"""
        meaning = None if key in seen else next(iter(self.of(key)), None)
        if meaning is None or not is_symbol(meaning.target) or letter in meaning.letters:
            return False
        if any(spelled(item) == letter for each in values(meaning.body) for item in indices_of(each)):
            return False
        data = self._data(letter)
        return any(name in data or self._takes(name, letter, seen | {key}) for name in meaning.keys)


@lru_cache(maxsize=256)
def _in_its_parameter(meaning: Meaning) -> Meaning:
    """h(x) = σ(θᵀX) has its parameter as a capital."""
    own = [name_of(each) for each in meaning.parameters]
    if len(own) != 1 or own[0] in meaning.keys or own[0].upper() not in meaning.keys:
        return meaning
    return replace(meaning, body=renamed(meaning.body, {own[0].upper(): own[0]}), assumed=_as_on(meaning))


def _as_on(meaning: Meaning) -> Message:
    return Message("notes.as-on", name=Code(meaning.key), line=meaning.line)


_RULES = (
    Variants.defined_next,
    Variants.of_probability,
    Variants.of_member,
    Variants.without_hats,
    Variants.without_parameter,
)
