"""The optimum of an objective: the equation that holds there, and whether a formula is that place."""

from __future__ import annotations

import numpy as np

from derive.check.floats import Floats
from derive.core import nodes
from derive.core.indices import put
from derive.documents.formulas.symbols import is_symbol, name_of, subscripts_of
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.glossary import key_of, keys_in
from derive.notes.reading.plan import ESTIMATES
from derive.notes.steps.comparison import POINTS, Comparison
from derive.notes.steps.finding import Sign
from derive.notes.steps.record import Fact

_NUDGE = 1e-3  # by which the variable is moved off the optimum
_REACH = 3  # statements back to the objective whose gradient is set to 0 in words


def _stationary(objective: Syntax, variable: Syntax, order: int, section: int, line: int) -> Fact:
    derivative = objective.to("derivative", objective, variable, token="∂")
    return Fact(derivative, objective.to("number", token="0"), order, section, line, stationary=True)


def variable_of(tree: Syntax) -> Syntax | None:
    """Of an argmin or an argmax over all the values of one name."""
    if tree.kind != "other" or tree.token not in ("argmin", "argmax") or len(tree.parts) != 2:
        return None
    return tree.parts[1] if tree.parts[1].kind == "name" else None


def at_optimum(tree: Syntax, sign: Sign) -> Fact:
    statement = sign.statement
    return _stationary(tree.parts[0], tree.parts[1], statement.order, statement.section.number, sign.line)


def set_to_zero(sign: Sign, left: Syntax) -> Fact | None:
    """The derivative, by the name that is solved for, of the objective that was defined last."""
    if not is_symbol(left):
        return _by_parameter(sign, left)
    if subscripts_of(left):
        return None
    name, statement = ESTIMATES.sub("", name_of(left)), sign.statement
    meanings = (own[0] for own in sign.record.glossary.meanings.values() if own)
    objective = max((m for m in meanings if name in m.keys), key=lambda m: m.order, default=None)
    if objective is None or statement.order - objective.order > _REACH or objective.letters:
        return None
    if objective.key != key_of(objective.target) or objective.target.kind not in ("name", "apply"):
        return None
    if name in keys_in(sign.right.tree or left):
        return None
    variable = left.to("name", token=name, style=left.style)
    return _stationary(objective.target, variable, statement.order - 1, objective.section, objective.line)


def _by_parameter(sign: Sign, left: Syntax) -> Fact | None:
    """Where no name stands alone, the w of the last J(w)."""
    meanings = (own[0] for own in sign.record.glossary.meanings.values() if own)
    functions = (m for m in meanings if len(m.parameters) == 1 and name_of(m.parameters[0]) in keys_in(left))
    objective, order = max(functions, key=lambda m: m.order, default=None), sign.statement.order
    if objective is None or order - objective.order > _REACH:
        return None
    return _stationary(
        objective.target, objective.parameters[0], order - 1, objective.section, objective.line
    )


def is_extremum(found: Comparison, least: bool) -> bool:
    """Of a point at which the premise's gradient is 0. Weights such as λ are taken to be positive."""
    gradient = found.reading.equations[1][0]
    if not isinstance(gradient, nodes.Grad) or not isinstance(variable := gradient.by, nodes.Sym):
        return False
    objective, nudge = gradient.arg, nodes.Sym(f"{variable.name}′", variable.shape)
    there = put(objective, {variable: found.reading.right})
    near = put(objective, {variable: found.reading.right + nodes.number(1) / round(1 / _NUDGE) * nudge})
    rises = [Floats(point)(near - there).item() for point in found.positive_points(2 * POINTS)]
    rises = [rise for rise in rises if np.isfinite(rise)]  # with too few rows, XᵀX has no inverse
    return len(rises) >= POINTS and all((rise > 0) == least for rise in rises)
