"""Readings in which the two sides agree, and that still show nothing about the step."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from derive.core import nodes
from derive.core.indices import SumOver
from derive.core.nodes import Node
from derive.documents.formulas.symbols import is_symbol, name_of, spelled
from derive.message import Code, Message
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.glossary import key_of
from derive.notes.reading.readings import Reading

_OPEN_CALL = re.compile(r"\w+\([^,|;]*\)")  # the array that stands for a function of one argument
_OF_NAMES = (
    "definitions",
    "meaning",
    "apart",
    "members",
    "variable",
    "estimate",
)  # choices of what depends on what


def flaw(reading: Reading, assumed: bool, vanishes: Callable[[Node], bool]) -> Message | None:
    """Why any other step of this form would have passed too. `assumed`: a usual condition was."""
    if _transposes_only_numbers(reading):
        return Message("notes.only-numbers")
    if name := _vector_in_a_form(reading):
        return Message("notes.only-vector", name=Code(name))
    if name := _number_after_a_matrix(reading) or _number_for_features(reading):
        return Message("notes.only-number", name=Code(name))
    if name := _deaf_function(reading):
        return Message("notes.no-argument", name=Code(name))
    sides, choices = reading.equations[0], reading.wording.choices.taken
    chosen = bool(reading.equations[1:]) or any(k and point[0] in _OF_NAMES for point, k in choices.items())
    opaque = any(isinstance(node, nodes.Derivative | nodes.Relation) for node in nodes.walk(*sides))
    supposed = chosen or assumed or opaque or reading.wording.resolver.used
    plan = reading.wording.resolver.plan
    given = (m for m in reading.wording.resolver.used if m.is_value and m.key in plan.keys[1])
    if chosen and (meaning := next(given, None)):  # the right side has kept its name, and not put it in
        return Message("notes.only-value", name=Code(meaning.key), line=meaning.line)
    named = all(side.symbols for side in sides) or (chosen and all(plan.keys[:2]))
    if supposed and named and all(side is nodes.ZERO or vanishes(side) for side in sides):
        return Message("notes.both-vanish")
    if chosen and reading.left.symbols and any(map(vanishes, _terms(reading.right))):
        return Message("notes.term-vanishes")
    return None


def _terms(node: Node) -> Iterator[Node]:
    """Those that were written with names, outside any derivative or definition."""
    if isinstance(node, nodes.Add):
        yield from (term for term in node.args if term.symbols)
    if isinstance(node, SumOver) and isinstance(node.arg, nodes.Add):
        yield from (nodes.replace(node, {node.arg: term}) for term in node.arg.args if term.symbols)
    if not isinstance(node, nodes.Derivative | nodes.Named):
        yield from (term for arg in node.args if arg.symbols for term in _terms(arg))


def has_array(reading: Reading, tree: Syntax) -> bool:
    """Other than one that an entry is picked from, or that an open function takes."""
    value, inner = reading.parts.values.get(tree), () if tree.kind in ("entry", "generic") else tree.parts
    return (value is not None and not value.scalar) or any(has_array(reading, part) for part in inner)


def _transposes_only_numbers(reading: Reading) -> bool:
    parts = (part for equation in reading.wording.equations for side in equation for part in side.walk())
    transposed = [part for part in parts if part.kind == "'" and part.style == "T"]
    return bool(transposed) and not any(has_array(reading, part) for part in transposed)


def _vector_in_a_form(reading: Reading) -> str:
    """The W of uᵀWv, if it was taken for a vector, and v for another."""
    values = reading.parts.values
    for tree in (tree for tree in values if tree.kind == "*" and tree.parts[0].kind == "*"):
        (row, middle), last = tree.parts[0].parts, tree.parts[1]
        if row.kind == "'" and middle.kind == last.kind == "name" and not tree.parts[0].grouped:
            vectors = all(values[each].shape[-1] == 1 and not values[each].scalar for each in (middle, last))
            if vectors and middle.token[0].isupper():
                return middle.token
    return ""


def _number_after_a_matrix(reading: Reading) -> str:
    """The C of BAC, if it was taken for a number. One would have been written first."""
    values, sizes = reading.parts.values, reading.parts.sizes.counts
    for matrix, last in (tree.parts for tree in values if tree.kind == "*" and not tree.style):
        capital = last.kind == "name" and last.token[0].isupper() and last.token not in sizes
        if capital and values[last].scalar and 1 not in values[matrix].shape:
            return last.token
    return ""


def _number_for_features(reading: Reading) -> str:
    """The φ of φ(x)ᵀ, if φ of anything was taken for a number."""
    parts = [part for side in reading.wording.equations[0] for part in side.walk()]
    entries = {part.parts[0]: part for part in parts if part.kind == "entry"}
    calls = {entries.get(p, p): p.token for p in parts if p.kind == "name" and _OPEN_CALL.fullmatch(p.token)}
    operands = (part.parts[0] for part in parts if part.kind == "'" and part.style == "T")
    transposed = {calls[each].partition("(")[0] for each in operands if each in calls}
    numbers = (name for call, name in calls.items() if reading.parts.values[call].scalar)
    return next((name.replace("·", "") for name in numbers if name.partition("(")[0] in transposed), "")


def _deaf_function(reading: Reading) -> str:
    """One that is called with several arguments, though its definition does not mention them."""
    plan = reading.wording.resolver.plan
    calls = [part for side in plan.sides[:2] for part in side.walk() if part.kind == "apply"]
    for meaning in reading.wording.resolver.used:
        own = (call for call in calls if key_of(call) == meaning.key and call.parts[1].kind == "+")
        if not meaning.parameters and any(map(reading.wording.resolver.head, own)):
            return meaning.key
        for k, parameter in enumerate(meaning.parameters, 1):
            given = {spelled(c.parts[k]) for c in calls if key_of(c) == meaning.key and c.parts[k:]}
            if (
                len(given) > 1
                and is_symbol(parameter)
                and name_of(parameter) not in plan.closure(meaning.keys)
            ):
                return meaning.key
    return ""


def proviso(passed: Reading, failed: list[Reading]) -> Message | None:
    """What it takes for granted against the usual reading. The step is then neither right nor wrong."""
    resolver = passed.wording.resolver
    if passed.wording.choices.taken.get(("reach", "sum_over")):
        return Message("notes.long-sum")
    operands = resolver.plan.operands
    for reading in failed if resolver.plan.derivative(resolver.plan.sides[0]) else ():
        own, right, *_ = reading.wording.names
        for meaning in reading.wording.resolver.used if right <= own else ():
            ignored = (
                meaning.key not in resolver.plan.meanings and meaning.section == resolver.context.section
            )
            if ignored and (
                meaning.key not in operands or meaning.key in resolver.stand_ins - resolver.plan.variables
            ):
                return Message("notes.ignores", name=Code(meaning.key), line=meaning.line)
    return None
