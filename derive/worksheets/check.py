"""A derivation from its text to its marked lines."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from os import PathLike
from pathlib import Path

from derive.calculus.problem import EMPTY, EQUALS, PROPORTIONAL, formula
from derive.claims.judge import Misfit, as_typed
from derive.core.nodes import Grad, Named, Node
from derive.errors import InputError
from derive.message import Math
from derive.notation.latex import brackets, math
from derive.worksheets.beliefs import Mark
from derive.worksheets.marking import Marker
from derive.worksheets.meaning import Meaning
from derive.worksheets.outline import Outline, Statement
from derive.worksheets.reading import read_source
from derive.worksheets.source import Source, load
from derive.worksheets.worksheet import Line, Worksheet

_GRAVITY = ("failed", "not checked", "checked", "definition")


def check_file(path: str | PathLike[str], encoding: str | None = None) -> Worksheet:
    """Mark the derivation in a plain text file."""
    return check_text(load(Path(path), encoding), str(path))


def check_text(text: str, name: str = "derivation") -> Worksheet:
    """Mark a derivation. Text that cannot be read raises an `InputError` that shows the place."""
    if not isinstance(text, str):
        raise InputError(f"A derivation is text, not {type(text).__name__}.")
    source = Source(text, name)
    reading = read_source(source)
    outline = Outline(reading)
    meaning = Meaning(outline)
    chains = [(statement, meaning.sides(statement)) for statement in outline.statements]
    setting, marker, lines = meaning.setting, Marker(meaning), list[Line]()
    for index, (statement, sides) in enumerate(chains):
        last = all(later.defines for later, _ in chains[index + 1 :])
        marks = list(marker.marks(statement, sides, last))
        lines += _lines(statement, sides, marks, source, reading.reasons)
    return Worksheet(name, tuple(lines), setting)


def _lines(
    statement: Statement,
    sides: list[Node | Misfit],
    marks: list[Mark],
    source: Source,
    reasons: dict[int, str],
) -> Iterator[Line]:
    """The formulas of a chain that share a line of the file share its mark, the gravest of theirs."""
    lead, links = _shown(sides[0]), zip(statement.chain.numbers[1:], sides[1:], marks, strict=True)
    for number, group in groupby(links, key=lambda link: link[0]):
        _, shown, own = zip(*group, strict=True)
        signs = [PROPORTIONAL if lead and statement.chain.proportional else EQUALS, *[EQUALS] * len(shown)]
        body = formula(
            *(piece for sign, side in zip(signs, shown, strict=False) for piece in (sign, _shown(side)))
        )
        mark = min(own, key=lambda mark: (_GRAVITY.index(mark.status), mark.note is None))
        right = next((m.right for m in reversed(own) if m.status != "definition"), None)
        typed, reason = source.lines[number - 1], reasons.get(number, "")
        yield Line(number, typed, lead, body, mark.status, right, mark.verdict, mark.note, reason)
        lead = EMPTY


def _shown(side: Node | Misfit) -> Math:
    """A gradient that stands alone shows its variable."""
    if not isinstance(side, Grad):
        return as_typed(side.text) if isinstance(side, Misfit) else math(side)
    second = isinstance(side.arg, Grad) and side.arg.variables == side.variables
    operand, variable = side.arg.args[0] if second else side.arg, math(side.variables[0])
    inside = math(operand)
    inside = inside if isinstance(operand, Named) else Math(f"({inside})", brackets(inside.latex))
    return Math(
        f"∇{'²' * second}_{variable} {inside}", rf"\nabla{'^2' * second}_{{{variable.latex}}} {inside.latex}"
    )
