"""Names that may be a derivative of a function that was just defined: f_x, f_{xy}, f^{(2)} and dots."""

from __future__ import annotations

import re

from derive.documents.formulas.symbols import name_of, spelled
from derive.notation.latex import symbol
from derive.notes.reading.glossary import Meaning, arguments_of, key_of
from derive.notes.steps.finding import Sign

_SHORTHAND = re.compile(r"([^\W_]+?)(?:_(d?dot)|\^\(([2-4])\)|_([^\W\d_]+))")


def as_derivative(sign: Sign) -> tuple[Sign, bool] | None:
    """With its chain's lead written out, and whether that can hardly mean anything else."""
    lead, glossary = sign.statement.sides[0], sign.record.glossary
    found = lead.tree and lead is sign.chain[-1] and _SHORTHAND.fullmatch(key_of(lead.tree))
    if not found or not lead.tree:
        return None
    name, dots, order, letters = found.groups()
    function = next((m for m in glossary.of(name)[:1] if sign.context.is_near(m) and not m.letters), None)
    if function is None or function.is_value or (order and name in sign.context.lettering.layered):
        return None
    arguments, parameters = (
        list(map(spelled, own)) for own in (arguments_of(lead.tree), function.parameters)
    )
    if arguments and arguments != parameters:
        return None
    if not (by := _variables(function, len(dots) - 2 if dots else int(order or 0), letters, bool(dots))):
        return None
    text = symbol(name)
    for variable in by:
        text = rf"\frac{{\partial}}{{\partial {symbol(variable)}}} \left({text}\right)"
    return sign.with_side(0, text), bool(dots or parameters)


def _variables(function: Meaning, order: int, letters: str | None, in_time: bool) -> list[str]:
    parameters = list(map(name_of, function.parameters))
    if letters:
        known = set(parameters) or function.keys
        return [letters] if letters in known else list(letters) if known.issuperset(letters) else []
    if len(parameters) == 1:
        return parameters * order
    return ["t"] * order if in_time and "t" in function.keys else []
