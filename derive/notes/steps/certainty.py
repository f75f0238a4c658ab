"""Readings that cannot show a step to be wrong, and steps that are wrong though no correction was found."""

from __future__ import annotations

import re

import numpy as np

from derive.core import nodes
from derive.core.indices import Bound, Entry, Labels
from derive.documents.formulas.symbols import stem, values
from derive.documents.statements import Statement
from derive.notation.syntax.tree import Syntax, is_name
from derive.notes import prose
from derive.notes.reading.glossary import key_of
from derive.notes.steps import cues
from derive.notes.steps.comparison import Comparison
from derive.operations import said

_NEVER_MATRICES = (*"abuvxyz", "mu")
_UNITS = ("log", "sin", "cos", "tan")  # a number may be in another base, or in degrees
_FRESH = 4  # statements back to a definition that surely still holds
_FAR = 0.1  # a relative difference that rounding along the way does not explain
_DIGITS = 2  # nor one of this many units in the last digit shown


def is_doubtful(comparison: Comparison, statement: Statement) -> bool:
    """Is there a sign that it was misread, or that it is about one case only?"""
    reading = comparison.reading
    parts, ranks = list(nodes.walk(*reading.equations[0])), reading.wording.resolver.context.matrices
    if reading.wording.resolver.tentative:
        return True
    if prose.has_inequality(statement) and any(said(node, "kink") is not None for node in parts):
        return True  # it may be about one branch
    written = (part for side in reading.wording.resolver.plan.sides for part in side.walk())
    exponents = (part.parts[0] for part in written if part.kind == "call" and part.token == "exp")
    if any(is_name(each, "i", "j") for exponent in exponents for each in values(exponent)):
        return True  # it may be the imaginary unit
    tested = (
        side for node in parts if isinstance(node, nodes.Relation) and node.sign == "=" for side in node.args
    )
    arrays = (side.arg if isinstance(side, Entry) else side for side in tested)
    if any(isinstance(array, nodes.Sym) and not isinstance(array, Labels) for array in arrays):
        return True  # a label was drawn as a real number
    return any(
        re.sub("′|∙", "", stem(name)) in _NEVER_MATRICES
        and 1 not in array.shape
        and reading.wording.program.subscripts[name] == {0}
        and (name, 0) not in ranks
        for name, array in reading.arrays.items()
    )


def by_a_formula(tree: Syntax) -> bool:
    """∂f/∂(Wx) is read entry by entry, which can confirm a step but is not the only reading."""
    variables = (by for part in tree.walk() if part.kind == "derivative" for by in part.parts[1:])
    return any(not key_of(by.parts[0] if by.kind == "'" else by) for by in variables)


def mixes_partials(failed: Comparison) -> bool:
    """Beside ∂f/∂a, where a depends on u, is ∂f/∂u taken with a held fixed or not?"""
    own = [node for node in nodes.walk(failed.reading.right) if isinstance(node, nodes.Grad)]
    return any(a.arg is b.arg and a is not b and b.by in nodes.walk(a.by) for a in own for b in own)


def is_miscalculated(comparison: Comparison, statement: Statement) -> bool:
    """Is it arithmetic alone, with sides that differ by more than any rounding?"""
    resolver, written = comparison.reading.wording.resolver, comparison.reading.wording.resolver.plan.sides
    if resolver.used or any(side.symbols for side in comparison.sides) or not cues.is_asserted(statement):
        return False
    parts = [part for side in written for part in side.walk()]
    bare = written[0].parts[0] if written[0].kind == "neg" else written[0]
    if bare.kind in ("number", "list") or any(part.kind == "call" and part.token in _UNITS for part in parts):
        return False
    if {"sum_over", "call"} <= {part.kind for part in parts}:
        return False  # the e^i of a sum may be the error of a sample
    digits = [
        len(part.token.partition(".")[2]) for part in parts if part.kind == "number" and "." in part.token
    ]
    rounded = written[1].kind == "number" and any(part.kind in ("call", "pi") for part in parts)
    left, right = comparison.values
    size = max(np.abs(left).max(), np.abs(right).max())
    slack = max(_FAR * size, _DIGITS * 10.0 ** -max(digits) if digits else 0) if digits or rounded else 0
    return comparison.check.status != "checked" and bool(np.abs(left - right).max() > slack + size * 1e-9)


def is_closed(failed: Comparison, statement: Statement, confirmed: bool) -> bool:
    """Is all of it given in full, so that nothing unsaid could change it?

    The left side is in doubt unless it is a derivative or has been `confirmed`.
    """
    reading, resolver = failed.reading, failed.reading.wording.resolver
    left, right = reading.wording.names[:2]
    near = all(statement.section.number - meaning.section <= 1 for meaning in resolver.used)
    if resolver.stand_ins or not near or reading.left.indices != reading.right.indices:
        return False
    if not right or not right <= left or len(left) > 2 * len(right) or prose.is_loose(statement):
        return False
    meant = (left == right and confirmed) or cues.rewrites(statement)
    return _is_explicit_derivative(failed) or (meant and _is_expansion(failed, statement))


def _is_explicit_derivative(failed: Comparison) -> bool:
    own, others = (
        [node for node in nodes.walk(side) if isinstance(node, nodes.Grad)]
        for side in failed.reading.equations[0]
    )
    runs_on = others and isinstance(failed.reading.right, nodes.Add)  # a ∂ may cover the terms after it
    return bool(own) and not runs_on and all(node.by.symbols & node.arg.symbols for node in own)


def _is_expansion(failed: Comparison, statement: Statement) -> bool:
    """A term of a sum over samples, or the like, may vanish for a reason that is given only in words."""
    reading = failed.reading
    stale = any(statement.order - meaning.order > _FRESH for meaning in reading.wording.resolver.used)
    if stale or prose.gives_a_reason(statement):
        return False
    square = any(array.shape[-2] == array.shape[-1] != 1 for array in reading.arrays.values())
    if cues.names_a_property(statement, anywhere=square):
        return False
    return not any(
        isinstance(part, nodes.Derivative | Bound) and part.symbols
        for part in nodes.walk(*reading.equations[0])
    )
