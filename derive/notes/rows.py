"""Findings as marked lines, and a formula cut into rows so that each line can stand in its place."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from derive.check.checker import Check
from derive.documents import limits
from derive.documents.excerpt import Excerpt
from derive.documents.formulas.chains import unwrapped
from derive.documents.formulas.spelling import EXPECTATION, respelled
from derive.documents.formulas.symbols import spelled
from derive.documents.pieces import Document, Piece
from derive.documents.statements import Section, Side
from derive.message import Math, Message
from derive.notes.marked import Line, Passage, formula
from derive.notes.steps import reasons
from derive.notes.steps.comparison import Comparison
from derive.notes.steps.edits import Edit
from derive.notes.steps.finding import Finding
from derive.proof import Proof
from derive.step import Remark

_LAYOUT = re.compile(r"\\(?:label|tag\*?)\s*\{[^{}]*\}|\\(?:nonumber|notag)\b")
_TABLE = re.compile(
    r"(\\begin\b.*\\end\s*\{[\w*]+\}|\\substack\s*\{.*\})|\\\\(?:\[[^\]]*\])?|(?<!\\)&", re.DOTALL
)


def line_of(finding: Finding, side: Side, document: Document) -> Line:
    slip, comparison = finding.slip, finding.comparison
    verdict = slip.verdict if slip else None
    if slip and slip.side and slip.edit:
        verdict = replace(slip.verdict, mend=corrected(slip.side, slip.edit, document))
    reading = reasons.reading_of(comparison) if comparison else ()
    reading += tuple(Message("notes.follows", line=fact.line) for fact in finding.rests_on)
    place = document.sources.place((side.excerpt.origins or side.piece.excerpt.origins)[0])
    return Line(
        Math(""),
        formula(f"= {side.text}"),
        "",
        Check(finding.status),
        number=place.line,
        column=place.column,
        source=_typed(side, document).text,
        right=finding.right,
        verdict=verdict,
        note=finding.note,
        prove=partial(_proof, comparison) if comparison else Proof(),
        place=place,
        kind=finding.kind,
        reading=reading,
    )


def _proof(comparison: Comparison) -> Proof:
    from derive.proof import prove

    proof = (
        Proof() if comparison.reading.equations[1:] else prove(*comparison.sides, assume=comparison.assume)
    )
    return proof if proof else Proof()


def _typed(side: Side, document: Document) -> Excerpt:
    """A side that ends in a macro runs to the end of that macro's arguments."""
    origins = side.excerpt.origins
    if not origins:
        return Excerpt()
    start, end = min(origins), max(origins) + 1
    text = document.sources.typed(start, end + 200)
    length = end - start
    if (command := re.search(r"\\[A-Za-z]*$", text[:length])) and (
        whole := re.match(r"\\[A-Za-z]+", text[command.start() :])
    ):
        length = command.start() + whole.end()
    while text[length : length + 1] in ("}", "]") and text[:length].count(
        {"}": "{", "]": "["}[text[length]]
    ) > text[:length].count(text[length]):
        length += 1
    return Excerpt(text[:length], range(start, start + length))


def corrected(side: Side, edit: Edit, document: Document) -> Math:
    """The edit is made in the file's own text, with its macros, if that reads as the same formula."""
    expanded, typed, origins = edit.applied(side.text), _typed(side, document), side.excerpt.origins

    def place(offset: int, after: bool) -> int:
        return len(typed) if offset >= len(origins) else origins[offset - after] + after - typed.origins[0]

    changes = tuple(
        (place(a, False), place(b, True) if b > a else place(a, False), new) for a, b, new in edit.changes
    )
    own = replace(edit, changes=changes).applied(typed.text)
    again = side.edited(respelled(document.as_latex(typed.standing_for(own))).text).tree
    wanted = side.edited(expanded).tree
    shown = expanded.replace(EXPECTATION, r"\mathbb{E}")
    return Math(own if again and wanted and spelled(again) == spelled(wanted) else shown, shown)


def passages(sections: Sequence[Section], lines: Mapping[Side, Line]) -> tuple[list[Passage], list[Line]]:
    """The document's pieces, and the lines with the text of their rows."""
    found, shown = list[Passage](), dict(lines)
    for section in sections:
        sides: dict[Piece, list[tuple[Side, bool]]] = {}
        for statement in section.statements:
            for k, side in enumerate(statement.sides):
                sides.setdefault(side.piece, []).append(
                    (side, not k and not (statement.aside and not statement.has_steps))
                )
        for piece in section.pieces:
            own = sorted(
                (pair for pair in sides.get(piece, ()) if pair[0].text), key=lambda pair: pair[0].span
            )
            if own and own[0][0].unread:  # it is shown as it was typed, above its mark
                mark = replace(shown[own[0][0]], body=formula(r"\dots"))
                found += [Passage("code", piece.text, True), Passage("math", "", True, rows=(mark,))]
                continue
            rows = tuple(_rows(piece, own, shown)) if any(side in lines for side, _ in own) else ()
            kind = "code" if piece.kind == "math" and len(piece.text) > limits.FORMULA else piece.kind
            text = _latex(piece.text, piece) if kind == "math" else piece.text
            found += [Passage(kind, text, piece.display, piece.level, rows)] * (piece.kind != "comment")
    return found, list(shown.values())


def _rows(
    piece: Piece, sides: Sequence[tuple[Side, bool]], lines: dict[Side, Line]
) -> Iterator[Line | Remark]:
    """A row starts with a chain, or with its second or a later step.

    `sides` say whether they start a chain.
    """
    text = piece.text if piece.plain else unwrapped(piece.excerpt).text
    start, lead, marked, done = 0, 0, None, 0

    def shown(first: int, last: int) -> Math:
        return _shown(_latex(text[first:last], piece))

    def row(end: int) -> Line | Remark:
        if marked is None:
            return Remark(0, shown(start, end))
        lines[marked] = replace(lines[marked], lead=shown(start, lead), body=shown(lead, end))
        return lines[marked]

    for side, opens in sides:
        cut = done + max(text[done : side.span[0]].rfind("\\\\"), 0)
        if done and (opens or (side in lines and marked is not None)):
            yield row(cut)
            start, marked = cut, None
        if side in lines:
            lead, marked = max(cut if start == cut else done, start), side
        done = side.span[1]
        while text[start:done].count("{") > text[start:done].count("}") and (
            closing := re.match(r"\s*\}", text[done:])
        ):
            done += closing.end()
    yield row(len(text))


def _latex(text: str, piece: Piece) -> str:
    return piece.spelling(piece.excerpt.standing_for(text)).text if piece.spelling else text


def _shown(latex: str) -> Math:
    return formula(_TABLE.sub(lambda found: found[1] or " ", _LAYOUT.sub(" ", latex)).strip())
