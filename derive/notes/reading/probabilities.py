"""Probabilities in a finite model: a variable that is summed over takes a few values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from derive.documents.formulas.symbols import is_symbol, name_of, spelled, stem, subscripts_of, times
from derive.message import Code, Message
from derive.notation.resolve import sums
from derive.notation.resolve.names import Bound
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.choices import Unread
from derive.notes.reading.events import DIVERGENCES, Event, Probability, family_of, probabilities_in
from derive.notes.reading.glossary import PROBABILITIES, is_probability, keys_in
from derive.notes.reading.names import Names
from derive.notes.reading.substitution import head_of, renamed, with_subscripts

_CLASSES = 3  # that are named one by one


class Probabilities(Names):
    @cached_property
    def probabilities(self) -> list[Probability]:
        return [Probability.of(each) for each in probabilities_in(self.plan.trees)]

    @cached_property
    def summed(self) -> set[str]:
        """The variables and the indices that some sum in the step runs over."""
        overs = (part for tree in self.plan.trees for part in tree.walk() if part.kind == "sum_over")
        below = (each for over in overs for each in over.parts[0].parts)
        implied = {name_of(each) for weight in self.averaging for each in Probability.of(weight).outcomes}
        return {name_of(each.parts[0] if each.kind == "relation" else each) for each in below} - {
            ""
        } | implied

    @cached_property
    def averaging(self) -> list[Syntax]:
        """The q of each KL(q ‖ p)."""
        calls = (part for tree in self.plan.trees for part in tree.walk() if part.kind == "apply")
        own = (self.distribution(call.parts[1]) for call in calls if name_of(call.parts[0]) in DIVERGENCES)
        return list(filter(None, own))

    def probability(self, tree: Syntax, bound: Bound) -> Syntax:
        """With the rules of probability, p(a | b) is p(a, b)/p(b), and p(b) is the sum of p(a, b) over a."""
        head = tree.parts[0]
        if self.plan.is_of_probabilities == bool(self.choose("product rule")):
            return self.unknown(tree, name_of(head), tree.parts[1:], tree.token, bound, subscripts_of(head))
        own, family = Probability.of(tree), family_of(tree)
        kin = [each for each in self.probabilities if family_of(each.tree) == family]
        random = {Event.of(outcome).name for each in kin for outcome in each.outcomes}
        given = [*own.given, *(p for p in own.parameters if name_of(p) in random or subscripts_of(p))]
        versions = {name_of(parameter) for each in kin for parameter in each.parameters}
        for name in (name_of(parameter) for parameter in own.parameters if parameter not in given):
            if sum(_letter(other) == _letter(name) for other in versions) > 1:
                family += f"_{name}"  # θ and θ^(t) make two distributions
        above, below = (
            self.joint(tree, family, [*map(Event.of, events)], self.hidden(kin), bound)
            for events in ((*own.outcomes, *given), given)
        )
        return self.inlined(tree, tree.to("/", above, below))

    def hidden(self, kin: Sequence[Probability]) -> dict[str, list[Event]]:
        """The variables that are summed out where they are absent: with each value, or else over an axis."""
        events, found = [event for each in kin for event in each.events], {}
        for name in dict.fromkeys(event.name for event in events if is_symbol(event.variable)):
            own = [event for event in events if event.name == name]
            numbered = {event.number: event for event in own if event.number is not None}
            if name in self.summed or any(e.value and name_of(e.value) in self.summed for e in own):
                found[name] = [Event(own[0].variable)]
            elif 1 < len(numbered) <= _CLASSES:
                found[name] = list(numbered.values())
                self.assumptions.append(Message("readings.no-other-value", name=Code(name)))
        return found

    def joint(
        self, tree: Syntax, family: str, events: list[Event], hidden: dict[str, list[Event]], bound: Bound
    ) -> Syntax:
        for name, cases in hidden.items():
            if all(event.name != name for event in events):
                if cases[1:]:
                    return tree.to(
                        "+", *(self.joint(tree, family, [*events, c], hidden, bound) for c in cases)
                    )
                self.active.append(key := self.new_range("s", tree, bound))
                value = self.joint(tree, family, [*events, *cases], hidden, {**bound, f"∈{name}": key})
                return tree.to("sum_over", value, token=self.active.pop())
        if not events:
            return tree.to("number", token="1")
        bound = {key: at for key, at in bound.items() if all(key != f"∈{e.name}" for e in events if e.value)}
        ordered = sorted(events, key=lambda event: event.name)
        symbols = [_symbol(event, len(hidden.get(event.name, ())) == 1) for event in ordered]
        return self.unknown(tree, family, symbols, "," * len(symbols), bound, subscripts_of(tree.parts[0]))

    def information(self, tree: Syntax) -> Syntax | None:
        """The divergence KL(q ‖ p), the entropy H(q) or the cross-entropy H(q, p), as a sum."""
        name, own = name_of(tree.parts[0]), [self.distribution(part) for part in tree.parts[1:]]
        first, last = own[0], own[-1]
        if not (first and last and (name == "H" or (name in DIVERGENCES and len(own) == 2)) and not own[2:]):
            return None
        inside = tree.to("/", tree.to("number", token="1") if name == "H" else first, last, style="latex")
        return self.weighted(first, tree.to("call", inside, token="log"))

    def distribution(self, tree: Syntax) -> Syntax | None:
        """A bare q is the one q(z) that the step has."""
        if is_probability(tree) or stem(name_of(tree)) not in PROBABILITIES:
            return tree if is_probability(tree) else None
        own = {
            spelled(p.tree): p.tree for p in self.probabilities if name_of(p.tree.parts[0]) == name_of(tree)
        }
        return next(iter(own.values())) if len(own) == 1 else None

    def weighted(self, weight: Syntax, value: Syntax) -> Syntax:
        outcomes = weight.to("list", *Probability.of(weight).outcomes)
        return replace(weight.to("sum_over", outcomes, weight.to("list"), times(weight, value)), grouped=True)

    def over_values(self, value: Syntax) -> Syntax | None:
        """E[g(X)] as Σₓ g(x) P(X = x), if the step sums over such a probability."""
        weights = {p.tree: names for p in self.probabilities if (names := self.running_values(p))}
        random = keys_in(value) & {name for names in weights.values() for name in names}
        covering = [tree for tree, names in weights.items() if random and random <= names.keys()]
        if not covering:
            return None
        names = weights[weight := min(covering, key=lambda tree: len(tree.parts))]
        below = value.to("list", *(value.to("name", token=name, style="latex") for name in names.values()))
        body = times(weight, replace(renamed(value, names), grouped=True))
        return replace(value.to("sum_over", below, value.to("list"), body), grouped=True)

    def running_values(self, own: Probability) -> dict[str, str]:
        """The x of each X in P(X = x), if all are summed over."""
        pairs = [each.parts for each in own.outcomes if (each.kind, each.token) == ("relation", "=")]
        names = {
            a.token: b.token for a, b, *_ in pairs if b.token == a.token.lower() and b.token in self.summed
        }
        return names if len(names) == len(own.outcomes) and not own.given else {}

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
        subscripts += [tree.to("index", token=key) for key in bound.get(f"∈{name}", "").split()]  # a random f̂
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


def _letter(name: str) -> str:
    return stem(name).partition("_")[0]


def _symbol(event: Event, along_axis: bool) -> Syntax:
    """zᵢ = k is the entry (k, i) of z, and y = 1 is a name."""
    variable, value = event.variable, event.value
    if value is None or not is_symbol(variable):
        return variable if value is None else variable.to("relation", variable, value, token="=")
    if (sums.is_letter(value) or event.number is not None) and along_axis:
        return with_subscripts(variable, [value, *subscripts_of(variable)])
    name = replace(head_of(variable), token=f"{event.name}={spelled(value)}")
    return with_subscripts(name, subscripts_of(variable))
