"""The signs that claim nothing, as their form alone shows: definitions, updates and usual conditions."""

from __future__ import annotations

import re

from derive.documents.formulas.symbols import is_symbol, spelled, subscripts_of
from derive.notation.resolve import sums
from derive.notation.resolve.names import bare
from derive.notation.syntax.tree import Syntax, whole
from derive.notes import prose
from derive.notes.reading.glossary import Glossary, can_be_defined, is_probability, key_of, keys_in
from derive.notes.reading.plan import ESTIMATES, letter
from derive.notes.steps.finding import CONDITION, DEFINITION, UPDATE, Finding, Sign
from derive.notes.steps.record import usual_condition
from derive.notes.steps.senses import is_optimum

# A word, or something else that is only a name, though it cannot be read as one.
_LABEL = re.compile(r"[A-Z][A-Za-z]{2,}(?:\([\w, ]*\))?|\\?[A-Za-z]+\s*_\s*\{[^=+-]*\}")


def is_derivative(tree: Syntax) -> bool:
    primed = tree.parts[0] if tree.kind == "apply" else tree
    return tree.kind in ("derivative", "differential") or (primed.kind == "'" and primed.style != "T")


def is_named(tree: Syntax | None) -> bool:
    return tree is not None and can_be_defined(tree) and not is_derivative(tree)


def is_new(tree: Syntax, glossary: Glossary) -> bool:
    """Is it a name that has no meaning yet?"""
    known = glossary.meanings.get(key_of(tree)) or (
        is_probability(tree) and glossary.by_pattern(key_of(tree))
    )
    return is_named(tree) and not known


def role(sign: Sign) -> Finding | None:
    left, right, glossary = sign.left.tree, sign.right.tree, sign.record.glossary
    if left and right and left.kind == "*" and left.parts[0].kind == "relation" and not keys_in(right):
        return CONDITION  # that of one case, after its inequality
    defining = sign.statement.signs[sign.number - 1] == ":="
    if left and right and _names_objective(left, right, glossary):
        return DEFINITION
    if left and right and sign.before is None and _names_derivative(left, right, glossary):
        return DEFINITION
    if sign.before is not None:
        return DEFINITION if defining and right and is_new(right, glossary) else None
    if left and right:
        if usual_condition(left, right) and not glossary.of(key_of(left)):
            return CONDITION
        old = (
            left.parts[0]
            if left.kind == "'" and left.style != "T" and not glossary.of(key_of(left.parts[0]))
            else left
        )
        if is_symbol(old) and key_of(old) in keys_in(right):
            return UPDATE
    if left and right is None and _is_next(left):
        return UPDATE
    if left and left.kind == "list" and all(map(is_symbol, left.parts)) and right and is_optimum(right):
        return DEFINITION
    solving = prose.follows(sign.statement) and any(
        fact.names == {key_of(left)} for fact in sign.record.before(sign.statement.order, 1) if left
    )
    if right is None and left and is_named(left) and _is_solved_for(left, sign):
        return None
    valued = right is None or is_optimum(right) or not (keys_in(right) or solving)
    unread = (
        not is_named(left)
        and _LABEL.fullmatch(sign.left.text)
        and not (left and left.kind in ("call", "derivative"))
    )
    return DEFINITION if defining or unread or (is_named(left) and valued) else None


def _is_solved_for(name: Syntax, sign: Sign) -> bool:
    """Is it the variable, or its optimum, just after the gradient was set to 0?"""
    facts = sign.record.before(sign.statement.order, 1)
    posed = any(fact.stationary and not fact.tacit for fact in facts)
    return posed and letter(key_of(name)) in map(letter, sign.context.unknowns)


def _is_next(tree: Syntax) -> bool:
    """Is it such as w_{k+1}?"""
    return is_symbol(tree) and any(
        (sums.offset(bare(each)) or (None, 0))[1] == 1 for each in subscripts_of(tree)
    )


def _names_derivative(left: Syntax, right: Syntax, glossary: Glossary) -> bool:
    """As in ∂J/∂w = ∂/∂w (...) and ∂J/∂w = dw, where J has not been defined."""
    if left.kind != "derivative" or not is_new(left.parts[0], glossary) or glossary.of(key_of(left)):
        return False
    by = list(map(spelled, left.parts[1:]))
    if right.kind == "differential":
        return by == [spelled(right.parts[0])]
    return (
        (right.kind, right.token) == (left.kind, left.token)
        and by == list(map(spelled, right.parts[1:]))
        and not key_of(right.parts[0])
        and not is_probability(left.parts[0])
        and key_of(left.parts[0]) not in keys_in(right)
    )


def defines_through(left: Syntax, right: Syntax, glossary: Glossary) -> bool:
    """As in R² = ... and 1/F = ..., where the name has no meaning yet and the right side lacks it."""
    if left.kind == "^" and whole(left.parts[1]) == 2:
        name = left.parts[0]
    elif left.kind == "/" and whole(left.parts[0]) == 1:
        name = left.parts[1]
    else:
        return False
    if ESTIMATES.search(key_of(name)):  # it is said to be a solution
        return False
    others = {letter(key) for key in keys_in(right)}
    return (
        is_symbol(name) and is_new(name, glossary) and len(others) > 1 and letter(key_of(name)) not in others
    )


def _names_objective(left: Syntax, right: Syntax, glossary: Glossary) -> bool:
    """As in argmax J(w) = argmax ..., where J has not been defined."""
    name = left.parts[0] if is_optimum(left) and is_optimum(right) else None
    return name is not None and name.kind == "apply" and is_new(name, glossary) and not is_probability(name)
