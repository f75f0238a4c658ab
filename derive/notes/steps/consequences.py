"""Whether an equation follows from one of those just before it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from derive.core import nodes
from derive.documents.formulas.symbols import is_symbol, spelled, stem
from derive.message import Code, Message
from derive.notation.resolve.names import ONES
from derive.notation.syntax.tree import Syntax, whole
from derive.notes import prose
from derive.notes.reading.counts import COUNTS
from derive.notes.reading.glossary import can_be_defined, key_of, keys_in
from derive.notes.reading.plan import ESTIMATES, family
from derive.notes.steps import cues
from derive.notes.steps.certainty import is_doubtful
from derive.notes.steps.comparison import Comparison
from derive.notes.steps.counterexamples import counterexample
from derive.notes.steps.diagnosis import Slip
from derive.notes.steps.finding import CONDITION, Finding, Sign, wrong
from derive.notes.steps.identities import by_a_condition, checked, diagnosed, under
from derive.notes.steps.optima import at_optimum, is_extremum, set_to_zero
from derive.notes.steps.record import Fact
from derive.notes.steps.search import Search
from derive.notes.steps.senses import Sense
from derive.verdict import Verdict

_REACH = 6  # statements back to the equation that one may follow from
_NEAR = 2  # and to one that it is surely meant to follow from
_TRIED = 2
_REARRANGED = 3  # readings in which an equation may be a derivative with its terms moved across


def consequence(sign: Sign, left: Syntax, right: Syntax) -> Finding | None:
    """None if it does not follow and nothing says that it should."""
    facts = [] if right.kind == "stack" else list(_candidates(sign, left, right))
    if cues.sets_to_zero(sign.statement):
        facts = [replace(fact, tacit=False) for fact in facts] or list(
            filter(None, [set_to_zero(sign, left)])
        )
    found = _from_one_of(sign, left, right, facts)
    if found and found.status in ("checked", "definition"):
        return found
    return _from_several(sign, left, right) or found or _unexplained_solution(sign, left)


def _unexplained_solution(sign: Sign, left: Syntax) -> Finding | None:
    """Once a derivative by w has been set to 0, a value for ŵ is a claim and no definition."""
    name, statement = key_of(left), sign.statement
    if not ESTIMATES.search(name) or prose.sets(statement) or prose.explains(statement):
        return None
    for fact in sign.record.before(statement.order, _REACH):
        by = {_plain(unknown) for unknown in sign.context.unknowns}
        if (
            fact.stationary
            and not fact.tacit
            and fact.section == statement.section.number
            and _plain(name) in by
        ):
            note = Message("notes.does-not-follow", line=fact.line)
            return Finding("not checked", "consequence", note, rests_on=(fact,))
    return None


def closed_form(sign: Sign, optimum: Syntax, right: Syntax) -> Finding:
    """argmin f = formula: the gradient of f is 0 there, and f is greater nearby."""
    variable, fact = optimum.parts[1], at_optimum(optimum, sign)
    sign = sign.with_side(sign.number - 1, sign.left.text[variable.start : variable.end])
    sign = replace(sign, context=replace(sign.context, unknowns={variable.token}))
    found = _from_one_of(sign, variable, right, [fact])
    if found and found.status == "checked" and found.comparison:
        if is_extremum(found.comparison, optimum.token == "argmin"):
            return replace(found, kind="identity", rests_on=())
        return Finding("not checked", note=Message("notes.not-extremum"))
    if found and found.status == "failed" and not cues.is_constrained(sign.statement):
        return replace(found, kind="identity", rests_on=())
    return Finding("not checked", note=Message("notes.no-optimum"))


def _from_one_of(sign: Sign, left: Syntax, right: Syntax, facts: list[Fact]) -> Finding | None:
    failed = list[tuple[Fact, Search]]()
    for fact in facts:
        if fact.spelling == {spelled(left), spelled(right)}:
            return None if fact.tacit else CONDITION
        meant = sign.statement.implied or prose.follows(sign.statement) or fact.stationary
        adjacent = not failed and sign.statement.order - fact.order <= _NEAR
        if len(failed) < _TRIED and (meant or adjacent):
            products = whole(right) == 0 == whole(fact.right) and not fact.stationary  # seldom solved for
            if products and left.kind != "+" and (found := _rearranged(sign, fact, left, right)):
                return found
            search = under(
                Search([(left, right)], Sense(), sign.context, sign.assume, consequence=True), [fact]
            )
            if found := _outcome(sign, fact, search):
                return found
            if _is_unsolved(sign, fact, search) and (found := _rearranged(sign, fact, left, right)):
                return found
            failed.append((fact, search))
    if not failed:
        return None
    (fact, search), statement = failed[0], sign.statement
    near = statement.order - fact.order <= _NEAR and fact.section == statement.section.number
    solves = is_symbol(left) and statement.order - fact.order == 1 and not prose.sets(statement)
    if not near or not (statement.implied or fact.stationary or solves):
        return None
    if slip := diagnosed(sign, search, "consequence"):
        return replace(slip, kind="consequence", rests_on=(fact,))
    if slip := wrong(_false_solution(sign, fact, search)):
        return replace(slip, kind="consequence", rests_on=(fact,))
    if (
        prose.follows(statement)
        or (_is_solved(sign) and not fact.tacit)
        or (fact.stationary and not (fact.tacit or prose.sets(statement)))
    ):
        return Finding(
            "not checked", "consequence", Message("notes.does-not-follow", line=fact.line), rests_on=(fact,)
        )
    return None


def _outcome(sign: Sign, fact: Fact, search: Search) -> Finding | None:
    """If it was found to follow, perhaps only for a symmetric or a square matrix."""
    finding = checked(search.found) if search.found else by_a_condition(sign, search, "symmetric")
    if finding is None or (found := finding.comparison) is None:
        return finding
    if fact.stationary and (data := _inverted_data(found)):
        finding = Finding("not checked", note=Message("notes.if-square", name=Code(data)))
    if finding.status == "checked":
        return checked(found, [fact], "consequence")
    return replace(finding, kind="consequence", rests_on=(fact,))


def _false_solution(sign: Sign, fact: Fact, search: Search) -> Slip | None:
    """What is given as the solution of an equation, in that equation's symbols, and does not meet it.

    The equation may have several solutions, so it is not enough that the one that was found differs.
    """
    (left, right), statement = search.equations[0], sign.statement
    unknown = _plain(key_of(left))
    if not (fact.sound and search.failed and is_symbol(left)) or fact.tacit:
        return None
    variables = search.failed[0].reading.wording.resolver.plan.variables | sign.context.unknowns
    wanted = unknown in map(_plain, variables) if fact.stationary else _is_solved(sign)
    if not wanted or unknown in map(_plain, keys_in(right)):
        return None
    if not prose.concludes(statement) or sign.left.guessed or sign.right.guessed:
        return None
    reading = search.failed[0].reading
    own, value, *premises = reading.wording.names
    if reading.wording.resolver.stand_ins or reading.left.indices or is_doubtful(search.failed[0], statement):
        return None
    if own | value != set().union(*premises):
        return None  # a symbol that has gone, such as a multiplier, was settled by something else
    converse = Search(search.equations[::-1], Sense(), sign.context, sign.assume, most=_TRIED).run()
    if converse.found or not converse.failed or by_a_condition(sign, converse):
        return None
    message = Message("notes.no-solution", line=fact.line)
    return Slip(Verdict(False, "other", message, counterexample(search.failed[0])), search.failed[0])


def _is_solved(sign: Sign) -> bool:
    return prose.follows(sign.statement) or bool(sign.left.tree and ESTIMATES.search(key_of(sign.left.tree)))


def _inverted_data(found: Comparison) -> str:
    """A matrix of data that the step inverts, though nothing in the equation made it square."""
    step, *premises = (set(nodes.walk(*sides)) for sides in found.reading.equations)
    inverted = (node.arg for node in step.difference(*premises) if isinstance(node, nodes.Inverse))
    return min(
        (a.name for a in inverted if isinstance(a, nodes.Sym) and stem(a.name) in ("X", "Phi")), default=""
    )


def _is_unsolved(sign: Sign, fact: Fact, search: Search) -> bool:
    """Was no point found at which the premise holds, though the step is meant to follow from it?"""
    symmetric = (each for each in search.usual if "symmetric" in each.assume.values())
    undecided = search.undecided or any(each.check.status == "not checked" for each in symmetric)
    return bool(undecided) and (fact.stationary or not prose.gives_a_reason(sign.statement))


def _rearranged(sign: Sign, fact: Fact, left: Syntax, right: Syntax) -> Finding | None:
    """If its terms were only moved across and multiplied through, no point has to be solved for."""
    gaps = _gap(fact.left, fact.right), _gap(left, right)
    search = Search([gaps], Sense("multiple"), sign.context, sign.assume, most=_REARRANGED).run()
    return _outcome(sign, fact, search)


def _gap(left: Syntax, right: Syntax) -> Syntax:
    return left if whole(right) == 0 else left.to("+", left, right.to("neg", right))


def _from_several(sign: Sign, left: Syntax, right: Syntax) -> Finding | None:
    """As a slope follows from both normal equations, and a multiplier from a solution and its constraint."""
    statement, unknown = sign.statement, ESTIMATES.sub("", key_of(left))
    if not (statement.implied or prose.follows(statement) or unknown != key_of(left)):
        return None
    recent = (fact for fact in sign.record.before(statement.order, _REACH) if fact.sound and not fact.tacit)
    facts = [fact for fact in recent if fact.section == statement.section.number and not fact.derived][
        :_TRIED
    ]
    names = {_plain(name) for fact in facts for name in fact.names}
    if not facts[1:] or not set(map(_plain, keys_in(left) | keys_in(right))) <= names:
        return None
    context = replace(sign.context, unknowns=sign.context.unknowns | {unknown})
    search = under(Search([(left, right)], Sense(), context, sign.assume, consequence=True), facts)
    return checked(search.found, facts, "consequence") if search.found else None


def _candidates(sign: Sign, left: Syntax, right: Syntax) -> Iterator[Fact]:
    """The recent equations that have all its names, and the one that it solves for; the latest first."""
    own = keys_in(left) | keys_in(right)
    sizes = (part.parts[0] for side in (left, right) for part in side.walk() if part.kind == "bars")
    counts = {key for key in own if stem(key) in COUNTS} | set(map(key_of, sizes))
    if key_of(left) in counts and prose.explains(sign.statement):
        return  # a count is stated, and not solved for
    for fact in sign.record.before(sign.statement.order, _REACH):
        if fact.left.kind == "derivative" and key_of(fact.left.parts[0]) == key_of(left) != "":
            continue  # an objective is not solved for
        if "_bar" in key_of(left) and family(key_of(left)) not in fact.names:
            continue  # a mean is defined, and not solved for
        meanings = (m for key in own | keys_in(fact.left) for m in sign.record.glossary.of(key)[:1])
        stated = set(map(_plain, fact.names))
        functions = (m for key in keys_in(fact.left) for m in sign.record.glossary.of(key)[:1])
        stated |= {_plain(key_of(each)) for m in functions for each in m.parameters if fact.stationary}
        known = stated | {_plain(key) for meaning in meanings for key in (meaning.key, *meaning.keys)}
        solved = (m for key in keys_in(fact.left) for m in sign.record.glossary.of(key)[:1])
        if sign.statement.implied or prose.follows(sign.statement):
            stated |= {_plain(key) for meaning in solved for key in meaning.keys}
        if set(map(_plain, own - counts - {"I", ONES, *sign.context.lettering.sizes.values()})) <= known and (
            not can_be_defined(left) or _plain(key_of(left)) in stated
        ):
            yield fact


def _plain(name: str) -> str:
    return family(ESTIMATES.sub("", name).replace("_bar", ""))
