"""What a probability is about, and how one that was defined gives others."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from derive.documents.formulas.symbols import is_root, is_symbol, name_of, spelled, stem, subscripts_of, times
from derive.message import Code, Message
from derive.notation.syntax.tree import Syntax, whole
from derive.notes.reading.glossary import Glossary, Meaning, is_moment, is_probability, key_of, keys_in
from derive.notes.reading.substitution import at_index, head_of, renamed, with_subscripts

_PARAMETERS = {"theta", "Theta", "phi", "mu", "sigma", "sigma²", "Sigma", "beta", "lambda", "pi", "w", "W"}
DIVERGENCES = ("KL", "D_KL", "D_kl", "DKL")
_CLASS = re.compile(r"([Cc]|omega)_(\d)")  # the event that the class is the first, and so on
_DATA = ("X", "D", "Y", "y", "t")  # all the samples at once


@dataclass(frozen=True)
class Event:
    """That a variable takes a value: an index, a number, or one that is not named."""

    variable: Syntax
    value: Syntax | None = None

    @classmethod
    def of(cls, tree: Syntax) -> Event:
        if tree.kind == "relation" and tree.token == "=":
            variable, value = tree.parts
            same = name_of(variable).lower() == name_of(value)  # X = x
            return cls(value) if same else cls(variable, _letter(value))
        if tree.kind == "name" and (found := _CLASS.fullmatch(tree.token)):
            return cls(replace(tree, token=found[1]), tree.to("number", token=found[2]))
        if len(subscripts_of(tree)) == 1 and _CLASS.fullmatch(f"{name_of(tree)}_1"):
            return cls(tree.parts[0], tree.parts[1])
        return cls(tree)

    @property
    def name(self) -> str:
        return name_of(self.variable) or spelled(self.variable)

    @property
    def number(self) -> int | None:
        return None if self.value is None else whole(self.value)


def _letter(value: Syntax) -> Syntax:
    """The prime of k′ makes another letter."""
    primed = value.kind == "'" and value.parts[0].kind == "name"
    return replace(value.parts[0], token=value.parts[0].token + "ʹ") if primed else value


@dataclass(frozen=True)
class Probability:
    """p(outcomes | given; parameters)"""

    tree: Syntax
    outcomes: tuple[Syntax, ...]
    given: tuple[Syntax, ...]
    parameters: tuple[Syntax, ...]

    @classmethod
    def of(cls, tree: Syntax) -> Probability:
        parts, marks = tree.parts[1:], tree.token
        bar = next((k for k, mark in enumerate(marks, 1) if mark in "|;"), len(parts))
        end = next((k for k, mark in enumerate(marks, 1) if mark == ";"), len(parts))
        while end > bar and _is_parameter(parts[end - 1]):
            end -= 1
        return cls(tree, parts[:bar], parts[bar:end], parts[end:])

    @property
    def events(self) -> list[Event]:
        return [Event.of(part) for part in (*self.outcomes, *self.given)]

    def with_outcome(self, outcome: Syntax) -> Syntax:
        return replace(self.tree, parts=(self.tree.parts[0], outcome, *self.tree.parts[2:]))


def _is_parameter(tree: Syntax) -> bool:
    tree = tree.parts[0] if is_root(tree) or tree.kind == "^" else tree
    return stem(name_of(tree)).partition("_")[0] in _PARAMETERS


def only_probabilities(tree: Syntax) -> bool:
    """Has it no other names, so that only the rules of probability can be meant?"""
    inner = (
        tree.parts[2:]
        if tree.kind in ("sum_over", "product_over")
        else tree.parts[: 1 if tree.kind == "other" else None]
    )
    inner = inner[1:] if is_moment(tree) or key_of(tree) in DIVERGENCES else inner
    return is_probability(tree) or (not is_symbol(tree) and all(map(only_probabilities, inner)))


def probabilities_in(trees: Sequence[Syntax]) -> list[Syntax]:
    return [part for tree in trees for part in tree.walk() if is_probability(part)]


def derived(use: Syntax, glossary: Glossary, beside: Sequence[Syntax]) -> Iterator[Meaning]:
    """Meanings for a probability that was not defined as it is written. `beside` are the step's others."""
    wanted = Probability.of(use)
    yield from _matching(wanted, glossary)
    if len(wanted.outcomes) == 1:
        yield from _of_two_values(wanted, glossary)
        yield from _of_law(wanted, glossary)
        yield from _of_noise(wanted, glossary)
        yield from _of_samples(wanted, beside)


def _matching(wanted: Probability, glossary: Glossary) -> Iterator[Meaning]:
    known = (own[0] for own in glossary.meanings.values() if own and is_probability(own[0].target))
    for meaning in sorted(known, key=lambda each: -each.order):
        if found := _matched(wanted, meaning):
            yield found


