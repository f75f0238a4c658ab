"""A derivation from its text to its marked lines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby
from os import PathLike
from pathlib import Path

from derive.calculus.problem import EMPTY, EQUALS, PROPORTIONAL, formula
from derive.check.checker import Check
from derive.claims.judge import Side
from derive.conditions import stated
from derive.core import nodes
from derive.core.nodes import SCALAR, Derivative, Named, Node
from derive.documents.formats import read_document
from derive.documents.pieces import Document
from derive.documents.statements import Section, sections
from derive.documents.unreadable import TooLarge, Unreadable
from derive.encoding import text_of
from derive.errors import InputError
from derive.marking import Chain, Mark, Marker
from derive.marking.chain import shown
from derive.message import Math, Message
from derive.proof import Proof
from derive.step import Remark, Step
from derive.worksheets import limits
from derive.worksheets.cast import updated
from derive.worksheets.doubts import doubted
from derive.worksheets.meaning import Meaning
from derive.worksheets.outline import Outline, Statement
from derive.worksheets.salvage import Salvage
from derive.worksheets.script import Script, script_of
from derive.worksheets.shaping import Shaping
from derive.worksheets.worksheet import Worksheet

Chains = list[tuple[Statement, Chain]]
_GRAVITY = ("failed", "not checked", "checked", "definition")


def check_file(path: str | PathLike[str], encoding: str | None = None) -> Worksheet:
    """Mark the derivation in a plain text file."""
    return check_text(text_of(Path(path), encoding), str(path))


def check_text(text: str, name: str = "derivation") -> Worksheet:
    """Mark a derivation. A line that cannot be read is not checked; if none can, that is an `InputError`."""
    document = read_document(text, name, kind="text")
    return marked(document, sections(document))


def marked(document: Document, parts: Sequence[Section]) -> Worksheet:
    name, typed = document.name, _lines_of(document)
    try:
        salvage = Salvage(script_of(document, parts))
        (meaning, chains), *rivals = _read(salvage)
    except TooLarge as fault:
        raise fault.error(document.sources) from None
    if salvage.errors and not chains:
        raise next(iter(salvage.errors.values()))
    outline, lines = meaning.outline, list(_marked(meaning, chains, salvage))
    for other, other_chains in rivals:
        others = list(_marked(other, other_chains, salvage))
        if _failures(others) < _failures(lines):
            meaning, lines = other, others
        else:
            lines = list(map(partial(_in_both, meaning, other), lines, others))
    if _failures(lines) and outline.declared.suggested.keys() - outline.declared.assume.keys():
        lines = _unless_suggested(lines, meaning, salvage)
    for number, note in {**outline.unjudged, **salvage.notes}.items():
        line = typed[number - 1]
        lines.append(
            Step(EMPTY, Math(line.strip()), "", Check("not checked"), number=number, source=line, note=note)
        )
    taken = {line.number for line in lines} | {
        n for s, _ in chains for side in s.chain.sides for n in outline.script.numbers(side)
    }
    remarks = [Remark(k, line.strip()) for k, line in enumerate(typed, 1) if k not in taken and line.strip()]
    return Worksheet(
        name, tuple(sorted(lines, key=lambda line: line.number)), meaning.setting, tuple(remarks)
    )


def _lines_of(document: Document) -> list[str]:
    name, text = document.name, document.sources.texts[0][0]
    if len(text) > limits.CHARACTERS:
        raise InputError(Message("worksheets.too-large", path=name, limit=limits.CHARACTERS))
    if len(lines := text.split("\n")) > limits.LINES:
        raise InputError(
            Message("worksheets.too-many-lines", path=name, count=len(lines), limit=limits.LINES)
        )
    return lines


def _marked(meaning: Meaning, chains: Chains, salvage: Salvage) -> Iterator[Step]:
    marker = Marker(meaning.variables, _assumed(meaning, chains), meaning.domain)
    for statement, chain in chains:
        marks = doubted(list(marker.marks(chain)), statement, chain, meaning, salvage)
        yield from _lines(statement, chain, marks, meaning.outline.script)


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


def _unless_suggested(lines: list[Step], meaning: Meaning, salvage: Salvage) -> list[Step]:
    """A line is not called wrong if it holds under a quality that a sentence about its name speaks of."""
    other = Meaning(meaning.outline, meaning.inferred, suggested=True)
    added = {
        n: a.assumption for n, a in other.arrays.items() if a.assumption and not meaning.arrays[n].assumption
    }
    if not added:
        return lines
    note, marked = Message("worksheets.suggested", assumptions=stated(added)), list[Step]()
    for line, rival in zip(lines, _marked(other, _chains(other, salvage), salvage), strict=True):
        if line.status == "failed" != rival.status:
            line = replace(line, check=Check("not checked"), right=None, verdict=None, note=note)
        elif line.right is False and rival.right:  # it was taken to carry that slip on
            line = replace(line, right=None, note=None)
        marked.append(line)
    return marked


def _chains(meaning: Meaning, salvage: Salvage) -> Chains:
    statements = meaning.outline.statements
    last = max((k for k, statement in enumerate(statements) if not statement.defines), default=0)
    return [
        (each, _chain(meaning, each, k >= last and not salvage.errors)) for k, each in enumerate(statements)
    ]


def _read(salvage: Salvage) -> list[tuple[Meaning, Chains]]:
    """For each reading of the shapes."""

    def built(outline: Outline, shapes: dict[str, nodes.Shape]) -> tuple[Meaning, Chains]:
        return (meaning := Meaning(outline, shapes)), _chains(meaning, salvage)

    while True:
        try:
            for fault in salvage.script.faults:
                raise fault
            outline = Outline(salvage.script)
            best, *others = Shaping(outline).readings()
            found = [built(outline, best)]
            for shapes in others:
                with suppress(Unreadable):
                    found.append(built(outline, shapes))
            return found
        except TooLarge:
            raise
        except Unreadable as fault:
            if len(salvage.errors) == limits.UNREADABLE:
                many = Message("worksheets.many-unreadable", limit=limits.UNREADABLE)
                raise InputError(many, next(iter(salvage.errors.values())).problem) from None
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
        return replace(
            chain,
            role="definition",
            updates=next((v for v in meaning.variables if v.name == updated(name)), None),
        )
    restates = isinstance(sides[0], Named | Derivative) or sides[0] in meaning.variables
    if typed.mood == "assume" or (typed.defining and not restates):
        # Once derivatives are taken, "where" may as well lead to a result.
        above = meaning.outline.statements[: meaning.outline.statements.index(statement)]
        derived = any(each.formulas[0].derivatives for each in above)
        solved = any(isinstance(side, Node) and side.symbols & set(meaning.variables) for side in sides)
        return replace(
            chain, role="premise" if typed.mood == "where" and derived and solved else "assumption"
        )
    return replace(
        chain, role="premise" if typed.mood == "since" else "condition" if typed.mood == "set" else "claim"
    )


def _assumed(meaning: Meaning, chains: Chains) -> list[nodes.Relation]:
    """An assumption holds for the whole file, wherever it stands."""
    own = (chain.relation for _, chain in chains if chain.role == "assumption")
    return [*meaning.relations, *filter(None, own)]


def _lines(statement: Statement, chain: Chain, marks: list[Mark], script: Script) -> Iterator[Step]:
    """The formulas of a chain that share a line of the file share its mark, the gravest of theirs."""
    sides: list[Side] = list(chain.sides)
    lead, links = shown(sides[0]), zip(statement.chain.sides[1:], sides[1:], marks, strict=True)
    for number, group in groupby(links, key=lambda link: script.number(link[0])):
        (first, *_), formulas, own = zip(*group, strict=True)
        signs = [PROPORTIONAL if lead and chain.proportional else EQUALS, *[EQUALS] * len(formulas)]
        body = formula(
            *(piece for sign, side in zip(signs, formulas, strict=False) for piece in (sign, shown(side)))
        )
        mark = min(own, key=lambda mark: (_GRAVITY.index(mark.status), mark.note is None))
        right = next((m.right for m in reversed(own) if m.status != "definition"), None)
        typed, reason = script.sources.line(first.origins[0]), script.reasons.get(number, "")
        proofs = [each.proof for each in own if each.status != "definition"]
        yield Step(
            lead,
            body,
            reason,
            Check(mark.status),
            number=number,
            column=script.sources.place(first.origins[0]).column,
            source=typed,
            right=right,
            verdict=mark.verdict,
            note=mark.note,
            prove=reduce(Proof.__and__, proofs, Proof(proved=True)),
        )
        lead = EMPTY
