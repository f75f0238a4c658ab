"""Whether two sides are equal: as they stand, under earlier equations, or under a usual condition."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from derive.documents.formulas.symbols import name_of, spelled, stem
from derive.marking.chain import Kind
from derive.message import Message
from derive.notation.syntax.tree import Syntax
from derive.notes import limits
from derive.notes.reading.glossary import arguments_of, key_of, keys_in
from derive.notes.reading.plan import family, letter
from derive.notes.steps import reasons
from derive.notes.steps.comparison import Comparison
from derive.notes.steps.conditions import is_far_fetched, suggests, without_needless
from derive.notes.steps.diagnosis import Claim, Diagnosis
from derive.notes.steps.finding import DEFINITION, Finding, Sign, wrong
from derive.notes.steps.record import Fact
from derive.notes.steps.roles import is_derivative
from derive.notes.steps.search import Search
from derive.notes.steps.senses import senses

_LIKELY = 3  # comparisons before earlier equations are tried
_PREMISES = 2  # earlier equations that are tried for one step
_WITH_PREMISES = 2  # readings that are tried with each


def _searches(sign: Sign, left: Syntax, right: Syntax, most: int) -> list[Search]:
    """One for each sense in which the sides may be equal."""
    lead = sign.chain[-1].tree
    variables = frozenset(stem(name_of(each)).lower() for each in (arguments_of(lead) if lead else ()))
    options = (sign.context, sign.assume, sign.statement.case, most)
    return [Search([equation], sense, *options) for equation, sense in senses(left, right, variables)]


def searched(sign: Sign, left: Syntax, right: Syntax, most: int = limits.READINGS) -> Search | None:
    """The search that succeeds, or else the last. There is none for sides that cannot be compared."""
    search = None
    for search in _searches(sign, left, right, most):
        if search.run().found:
            break
    return search


def examined(sign: Sign, left: Syntax, right: Syntax) -> tuple[Finding | None, Search | None]:
    """In every way. Earlier equations are tried before the unlikelier readings."""
    search, searches = None, _searches(sign, left, right, limits.READINGS)
    for search in searches:
        if found := search.run(_LIKELY if search is searches[-1] else None).found:
            return checked(found), search
    if search is None:
        return None, None
    for facts in filter(partial(_may_help, sign, search), _premises(sign, search)):
        if found := under(search, facts).found:
            return checked(found, facts), search
    return confirmed(sign, search.run(), True), search


def under(search: Search, facts: Sequence[Fact]) -> Search:
    equations = [search.equations[0], *((fact.left, fact.right) for fact in facts)]
    options = (search.sense, search.context, search.assume, search.case)
    return Search(equations, *options, _WITH_PREMISES, search.consequence).run()


def confirmed(sign: Sign, search: Search | None, thorough: bool = False) -> Finding | None:
    """As it stands, or under a usual condition. If it is `thorough`, one that nothing suggests is named."""
    if search is None or search.found:
        return checked(search.found) if search and search.found else None
    if (found := by_a_condition(sign, search)) and found.status != "not checked":
        return found
    return (unchecked(search) if search.proviso else found) if thorough else None


def by_a_condition(sign: Sign, search: Search, only: str = "") -> Finding | None:
    """Checked if the passage suggests a usual condition under which it holds, and else right only if."""
    doubtful = None
    for found in search.under_usual_conditions(only):
        added = [name for name in found.assume if name not in sign.assume]
        found = without_needless(found, added) if added[1:] else found
        added = [name for name in added if name in found.assume]
        if any(is_far_fetched(found, name, sign.text) for name in added):
            continue
        if is_suggested(sign, found):
            return checked(found)
        doubtful = doubtful or Finding("not checked", note=reasons.only_if(found, added), comparison=found)
    return doubtful


def is_suggested(sign: Sign, comparison: Comparison) -> bool:
    added = comparison.assume.keys() - sign.assume.keys()
    return all(suggests(sign.text, name, comparison.assume[name]) for name in added)


def _premises(sign: Sign, search: Search) -> Iterator[list[Fact]]:
    plans = [wording.resolver.plan for wording in search.wordings[:2]]
    names = {family(key) for plan in plans for key in plan.closure(plan.written)}
    bearing = sign.record.bearing_on(names, any(plan.variables for plan in plans), sign.context.section)
    facts = [fact for fact in bearing if fact.spelling != set(map(spelled, search.equations[0]))][:_PREMISES]
    yield from ([fact] for fact in facts)
    yield from [facts] if facts[1:] else []


def _may_help(sign: Sign, search: Search, facts: list[Fact]) -> bool:
    """Where each side has names that the other lacks, do they mention all those of one side?"""
    if search.sense.kind != "exact" or not search.wordings:
        return True
    keys = {key for fact in facts for key in keys_in(fact.left) | keys_in(fact.right)}
    for wording in search.wordings:
        plan, (left, right) = wording.resolver.plan, wording.names
        silent = set(map(letter, plan.closure(plan.written))) - set(map(letter, plan.closure(keys)))
        if any(silent.isdisjoint(map(letter, names)) for names in (left - right, right - left)):
            return True
    return False


def checked(found: Comparison, facts: Sequence[Fact] = (), kind: Kind = "identity") -> Finding:
    """To say again what a name was said to be confirms nothing."""
    resolver = found.reading.wording.resolver
    left, right = resolver.plan.sides[:2]
    for meaning in resolver.used:
        if meaning.key == key_of(left) and spelled(meaning.body) == spelled(right):
            if meaning.sound is None:
                return Finding("not checked", note=Message("notes.repeats", line=meaning.line))
            if meaning.sound and not is_derivative(meaning.target):
                return DEFINITION
    finding = Finding("checked", kind, comparison=found, right=True, rests_on=tuple(facts))
    sound = [*(each.sound for each in resolver.used), *(each.sound for each in facts)]
    return carried(finding) if False in sound else finding


def unchecked(search: Search | None) -> Finding:
    return Finding("not checked", note=reasons.why(search))


def carried(finding: Finding) -> Finding:
    return replace(finding, right=False, note=Message("marking.carried"))


def diagnosed(sign: Sign, search: Search | None, claim: Claim) -> Finding | None:
    if search is None or search.proviso:
        return None
    settled = sign.before is not None and sign.before.status != "not checked"
    suggested = [each for each in search.usual if is_suggested(sign, each)]
    return wrong(Diagnosis(search, sign.statement, (sign.left, sign.right), claim, settled, suggested).slip())
