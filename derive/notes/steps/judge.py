"""What one equals sign is: a definition, a condition, an identity or a consequence; and whether it holds."""

from __future__ import annotations

from dataclasses import replace

from derive.check.budget import Exhausted, budget
from derive.errors import InputError
from derive.message import Code, Message
from derive.notation.syntax.tree import Syntax, whole
from derive.notes import limits, prose
from derive.notes.reading.glossary import key_of, keys_in, solved
from derive.notes.reading.plan import family
from derive.notes.steps import cues
from derive.notes.steps.chance import is_of_moments, of_probabilities
from derive.notes.steps.consequences import closed_form, consequence
from derive.notes.steps.diagnosis import Claim, Slip
from derive.notes.steps.edits import Edit
from derive.notes.steps.finding import CONDITION, DEFINITION, UPDATE, Finding, Sign, wrong
from derive.notes.steps.identities import (
    carried,
    confirmed,
    diagnosed,
    examined,
    searched,
    unchecked,
)
from derive.notes.steps.idle_sums import idle_sum
from derive.notes.steps.optima import variable_of
from derive.notes.steps.record import is_constant
from derive.notes.steps.roles import defines_through, is_derivative, is_named, is_new, role
from derive.notes.steps.search import Search
from derive.notes.steps.senses import Sense, is_optimum
from derive.notes.steps.shorthands import as_derivative
from derive.notes.steps.substitutions import inverted, substituted, updated_again
from derive.verdict import Verdict

_GIVEN = 3  # statements back to the value that a name is given for a calculation
_FEW = 4  # readings for what is likelier to be something else than an identity


def judge(sign: Sign) -> Finding:
    if sign.statement.skipped:
        return Finding("not checked", note=Message("notes.skipped"))
    if sign.right.unread:
        return Finding("not checked", note=sign.right.unread)
    try:
        with budget(limits.WORK):
            found = _idle_sum(sign) or _shorthand(sign) or role(sign) or _claim(sign)
            return (updated_again(sign) if found is UPDATE else None) or found
    except (Exhausted, RecursionError):
        return Finding("not checked", note=Message("notes.too-much-work", limit=limits.WORK))
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:  # no one formula may stop the rest
        if isinstance(error, InputError):
            return Finding("not checked", note=Message("claims.sentences", parts=error.args[:1]))
        return Finding("not checked", note=Message("notes.failure", error=Code(type(error).__name__)))


def _idle_sum(sign: Sign) -> Finding | None:
    """A faulty formula that is only given a name makes a false step where the chain goes on from it."""
    goes_on = sign.statement.signs[sign.number : sign.number + 1] == ["="]
    numbers = [sign.number] if sign.before or not goes_on else []
    numbers += [sign.number - 1] if sign.before and len(sign.earlier) == 1 else []
    return next(filter(None, (wrong(idle_sum(sign.statement, number)) for number in numbers)), None)


def _shorthand(sign: Sign) -> Finding | None:
    """A name that may be a derivative is one if that makes the step hold, or if it surely is."""
    if not (found := as_derivative(sign)):
        return None
    written, surely = found
    finding = role(written) or _claim(written)
    return finding if surely or finding.status == "checked" else None


def _claim(sign: Sign) -> Finding:
    right, trees = sign.right.tree, [side.tree for side in sign.chain if side.tree]
    if right is None or not trees:
        return Finding("not checked", note=sign.right.problem or sign.left.problem)
    variable = variable_of(trees[0])
    explicit = keys_in(right) and not is_optimum(right) and not is_new(right, sign.record.glossary)
    if variable and explicit and variable.token not in keys_in(right):
        return closed_form(sign, trees[0], right)
    name = solved(trees[-1], right)[0]
    if all(is_new(tree, sign.record.glossary) for tree in (*trees[:-1], name)) and not is_of_moments(
        trees[0], right
    ):
        if sign.before:
            return DEFINITION
        found = consequence(sign, trees[0], right) or inverted(sign, trees[0], right)
        return found or of_probabilities(sign, trees[0], right) or DEFINITION
    if sign.before:
        return _link(sign, trees, right)
    if is_derivative(trees[0]):
        return _derivative(sign, trees[0], right)
    return (_restatement if is_named(trees[0]) or (is_named(name) and name.kind == "apply") else _equation)(
        sign, trees[0], right
    )


def _derivative(sign: Sign, left: Syntax, right: Syntax) -> Finding:
    if whole(right) == 0:
        return CONDITION
    found, search = examined(sign, left, right)
    return found or _naming(sign, right, search) or diagnosed(sign, search, "link") or unchecked(search)


def _restatement(sign: Sign, left: Syntax, right: Syntax) -> Finding:
    """A name that has a meaning is solved for, written in another form, or given a new meaning."""
    follows = consequence(sign, left, right)
    if follows and follows.status == "checked":
        return follows
    if len(keys_in(right)) > 1:
        found, search = examined(sign, left, right)
    else:
        found = confirmed(sign, search := searched(sign, left, right))
    if found := found or _naming(sign, right, search):
        return found
    used = search.wordings[0].resolver.used if search and search.wordings else []
    if cues.rewrites(sign.statement) and any(m.key == key_of(left) and sign.context.is_near(m) for m in used):
        return diagnosed(sign, search, "link") or unchecked(search)
    if not follows and prose.sets(sign.statement):
        return DEFINITION
    if found := diagnosed(sign, search, "restatement") or follows:
        return found
    if search and _is_meant_as_equal(sign, search):
        return unchecked(search)
    return replace(DEFINITION, note=Message("notes.redefined", name=Code(sign.left.text)))


