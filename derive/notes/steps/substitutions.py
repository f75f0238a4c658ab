"""Steps that only put one thing for another, or that say an update again with its gradient worked out."""

from __future__ import annotations

from derive.documents.formulas.symbols import is_symbol, spelled
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.glossary import key_of, keys_in
from derive.notes.reading.plan import family
from derive.notes.steps.consequences import consequence
from derive.notes.steps.differences import substitution
from derive.notes.steps.finding import Finding, Sign
from derive.notes.steps.identities import carried, checked, searched, under
from derive.notes.steps.search import Search
from derive.notes.steps.senses import Sense

_READINGS = 4  # for a part
_REACH = 4  # statements back to an update that is said again


def substituted(sign: Sign, left: Syntax, right: Syntax) -> Finding | None:
    """The whole may have no value, or too many readings, where the part that has changed has a plain one."""
    if not (part := substitution(left, right)):
        return None
    search = Search([part], Sense(), sign.context, sign.assume, sign.statement.case, _READINGS).run()
    names = {family(key) for side in part for key in keys_in(side)}
    derivative = any(each.kind == "derivative" for side in part for each in side.walk())
    facts = [] if search.found else sign.record.bearing_on(names, derivative, sign.context.section)[:1]
    found = under(search, facts).found if facts else search.found
    if found is None:
        return None
    finding = Finding("checked", comparison=found, right=True, rests_on=tuple(facts))
    unsound = any(meaning.sound is False for meaning in found.reading.wording.resolver.used)
    return carried(finding) if unsound else finding


def inverted(sign: Sign, left: Syntax, right: Syntax) -> Finding | None:
    """A definition that is solved for a name in it, as η = log(φ/(1 − φ)) is for φ."""
    meanings = (meaning for key in keys_in(right) for meaning in sign.record.glossary.of(key)[:1])
    near = (meaning for meaning in meanings if sign.statement.order - meaning.order <= _REACH)
    if not is_symbol(left) or not any(key_of(left) in m.keys and not m.parameters for m in near):
        return None
    search = searched(sign, left, right, _READINGS)
    return checked(search.found) if search and search.found else None


def updated_again(sign: Sign) -> Finding | None:
    """After w := w − α∇J, the same update with no derivative in it says what that derivative is."""
    statement, left, right = sign.statement, sign.left.tree, sign.right.tree
    if left is None or right is None or _has_derivative(right):
        return None
    if statement.implied and (solved := consequence(sign, left, right)) and solved.status == "checked":
        return solved  # x = xₖ − H⁻¹g only looks like an update
    for earlier in reversed(statement.section.statements):
        name, value = earlier.sides[0].tree, earlier.sides[-1].tree
        near = 0 < statement.order - earlier.order <= _REACH and earlier.has_steps
        if near and name and value and spelled(name) == spelled(left) and _has_derivative(value):
            search = searched(sign, value, right, 2 * _READINGS)
            return checked(search.found) if search and search.found else None
    return None


def _has_derivative(tree: Syntax) -> bool:
    return any(part.kind == "derivative" for part in tree.walk())
