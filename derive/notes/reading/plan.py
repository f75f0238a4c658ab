"""Which names of a step are written out by their definitions, and which spellings are one array."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache

from derive.documents.formulas.symbols import (
    is_symbol,
    name_of,
    spelled,
    stem,
    subscripts_of,
    unprimed,
    values,
)
from derive.message import Code, Message
from derive.notation.resolve.names import ONES
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.choices import Choices
from derive.notes.reading.context import NEAR
from derive.notes.reading.events import only_probabilities
from derive.notes.reading.glossary import Meaning, indices_of, is_moment, key_of, keys_in
from derive.notes.reading.variables import Variables, derivatives_in
from derive.notes.reading.variants import Variants

_MOST = 12  # definitions in one reading
_EXAMPLE = 40  # statements of a worked example in numbers
ESTIMATES = re.compile(r"_(?:hat|star)|_(?:MLE?|MAP|OLS|LS|ridge|opt)$|\^\((?:MLE?|MAP|OLS|ridge|ls)\)$")
_ANYWHERE = {
    "",
    "i",
    "𝟙",
    "𝔼",
    "pi",
    "delta",
    "sigma",
    "n",
    "m",
    "d",
    "g",
    "gamma",
    "var",
    "cov",
    "kl",
    "bias",
}  # may be no array
NEEDED, ALL, NONE = range(3)


class Plan(Variables):
    """`meanings` are the definitions that this reading uses, by their keys."""

    def __init__(self, variants: Variants, choose: Choices) -> None:
        super().__init__(sides := variants.sides, variants.context, choose)
        self.variants = variants
        self.meanings: dict[str, Meaning] = {}
        self.keys = [keys_in(side) for side in sides]
        self.written = set().union(*self.keys)
        numbers = (part.token for side in sides for part in side.walk() if part.kind == "number")
        rounded = any("." in number for number in numbers)
        self.worked = not self.keys[1] and (rounded or self._is_at_values())  # its right side is a result
        self.is_of_probabilities = all(map(only_probabilities, sides)) and all(self.keys)
        self._extent = (choose("definitions", options=3) + NONE * self.is_of_probabilities) % 3
        sample = variants.sample
        raised = sample is not None and sample.kind == "raised"
        self._resampled = bool(sample or variants.dropped) and raised != bool(choose("samples"))
        self._offered: dict[str, list[Meaning]] = {}
        self._settled: set[str] = set()
        for limit in (part for side in sides for part in side.walk() if part.kind == "limit"):
            self._put_in(*limit.parts[1:])
        self.variables = {key_of(by) for tree in sides for by in self.variables_in(tree)}
        self.operands = self.variables | {
            key_of(found[0])
            for tree in sides
            for part in derivatives_in(tree)
            if (found := self.derivative(part))
        }
        while len(self.meanings) < _MOST and (key := self._next(True)):
            self._settle(key, True)
        while key := self._next(False):
            self._settle(key, False)
            while len(self.meanings) < _MOST and (key := self._next(True)):
                self._settle(key, True)
        self._survey()

    def _is_at_values(self) -> bool:
        """Is it a derivative that may be taken at numbers which were given?"""
        valued = (
            m.is_value
            for own in self.context.glossary.meanings.values()
            for m in own
            if self.context.is_near(m)
        )
        return self.sides[0].kind == "derivative" and any(valued) and bool(self.choose("at values"))

    @property
    def trees(self) -> list[Syntax]:
        return [*self.sides, *(meaning.body for meaning in self.meanings.values())]

    def offered(self, key: str) -> list[Meaning]:
        if key not in self._offered:
            context = self.context
            own = self.variants.of(key)
            own = [*map(self.variants.resampled, own)] if self._resampled else own
            own = own or (context.glossary.by_case(key, self.written) if key in self.operands else [])
            own = [
                m
                for m in own
                if not m.is_value or context.order - m.order <= (_EXAMPLE if self.worked else NEAR)
            ]
            own = sorted(own, key=lambda m: not m.is_value) if self.worked and self._extent == ALL else own
            self._offered[key] = [
                m
                for k, m in enumerate(own)
                if context.is_near(m) or ((k < 2 and not context.is_near(own[0])) or m.parameters)
            ]
        return self._offered[key]

    def closure(self, keys: set[str]) -> set[str]:
        """With the definitions that are used written out."""
        found, waiting = set[str](), list(keys)
        while waiting:
            if (key := waiting.pop()) not in found:
                found.add(key)
                waiting += self.meanings[key].keys if key in self.meanings else ()
        return found

    def unmatched(self, consequence: bool) -> set[str]:
        """The letters that keep the step from holding, whatever else is chosen. It is quick and lenient."""
        left, right, *premises = (
            {letter(key) for key in self.closure(keys) - self.meanings.keys()}
            - _ANYWHERE
            - self.context.lettering.indices
            for keys in self.keys
        )
        known, sizes = set().union(*premises), set(map(letter, self.context.lettering.sizes.values()))
        only_left, only_right = left - right - known - sizes, right - left - known - sizes
        if self.choose.taken.get(("product rule",)) or self.is_of_probabilities:
            return set()  # parameters may be left understood
        if self.dependence or any(meaning.parameters for meaning in self.meanings.values()):
            return set()  # a function may hide its variables
        return (
            (left | right) - known - sizes
            if consequence
            else only_left | only_right
            if only_left and only_right
            else set()
        )

    def _put_in(self, variable: Syntax, point: Syntax) -> None:
        """A limit, or a bar after a derivative, is the value where the variable is at the point."""
        if variable.kind == "name" and variable.token not in keys_in(point):
            value = point.to("+", point, point.to("step"))
            self.meanings[variable.token] = Meaning(
                variable, value, self.context.order, self.context.section, 0
            )
            self._settled.add(variable.token)

    def _next(self, needed: bool) -> str | None:
        """The latest name that is still open, of those that the step needs or else of all."""
        reach = [self.closure(keys) for keys in self.keys]
        names = sorted(set().union(*reach) - self._settled)
        open_names = [key for key in names if self.offered(key)]
        if not needed:
            open_names = [
                key
                for key in open_names
                if self.context.is_near(self.offered(key)[0])
                or self.offered(key)[0].parameters
                or (key in self.written and key not in self.variables)
            ]
        else:
            open_names = [key for key in open_names if self._is_needed(key, reach)]
        return max(open_names, key=lambda key: (key in reach[0], self.offered(key)[0].order), default=None)

    def _is_needed(self, key: str, reach: list[set[str]]) -> bool:
        meaning = self.offered(key)[0]
        if meaning.keys == {ONES}:
            return True
        if self._extent == NONE or meaning.is_value or self.worked:
            return self.worked and self._extent != NONE
        if (
            self.sides[2:]
            and self._extent == NEEDED
            and any(ESTIMATES.sub("", key) in own for own in self.keys[2:])
            and (key in self.keys[0] or ESTIMATES.search(key))
        ):
            return False  # it is what the premise is being solved for
        if all(key in own for own in reach) and any(
            key in map(name_of, each.parameters) for each in self.meanings.values()
        ):
            return False  # it is a variable of a function, whatever it was once solved to be
        if meaning.target.kind in ("derivative", "differential") or key.endswith("′"):
            operand = meaning.target.parts[0]
            worked_out = self._extent == ALL and key in self.written and self.context.is_near(meaning)
            return worked_out or not self.offered(
                key_of(operand.parts[0] if operand.kind == "'" else operand)
            )
        uses = {len(indices_of(s)) for tree in self.trees for s in values(tree) if name_of(s) == key}
        fitting, near = not uses or len(meaning.letters) in uses, self.context.is_near(meaning)
        wanted = (self._extent == ALL and near) or sum(key in own for own in reach) == 1
        if wanted and key not in self.variables and (fitting or near):
            return True
        if key in self.variables and self._depends(key, self.variables - {key}):
            return True
        if meaning.body.kind == "+" and stem(name_of(meaning.body.parts[-1])) == "epsilon":
            return False  # y = Xw + ε is a model of the data, which do not change with w
        operands = self._operands()
        inside = self.closure({key for operand in operands for key in keys_in(operand)})
        if key not in inside or not (fitting or (self._extent == ALL and near)):
            return False
        moving = any(part.kind == "differential" for tree in self.trees for part in tree.walk())
        return (moving and near) or self._depends(key, self.variables - {key})

    def _operands(self) -> list[Syntax]:
        parts = [part for tree in self.trees for part in derivatives_in(tree)]
        return [found[0] for part in parts if (found := self.derivative(part))] + [
            part.parts[0] for part in parts if part.kind == "differential"
        ]

    def _depends(self, key: str, variables: set[str], depth: int = _MOST) -> bool:
        wanted, seen, waiting = {family(each) for each in variables}, {key}, [key]
        while waiting and len(seen) < 4 * depth:
            own = self.offered(waiting.pop())
            for name in own[0].keys - seen if own else ():
                if family(name) in wanted:
                    return True
                seen.add(name)
                waiting.append(name)
        return False

    def _settle(self, key: str, needed: bool) -> None:
        self._settled.add(key)
        options: list[Meaning | None] = [*self.offered(key)]
        options.insert(1 if needed else 0, None)
        meaning = options[self.choose("meaning", key, options=len(options))]
        if meaning and meaning.is_value and self.worked and self.variables:
            meaning = _free_to_move(meaning)
        if meaning and key not in self.closure(meaning.keys):
            self.meanings[key] = meaning
            self.variables |= {key_of(by) for by in self.variables_in(meaning.body)}

    def _survey(self) -> None:
        """How each name is written, and what the names that have no definition are differentiated by."""
        self.forms: defaultdict[str, set[tuple[bool, int]]] = defaultdict(set)  # raised or not, and how many
        self.bold: set[tuple[str, int]] = set()
        self.plain: set[str] = set()  # those that stand somewhere with no bracket after them
        self.dependence: defaultdict[str, dict[str, Syntax]] = defaultdict(dict)
        targets = [meaning.target for meaning in self.meanings.values() if is_symbol(meaning.target)]
        for tree in (*self.trees, *targets):
            parts = list(tree.walk())
            heads = {
                id(unprimed(p.parts[0].parts[0]) if p.parts[0].kind == "'" else p.parts[0])
                for p in parts
                if p.kind == "apply"
            }
            for symbol in values(tree):
                name, own = name_of(symbol), subscripts_of(symbol)
                self.forms[name].add((any(index.kind == "raised" for index in own), len(own)))
                self.bold |= {(name, len(own))} if (symbol.parts or (symbol,))[0].style == "bold" else set()
                self.plain |= set() if id(symbol) in heads else {name}
            for operand, variables in filter(None, map(self.derivative, derivatives_in(tree))):
                operand = operand.parts[0] if operand.kind == "'" else operand
                if (key := key_of(operand)) and key not in self.meanings and operand.kind != "derivative":
                    self.dependence[key] |= {
                        key_of(by): by for by in variables if family(key_of(by)) != family(key)
                    }
        named = {name_of(by): by for tree in self.trees for by in self.variables_in(tree)}
        for call in (part for tree in self.trees for part in tree.walk() if part.kind == "apply"):
            below = name_of(call.parts[0]).partition("_")[2]  # p_θ(x) depends on θ
            if below and below in named and not is_moment(call) and key_of(call) not in self.meanings:
                self.dependence[key_of(call)][below] = named[below]
        for direct in self.dependence.values():
            upstream = {family(name) for key in direct for name in self._upstream(key)}
            for key in [key for key in direct if family(key) in upstream][: len(direct) - 1]:
                del direct[key]

    def letters_of(self, operand: str, variable: str) -> set[tuple[str, ...]]:
        """The leading subscripts of the variable, wherever this operand is differentiated by it."""
        own = filter(None, (self.derivative(part) for tree in self.trees for part in tree.walk()))
        pairs = [
            (top, by)
            for top, variables in own
            for by in variables
            if (key_of(top), key_of(by)) == (operand, variable)
        ]
        return {tuple(map(spelled, indices_of(by)[: len(indices_of(top))])) for top, by in pairs}

    def _upstream(self, key: str) -> set[str]:
        found, waiting = set[str](), [key]
        while waiting:
            name = waiting.pop()
            own = {
                *self.dependence.get(name, ()),
                *(self.meanings[name].keys if name in self.meanings else ()),
            }
            waiting += own - found
            found |= own
        return {name for name in found if family(name) != family(key)}


def _free_to_move(value: Meaning) -> Meaning:
    """A number that a derivative can be taken at."""
    body = value.body.to("+", value.body, value.body.to("step"))
    return replace(value, body=body, assumed=Message("notes.as-on", name=Code(value.key), line=value.line))


@lru_cache(maxsize=1024)
def letter(name: str) -> str:
    return re.split(r"[\W_]", name)[0].lower()


@lru_cache(maxsize=1024)
def family(name: str) -> str:
    """What x, X and x_1 have in common."""
    return re.sub(r"_\d$", "", name).lower()