def _is_meant_as_equal(sign: Sign, search: Search) -> bool:
    """Has it the names of a definition just above, without being a multiple of that?"""
    wording = search.wordings[0] if search.wordings else None
    if not wording or not search.failed or wording.names[0] != wording.names[1]:
        return False
    if not all(meaning.section == sign.context.section for meaning in wording.resolver.used):
        return False
    scalings = (
        Search(search.equations, Sense("optimum", opposed=opposed), sign.context, sign.assume, most=1)
        for opposed in (False, True)
    )
    return not any(each.run().found for each in scalings)


def _equation(sign: Sign, left: Syntax, right: Syntax) -> Finding:
    if is_constant(left) or is_constant(right):
        numbers = not keys_in(left) and not keys_in(right)
        if found := (None if numbers else consequence(sign, left, right)):
            return found
        search = searched(sign, left, right, _FEW)
        found = confirmed(sign, search)
        return found or _computed(sign, search, "equation") or (unchecked(search) if numbers else CONDITION)
    found, search = examined(sign, left, right)
    found = found or consequence(sign, left, right) or substituted(sign, left, right)
    if found := found or _naming(sign, right, search):
        return found
    if prose.sets(sign.statement):
        return CONDITION
    if not prose.follows(sign.statement) and defines_through(left, right, sign.record.glossary):
        return DEFINITION
    return diagnosed(sign, search, "equation") or _opposed(sign, left, right) or unchecked(search)


def _link(sign: Sign, trees: list[Syntax], right: Syntax) -> Finding:
    """A side is compared with the one before it and then with earlier ones, so a slip is reported once."""
    left, lead, before, adjacent = trees[0], trees[-1], sign.before, sign.chain[0] is sign.left
    assert before
    if whole(right) == 0 and is_derivative(lead):
        return confirmed(sign, searched(sign, left, right, 1)) or CONDITION
    found, search = examined(sign, left, right)
    if found := found or substituted(sign, left, right):
        return carried(found) if adjacent and before.right is False and found.status == "checked" else found
    others = trees[1:2] if not before.right else []
    others += (
        [lead]
        if (trees[1:] and not all(each.right for each in sign.earlier.values()))
        or (is_derivative(lead) and trees[1:])
        else []
    )
    for other in dict.fromkeys(others):
        given = other is lead and sign.earlier[min(sign.earlier)].kind == "definition"
        if not given and (found := confirmed(sign, searched(sign, other, right, 2 * _FEW))):
            return found
    if found := _naming(sign, right, search):
        return found
    if is_constant(right) and not is_constant(left) and not is_derivative(lead):
        return _computed(sign, search, "link") or CONDITION
    slip = diagnosed(sign, search, "link") if adjacent else None
    return slip or _opposed(sign, left, right) or unchecked(search)


def _computed(sign: Sign, search: Search | None, claim: Claim) -> Finding | None:
    """What is a number already cannot be set to another, so it is no condition."""
    tried = [*search.failed, *search.undecided] if search else []
    numbers = next((each for each in tried if not any(side.symbols for side in each.sides)), None)
    if numbers is None:
        return None
    if not (used := numbers.reading.wording.resolver.used):
        return diagnosed(sign, search, claim) or unchecked(search)
    given = all(m.is_value and sign.statement.order - m.order <= _GIVEN for m in used)
    return Finding("not checked", note=Message("notes.other-number")) if given else None


def _naming(sign: Sign, right: Syntax, search: Search | None) -> Finding | None:
    """A definition, if the right side is a name that is given here to the left."""
    if sign.left.tree and is_of_moments(right, sign.left.tree):
        return None
    plans = [wording.resolver.plan for wording in search.wordings[:1]] if search else []
    known = {family(key) for plan in plans for key in plan.closure(plan.keys[0])}
    known |= set(map(family, keys_in(sign.left.tree))) if sign.left.tree and not plans else set()
    return DEFINITION if is_new(right, sign.record.glossary) and family(key_of(right)) not in known else None


def _opposed(sign: Sign, left: Syntax, right: Syntax) -> Finding | None:
    """min −f = max f: the optimum is in the same place, but its value has the other sign."""
    if not (is_optimum(left) and is_optimum(right) and {left.token, right.token} == {"min", "max"}):
        return None
    negated = (left.parts[0], right.to("neg", right.parts[0]))
    found = Search([negated], Sense(), sign.context, sign.assume, most=_FEW).run().found
    edit = Edit("sign", Message("notes.opposed"), ((0, 0, "-"),))
    return wrong(Slip(Verdict(False, "sign", edit.message), found, sign.right, edit)) if found else None
