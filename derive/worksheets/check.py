"""A derivation from its text to its marked lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby
from os import PathLike
from pathlib import Path

from derive.calculus.problem import EMPTY, EQUALS, PROPORTIONAL, formula
from derive.check.checker import Check
from derive.claims.judge import Side
from derive.core import nodes
from derive.core.nodes import SCALAR, Derivative, Named, Node, Sym
from derive.encoding import text_of
from derive.errors import InputError
from derive.marking import Chain, Mark, Marker
from derive.marking.chain import shown
from derive.message import Code, Math, Message
from derive.proof import Proof
from derive.step import Remark, Step
from derive.worksheets import limits
from derive.worksheets.declarations import INVERTIBLE
from derive.worksheets.meaning import Meaning
from derive.worksheets.outline import Outline, Statement
from derive.worksheets.reading import read_source
from derive.worksheets.salvage import Salvage
from derive.worksheets.shaping import Shaping
from derive.worksheets.source import Source, Unreadable
from derive.worksheets.spellings import DERIVATIVES, is_call
from derive.worksheets.worksheet import Worksheet

Chains = list[tuple[Statement, Chain]]
_GRAVITY = ("failed", "not checked", "checked", "definition")


def check_file(path: str | PathLike[str], encoding: str | None = None) -> Worksheet:
    """Mark the derivation in a plain text file."""
    return check_text(text_of(Path(path), encoding), str(path))


def check_text(text: str, name: str = "derivation") -> Worksheet:
    """Mark a derivation. A line that cannot be read is not checked; if none can, that is an `InputError`."""
    if not isinstance(text, str):
        raise InputError(Message("worksheets.not-text", kind=type(text).__name__))
    source = Source(text, name)
    salvage = Salvage(source)
    (meaning, chains), *rivals = _read(salvage)
    if salvage.faults and not chains:
        raise salvage.faults[0]
    outline, lines = meaning.outline, list(_marked(meaning, chains, salvage, source))
    for other, other_chains in rivals:
        others = list(_marked(other, other_chains, salvage, source))
        if _failures(others) < _failures(lines):
            meaning, lines = other, others
        else:
            lines = list(map(partial(_in_both, meaning, other), lines, others))
    for number, note in {**outline.unjudged, **salvage.notes}.items():
        typed = source.lines[number - 1]
        lines.append(
            Step(EMPTY, Math(typed.strip()), "", Check("not checked"), number=number, source=typed, note=note)
        )
    taken = {line.number for line in lines} | {
        n for s, _ in chains for side in s.chain.sides for n in side.numbers
    }
    remarks = [
        Remark(k, line.strip()) for k, line in enumerate(source.lines, 1) if k not in taken and line.strip()
    ]
    return Worksheet(
        name, tuple(sorted(lines, key=lambda line: line.number)), meaning.setting, tuple(remarks)
    )


def _marked(meaning: Meaning, chains: Chains, salvage: Salvage, source: Source) -> Iterator[Step]:
    marker = Marker(meaning.variables, _assumed(meaning, chains), meaning.domain)
    for statement, chain in chains:
        marks = [_tempered(mark, statement, chain, salvage) for mark in marker.marks(chain)]
        marks = [_unless_glued(mark, chain, meaning) for mark in marks]
        if statement.defines and _is_loose(statement, chain, meaning):
            marks[0] = Mark("not checked", note=Message("worksheets.loose", name=shown(chain.sides[0])))
        yield from _lines(statement, chain, marks, source, meaning.outline.reading.reasons)


def _failures(lines: list[Step]) -> int:
    return sum(line.status == "failed" for line in lines)


def _in_both(meaning: Meaning, other: Meaning, line: Step, rival: Step) -> Step:
    """A line that is right only if a name before .* is a scalar is undecided."""
    if line.status != "checked" or rival.status != "failed":
        return line
    names = [
        name
        for name, array in meaning.arrays.items()
        if array.scalar and other.inferred.get(name, SCALAR) != SCALAR
    ]
    return replace(line, check=Check("not checked"), right=None, note=Message("claims.if-scalar", name=names))


def _read(salvage: Salvage) -> list[tuple[Meaning, Chains]]:
    """For each reading of the shapes."""

    def built(outline: Outline, shapes: dict[str, nodes.Shape]) -> tuple[Meaning, Chains]:
        meaning, statements = Meaning(outline, shapes), list(enumerate(outline.statements))
        last = max((k for k, statement in statements if not statement.defines), default=0)
        return meaning, [
            (statement, _chain(meaning, statement, k >= last and not salvage.faults))
            for k, statement in statements
        ]

    while True:
        try:
            outline = Outline(read_source(salvage.source))
            best, *others = Shaping(outline).readings()
            found = [built(outline, best)]
            for shapes in others:
                with suppress(Unreadable):
                    found.append(built(outline, shapes))
            return found
        except Unreadable as fault:
            if len(salvage.faults) == limits.UNREADABLE:
                many = Message("worksheets.many-unreadable", limit=limits.UNREADABLE)
                raise InputError(many, salvage.faults[0].problem) from None
            salvage.set_aside(fault)


def _chain(meaning: Meaning, statement: Statement, last: bool) -> Chain:
    typed, sides, name = statement.chain, meaning.sides(statement), statement.defines or ""
    chain = Chain(
        sides,
        objective=meaning.definitions.get(statement.objective or ""),
        solving=typed.announced or typed.mood == "implies",
        proportional=typed.proportional,
        last=last,
    )
    if name:
        updated = (v for v in meaning.variables if re.fullmatch(f"{re.escape(v.name)}_?(?:new|next)", name))
        return replace(chain, role="definition", updates=next(updated, None))
    restates = isinstance(sides[0], Named | Derivative) or sides[0] in meaning.variables
    if typed.mood == "assume" or (typed.defining and not restates):
        # Once derivatives are taken, "where" may as well lead to a result.
        above = meaning.outline.statements[: meaning.outline.statements.index(statement)]
        derived = any(is_call(part, *DERIVATIVES) for s in above for part in s.formulas[0].tree.walk())
        solved = any(isinstance(side, Node) and side.symbols & set(meaning.variables) for side in sides)
        return replace(
            chain, role="premise" if typed.mood == "where" and derived and solved else "assumption"
        )
    return replace(
        chain, role="premise" if typed.mood == "since" else "condition" if typed.mood == "set" else "claim"
    )


def _assumed(meaning: Meaning, chains: Chains) -> list[nodes.Relation]:
    """An assumption holds for the whole file, wherever it stands."""
    stated = (chain.relation for _, chain in chains if chain.role == "assumption")
    return [*meaning.relations, *filter(None, stated)]


def _tempered(mark: Mark, statement: Statement, chain: Chain, salvage: Salvage) -> Mark:
    """A line is not called wrong where something that was not read may make it right."""
    if mark.status != "failed":
        return mark
    lead, formed = chain.sides[0], [side for side in chain.sides if isinstance(side, Node)]
    anchored = isinstance(lead, Named | Derivative) and mark.kind == "identity"
    names = {node.name for node in nodes.walk(*formed) if isinstance(node, Sym | Named)}
    # A solution is judged only where its inverses exist, so a condition that they do changes nothing.
    side = statement.chain.sides[0]
    granted = mark.kind == "solution" and re.search(INVERTIBLE, side.source.lines[side.number - 1])
    if statement.chain.conditional and not granted:
        return Mark("not checked", note=Message("worksheets.conditional"))
    if names & salvage.doubted or (salvage.lost and not anchored):
        return Mark(
            "not checked", note=Message("worksheets.doubted", numbers=[f.number for f in salvage.faults])
        )
    return mark


def _unless_glued(mark: Mark, chain: Chain, meaning: Meaning) -> Mark:
    """Xw is one name here. Where X times w may be meant, no slip rests on that, nor a gradient of 0."""
    formed = [side for side in (*chain.sides, chain.objective) if isinstance(side, Node)]
    names = {node.name for node in nodes.walk(*formed) if isinstance(node, Sym)} & meaning.inferred.keys()
    for variable in meaning.variables if mark.status in ("checked", "failed") else ():
        absent = chain.objective is not None and variable not in chain.objective.symbols
        for name in sorted(names - {variable.name}):
            factor = name.removesuffix(variable.name)
            known = factor in meaning.arrays and mark.status == "failed"
            if factor != name and not factor.endswith("_") and (absent or known):
                note = Message("worksheets.glued", name=name, product=Code(f"{factor}*{variable.name}"))
                return Mark("not checked", note=note)
    return mark


def _is_loose(statement: Statement, chain: Chain, meaning: Meaning) -> bool:
    """Is it unused, and shaped like a gradient or a Hessian? Then it may be meant as the answer."""
    outline, value, objective = meaning.outline, chain.sides[0], chain.objective
    name = statement.defines or ""
    if not isinstance(value, Named) or objective is None or chain.updates or statement.chain.defining:
        return False
    if outline.parameters[name] or value is objective or outline.is_used(name) or not value.arg.symbols:
        return False
    if any(isinstance(side, Node) and isinstance(side, Derivative) for side in (value.arg, *chain.sides)):
        return False
    variables = [v for v in meaning.variables if v in objective.symbols]
    return any(value.shape in (v.shape, v.shape[::-1], (v.shape[0],) * 2) for v in variables)


def _lines(
    statement: Statement, chain: Chain, marks: list[Mark], source: Source, reasons: dict[int, str]
) -> Iterator[Step]:
    """The formulas of a chain that share a line of the file share its mark, the gravest of theirs."""
    sides: list[Side] = list(chain.sides)
    lead, links = shown(sides[0]), zip(statement.chain.numbers[1:], sides[1:], marks, strict=True)
    for number, group in groupby(links, key=lambda link: link[0]):
        _, formulas, own = zip(*group, strict=True)
        signs = [PROPORTIONAL if lead and chain.proportional else EQUALS, *[EQUALS] * len(formulas)]
        body = formula(
            *(piece for sign, side in zip(signs, formulas, strict=False) for piece in (sign, shown(side)))
        )
        mark = min(own, key=lambda mark: (_GRAVITY.index(mark.status), mark.note is None))
        right = next((m.right for m in reversed(own) if m.status != "definition"), None)
        typed, reason = source.lines[number - 1], reasons.get(number, "")
        proofs = [each.proof for each in own if each.status != "definition"]
        yield Step(
            lead,
            body,
            reason,
            Check(mark.status),
            number=number,
            source=typed,
            right=right,
            verdict=mark.verdict,
            note=mark.note,
            prove=reduce(Proof.__and__, proofs, Proof(proved=True)),
        )
        lead = EMPTY