def _matched(wanted: Probability, meaning: Meaning) -> Meaning | None:
    """The same but for the case of its letters, its class, or parameters that are left understood."""
    known, body = Probability.of(meaning.target), meaning.body
    if len({(family_of(each.tree), len(each.outcomes), len(each.given)) for each in (wanted, known)}) > 1:
        return None
    names = [[name_of(each) for each in own.parameters] for own in (wanted, known)]
    if names[0] != names[1] and any(name not in _PARAMETERS for name in {*names[0]} ^ {*names[1]}):
        return None  # θ^(t) is not θ
    arguments, valued = [], wanted.events[0].value is not None
    for part, new, old in zip(wanted.tree.parts[1:], wanted.events, known.events, strict=False):
        if new.name != old.name and not (valued and new.name.lower() == old.name.lower()):
            return None
        body = renamed(body, {old.name: new.name})
        if new.value is None and old.value is None:
            arguments.append(renamed(old.variable, {old.name: new.name}))
            continue
        general = old.variable if old.value is None else old.value
        if new.value is None or (general.kind != "name" and spelled(general) != spelled(new.value)):
            return None
        if general.kind == "name" and general.token != new.value.token:
            body = at_index(body, general.token, new.value)
        arguments.append(part)
    target = replace(wanted.tree, parts=(wanted.tree.parts[0], *arguments, *wanted.parameters))
    assumed = Message("notes.as-on", name=Code(key_of(target)), line=meaning.line)
    return replace(meaning, target=target, body=body, assumed=assumed if names[0] != names[1] else None)


def family_of(tree: Syntax) -> str:
    """P, Pr, p and p_θ are one."""
    return name_of(tree.parts[0]).lower().removesuffix("_theta").removesuffix("r")


def _of_two_values(wanted: Probability, glossary: Glossary) -> Iterator[Meaning]:
    """If p(y = 1 | x) is p, then p(y = 0 | x) is 1 − p, and p(y | x) is p^y (1 − p)^(1 − y)."""
    event, place = wanted.events[0], wanted.tree
    if not is_symbol(event.variable) or (event.value is not None and event.number not in (0, -1)):
        return
    label, one = head_of(event.variable), place.to("number", token="1")
    positive = Probability.of(wanted.with_outcome(place.to("relation", label, one, token="=")))
    for meaning in _matching(positive, glossary):
        rest = replace(place.to("+", one, place.to("neg", meaning.body)), grouped=True)
        body, outcome = rest, wanted.outcomes[0]
        if event.value is None:
            inherited = [subscripts_of(each) for each in meaning.parameters[1:2]]
            outcome = with_subscripts(label, inherited[0] if inherited else ())
            other = place.to("+", one, place.to("neg", outcome))
            body = times(
                place.to("^", replace(meaning.body, grouped=True), outcome), place.to("^", rest, other)
            )
        assumed = Message("readings.two-values", name=Code(label.token), line=meaning.line)
        yield replace(
            meaning, target=Probability.of(meaning.target).with_outcome(outcome), body=body, assumed=assumed
        )


def _of_law(wanted: Probability, glossary: Glossary) -> Iterator[Meaning]:
    """y ~ N(m, v) says what p(y; ...) is, whichever of the parameters are listed."""
    density, first = glossary.densities.get(wanted.events[0].name), wanted.outcomes[0]
    if (
        density
        and is_symbol(first)
        and not wanted.given
        and all(keys_in(p) <= density.keys for p in wanted.parameters)
    ):
        yield replace(density, target=wanted.with_outcome(density.target))


def _of_noise(wanted: Probability, glossary: Glossary) -> Iterator[Meaning]:
    """If y = m + ε and ε ~ N(0, v), then y has the density N(m, v), given all that m depends on."""
    for model in (
        glossary.of(wanted.events[0].name)[:1] if wanted.given and is_symbol(wanted.outcomes[0]) else ()
    ):
        *signal, noise = model.body.parts if model.body.kind == "+" else (model.body,)
        density = glossary.densities.get(name_of(noise))
        if density and signal and whole(density.body.parts[2]) == 0:
            head, _, _, variance = density.body.parts
            body = replace(density.body, parts=(head, model.target, model.body.to("+", *signal), variance))
            index = subscripts_of(model.target)
            given = [with_subscripts(each, index) if subscripts_of(each) else each for each in wanted.given]
            target = replace(
                wanted.tree, parts=(wanted.tree.parts[0], model.target, *given, *wanted.parameters)
            )
            yield replace(model, target=target, body=body)


def _of_samples(wanted: Probability, beside: Sequence[Syntax]) -> Iterator[Meaning]:
    """p(X | θ) is the product of the p(xᵢ | θ)."""
    if not all(
        event.name in _DATA and event.value is None and not event.variable.parts for event in wanted.events
    ):
        return
    for other in map(Probability.of, beside):
        indices = {spelled(item) for event in other.events for item in subscripts_of(event.variable)}
        letters = [[event.name.lower() for event in each.events] for each in (wanted, other)]
        if (
            len(indices) == 1
            and all(subscripts_of(event.variable) and event.value is None for event in other.events)
            and (letters[0] == letters[1] or letters[0] == ["d"])
            and family_of(wanted.tree) == family_of(other.tree)
            and [*map(spelled, wanted.parameters)] == [*map(spelled, other.parameters)]
        ):
            place, (letter,) = wanted.tree, indices
            below = place.to("list", place.to("name", token=letter, style="latex"))
            body = place.to("product_over", below, place.to("list"), other.tree)
            yield Meaning(place, body, 0, 0, 0, assumed=Message("readings.independent-samples"))
            return
