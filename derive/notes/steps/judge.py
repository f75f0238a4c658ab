"""The meaning of one equals sign: a definition, a condition, an identity or a consequence.

And whether it holds.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from derive.check.budget import Exhausted, budget
from derive.check.checker import Status
from derive.marking.chain import Kind
from derive.message import Code, Message
from derive.notation.syntax.tree import Syntax, whole
from derive.notes import limits, prose
from derive.notes.reading.glossary import (
    arguments_of,
    can_be_defined,
    is_probability,
    key_of,
    keys_in,
    logged,
)
from derive.notes.reading.plan import Context, family
from derive.notes.reading.symbols import name_of, spelled, stem
from derive.notes.statements import Side, Statement
from derive.notes.steps import reasons
from derive.notes.steps.comparison import Comparison
from derive.notes.steps.diagnosis import Claim, Diagnosis, Slip, idle_sum
from derive.notes.steps.edits import Edit
from derive.notes.steps.record import Fact, Record, is_constant, usual_condition
from derive.notes.steps.search import Search
from derive.notes.steps.senses import Sense, is_optimum, senses
from derive.verdict import Verdict

_REACH = 6  # statements back to the equation that one may follow from
_PREMISES = 3  # earlier equations that are tried for one step
_WITH_PREMISES = 6  # readings that are tried with each


@dataclass(frozen=True)
class Finding:
    """`right` is False for a step that follows from a slip.

    It `rests_on` the earlier equations that it needs.
    """

    status: Status
    kind: Kind = "identity"
    note: Message | None = None
    comparison: Comparison | None = None
    slip: Slip | None = None
    right: bool | None = None
    rests_on: tuple[Fact, ...] = ()


DEFINITION = Finding("definition", "definition")
CONDITION = Finding("definition", "condition")


def is_derivative(tree: Syntax) -> bool:
    primed = tree.parts[0] if tree.kind == "apply" else tree
    return tree.kind in ("derivative", "differential") or (primed.kind == "'" and primed.style != "T")


@dataclass
class Judge:
    """Of the sign before side `number`. `earlier` are the findings on the chain's signs before it."""

    statement: Statement
    number: int
    earlier: Mapping[int, Finding]
    record: Record
    context: Context
    assume: Mapping[str, str]
    text: str  # in which a usual condition may be suggested

    @cached_property
    def chain(self) -> list[Side]:
        """The sides before the sign that equals signs join, as far as they can be read; the nearest first."""
        first = self.number - 1
        while first in self.earlier:
            first -= 1
        return [side for side in reversed(self.statement.sides[first : self.number]) if side.tree]

    @property
    def right(self) -> Side:
        return self.statement.sides[self.number]

    def finding(self) -> Finding:
        try:
            with budget(limits.WORK):
                return self._finding()
        except (Exhausted, RecursionError):
            return Finding("not checked", note=Message("notes.too-much-work", limit=limits.WORK))

    def _finding(self) -> Finding:
        statement, opening = self.statement, self.number - 1 not in self.earlier
        left, right = statement.sides[self.number - 1].tree, self.right.tree
        if statement.skipped:
            return Finding("not checked", note=Message("notes.skipped"))
        # A faulty formula that is only given a name first makes a false step when the chain goes on from it.
        goes_on = statement.signs[self.number : self.number + 1] == ["="]
        own = [self.number] * (not (opening and goes_on)) + [self.number - 1] * (
            len(self.earlier) == 1 and not opening
        )
        if slip := next(filter(None, (idle_sum(statement, k) for k in own)), None):
            return Finding("failed", slip=slip, right=False)
        if (
            opening
            and left
            and right
            and usual_condition(left, right)
            and key_of(left) not in self.record.glossary.meanings
        ):
            return CONDITION
        named = left is not None and can_be_defined(logged(left)) and not is_derivative(left)
        if opening and named and left and right and key_of(left) in keys_in(right) and left.kind != "apply":
            return Finding("definition", "update")
        if statement.signs[self.number - 1] == ":=" and (opening or (right and self._is_new(right))):
            return DEFINITION
        if right is None or not self.chain:
            problem = self.right.problem or statement.sides[self.number - 1].problem
            return DEFINITION if opening and named else Finding("not checked", note=problem)
        trees = [side.tree for side in self.chain if side.tree]
        if all(self._is_new(tree) for tree in trees) or (
            opening and named and (is_optimum(right) or not keys_in(right))
        ):
            return (self._consequence(trees[0], right) if opening and keys_in(right) else None) or DEFINITION
        if (
            is_optimum(trees[0])
            and is_optimum(right)
            and trees[0].parts[0].kind == "apply"
            and self._is_new(trees[0].parts[0])
            and not is_probability(trees[0].parts[0])
        ):
            return DEFINITION
        if opening:
            return self._opening(trees[0], right, named)
        return self._link(trees, right)

    def _is_new(self, tree: Syntax) -> bool:
        """Is it a name that has no meaning yet?"""
        name, glossary = logged(tree), self.record.glossary
        known = glossary.meanings.get(key_of(name)) or (
            is_probability(name) and glossary.by_pattern(key_of(name))
        )
        return can_be_defined(name) and not is_derivative(name) and not known

    def _opening(self, left: Syntax, right: Syntax, named: bool) -> Finding:
        derivative = is_derivative(left)
        if derivative and whole(right) == 0:
            return CONDITION
        if named and (found := self._consequence(left, right)) and found.status == "checked":
            return found
        if not named and not derivative and (is_constant(left) or is_constant(right)):
            return (
                self._consequence(left, right)
                or self._confirmed(self._searches(left, right, 4), left, right, False)
                or CONDITION
            )
        searches = self._searches(left, right)
        if found := self._confirmed(searches, left, right, not named or len(keys_in(right)) > 1):
            return found
        if not named and not derivative and (found := self._consequence(left, right)):
            return found
        if self._names(right, searches):
            return DEFINITION
        if not derivative and prose.sets(self.statement):
            return DEFINITION if named else CONDITION
        if found := self._wrong(searches, "restatement" if named else "link" if derivative else "equation"):
            return found
        if named:
            return self._consequence(left, right) or replace(
                DEFINITION, note=Message("notes.redefined", name=Code(self.chain[0].text))
            )
        return self._opposed(left, right) or self._unchecked(searches)

    def _link(self, trees: list[Syntax], right: Syntax) -> Finding:
        left, lead = trees[0], trees[-1]
        settled = is_constant(right) and (whole(right) == 0 or not is_derivative(lead))
        if settled and is_derivative(lead):
            return self._confirmed(self._searches(left, right, 1), left, right, False) or CONDITION
        searches = self._searches(left, right)
        if found := self._confirmed(searches, left, right, True):
            carried = (
                self.earlier[self.number - 1].right is False
                and self.chain[0] is self.statement.sides[self.number - 1]
            )
            return (
                replace(found, right=False, note=Message("marking.carried"))
                if carried and found.status == "checked"
                else found
            )
        for other in dict.fromkeys([*trees[1:2], lead][: len(trees) - 1]):
            sound = self.earlier[self.number - 1].status == "checked" and self.earlier[self.number - 1].right
            defined = other is lead and self.earlier[min(self.earlier)].kind == "definition"
            if (
                not defined
                and not (sound and other is not lead)
                and (found := self._confirmed(self._searches(other, right, 8), other, right, False))
            ):
                return found
        if self._names(right, searches):
            return DEFINITION
        if settled and not all(is_constant(tree) for tree in trees[:1]):
            return CONDITION
        adjacent = self.chain[0] is self.statement.sides[self.number - 1]
        return (
            (self._wrong(searches, "link") if adjacent else None)
            or self._opposed(left, right)
            or self._unchecked(searches)
        )

    def _names(self, right: Syntax, searches: Sequence[Search]) -> bool:
        """Is the right side a name that is given here to the left?"""
        wordings = [each for search in searches for each in search.wordings[:1]]
        known = {
            family(key) for each in wordings for key in each.resolver.plan.closure(each.resolver.plan.keys[0])
        }
        return self._is_new(right) and family(key_of(right)) not in known

    @cached_property
    def _variables(self) -> frozenset[str]:
        lead = self.chain[-1].tree
        return frozenset(stem(name_of(each)).lower() for each in (arguments_of(lead) if lead else ()))

    def _searches(self, left: Syntax, right: Syntax, most: int | None = None) -> list[Search]:
        found = []
        for equation, sense in senses(left, right, self._variables):
            search = Search([equation], sense, self.context, self.assume, self.statement.case)
            found.append((replace(search, most=most) if most else search).run())
            if found[-1].found:
                break
        return found

    def _under(self, search: Search, facts: Sequence[Fact]) -> Search:
        equations = [search.equations[0], *((fact.left, fact.right) for fact in facts)]
        return Search(
            equations,
            search.sense,
            self.context,
            self.assume,
            search.case,
            _WITH_PREMISES,
            search.consequence,
        ).run()

    def _confirmed(
        self, searches: Sequence[Search], left: Syntax, right: Syntax, thorough: bool
    ) -> Finding | None:
        """As it stands; or else under earlier equations, or a usual condition."""
        if not searches:
            return None
        search = searches[-1]
        if search.found:
            return self._checked(search.found, right)
        for facts in self._premises(search, left, right) if thorough else ():
            if found := self._under(search, facts).found:
                return self._checked(found, right, facts)
        doubtful = None
        for found in search.under_usual_conditions():
            added = [name for name in found.assume if name not in self.assume]
            found = found.without_needless(added) if added[1:] else found
            added = [name for name in found.assume if name not in self.assume]
            if self._is_suggested(found):
                return self._checked(found, right)
            doubtful = doubtful or Finding(
                "not checked", note=reasons.only_if(found, added), comparison=found
            )
        return doubtful if thorough else None

    def _is_suggested(self, comparison: Comparison) -> bool:
        return all(
            name in self.assume or prose.suggests(self.text, name, kind)
            for name, kind in comparison.assume.items()
        )

    def _premises(self, search: Search, left: Syntax, right: Syntax) -> Iterator[list[Fact]]:
        if not search.wordings:
            return
        plans = [wording.resolver.plan for wording in search.wordings[:2]]
        names = {family(key) for plan in plans for key in plan.closure(plan.written)}
        own = {spelled(left), spelled(right)}
        facts = [
            f
            for f in self.record.bearing_on(names, bool(plans[0].variables), self.context.section)
            if f.spelling != own
        ][:_PREMISES]
        yield from ([fact] for fact in facts)
        yield from [facts] if facts[1:] else []

    def _checked(
        self, found: Comparison, right: Syntax, facts: Sequence[Fact] = (), kind: Kind = "identity"
    ) -> Finding:
        resolver = found.reading.wording.resolver
        lead = key_of(resolver.plan.sides[0])
        for meaning in resolver.used:
            if meaning.key == lead and spelled(meaning.body) == spelled(right):
                if meaning.sound is None:
                    return Finding("not checked", note=Message("notes.repeats", line=meaning.line))
                if meaning.sound and not is_derivative(meaning.target):
                    return DEFINITION
        sound = False not in [*(each.sound for each in resolver.used), *(each.sound for each in facts)]
        return Finding(
            "checked",
            kind,
            None if sound else Message("marking.carried"),
            found,
            right=sound,
            rests_on=tuple(facts),
        )

    def _consequence(self, left: Syntax, right: Syntax) -> Finding | None:
        """If it follows from one of the last equations, or is meant to and has a slip."""
        own, names = (
            {spelled(left), spelled(right)},
            {family(key) for key in keys_in(left) | keys_in(right)} - {"i"},
        )
        glossary, failed = self.record.glossary, list[tuple[Fact, Search]]()
        for fact in self.record.before(self.statement.order, _REACH):
            if fact.spelling == own:
                return CONDITION if not fact.tacit else None
            known = fact.names | {
                family(key)
                for name in (*keys_in(fact.left), *keys_in(left), *keys_in(right))
                for m in glossary.of(name)[:1]
                for key in (name, *m.keys)
            }
            if len(failed) == 2 or not {
                name.removesuffix("_hat").removesuffix("_star") for name in names
            } <= {name.removesuffix("_hat") for name in known}:
                continue
            if can_be_defined(left) and family(key_of(left)).removesuffix("_hat").removesuffix(
                "_star"
            ) not in {name.removesuffix("_hat") for name in fact.names}:
                continue
            search = self._under(
                Search([(left, right)], Sense(), self.context, self.assume, consequence=True), [fact]
            )
            if found := search.found or next(search.under_usual_conditions("symmetric"), None):
                return self._checked(found, right, [fact], "consequence")
            failed.append((fact, search))
        for fact, search in failed[:1]:
            near = self.statement.order - fact.order <= 2 and fact.section == self.statement.section.number
            if (
                near
                and (self.statement.implied or fact.stationary)
                and (wrong := self._wrong([search], "consequence"))
            ):
                return replace(wrong, kind="consequence", rests_on=(fact,))
            if near and (self.statement.implied or (fact.stationary and prose.follows(self.statement))):
                return Finding(
                    "not checked",
                    "consequence",
                    Message("notes.does-not-follow", line=fact.line),
                    rests_on=(fact,),
                )
        return None

    def _wrong(self, searches: Sequence[Search], claim: Claim) -> Finding | None:
        if not searches:
            return None
        before = self.earlier.get(self.number - 1)
        confirmed = before is not None and before.status != "not checked"
        slip = Diagnosis(
            searches[-1],
            self.statement,
            (self.chain[0], self.right),
            claim,
            confirmed,
            list(filter(self._is_suggested, searches[-1].usual)),
        ).slip()
        return Finding("failed", comparison=slip.comparison, slip=slip, right=False) if slip else None

    def _opposed(self, left: Syntax, right: Syntax) -> Finding | None:
        """min −f = max f: the optimum is in the same place, but its value has the other sign."""
        if not (is_optimum(left) and is_optimum(right) and {left.token, right.token} == {"min", "max"}):
            return None
        search = Search(
            [(left.parts[0], right.to("neg", right.parts[0]))], Sense(), self.context, self.assume, most=4
        ).run()
        if not search.found:
            return None
        edit = Edit("sign", Message("notes.opposed"), ((0, 0, "-"),))
        return Finding(
            "failed",
            slip=Slip(Verdict(False, "sign", edit.message), search.found, self.right, edit),
            right=False,
        )

    def _unchecked(self, searches: Sequence[Search]) -> Finding:
        return Finding("not checked", note=reasons.why(searches[-1] if searches else None))
