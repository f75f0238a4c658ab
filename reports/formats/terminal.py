"""A document as plain text. Plots and listings are left to the other formats."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from derive.derivation import MARKS
from derive.display import wrap
from derive.errors import display_width
from derive.message import Message, translate
from reports import document as blocks
from reports.document import printable


def as_text(document: blocks.Document, lang: str) -> str:
    parts = list(_blocks(document.opening, lang))
    for section in document.sections:
        title = _say(section.title, lang)
        body = list(_blocks(section.blocks, lang))
        parts += [f"{title}\n{'-' * min(display_width(title), 100)}", *body] * bool(body)
    return "\n\n".join(parts)


def _say(text: str, lang: str) -> str:
    return printable(translate(text, lang))


def _blocks(items: Sequence[blocks.Block], lang: str) -> Iterator[str]:
    for block in blocks.leaves(items):
        match block:
            case blocks.Paragraph(text):
                yield wrap(_say(text, lang))
            case blocks.Notes(notes, tone) if notes:
                bullet = {"good": "✓ ", "bad": "✗ ", "warning": "! "}.get(tone, "")
                yield "\n".join(wrap(_say(note, lang), len(bullet), bullet) for note in notes)
            case blocks.Result(formula):
                yield f"    {formula}"
            case blocks.Lines(lines) if lines:
                yield "\n".join(_lines(lines, lang))
            case blocks.Table(caption, header, rows, first_number):
                cells = [[_say(cell, lang) for cell in row] for row in (header, *rows) if row]
                yield "\n".join([wrap(_say(caption, lang)), *_aligned(cells, first_number)]).lstrip("\n")
            case blocks.Checks(measurements) if measurements:
                yield "\n".join(
                    wrap(
                        _say(
                            Message("report.measured", label=m.label, error=m.cells[0], tolerance=m.cells[1]),
                            lang,
                        ),
                        2,
                        MARKS[m.status] + " ",
                    )
                    for m in measurements
                )


def _lines(lines: Sequence[blocks.Line], lang: str) -> Iterator[str]:
    """Each line with its mark, and its reason under it."""
    width = max((display_width(line.lead) for line in lines if line.aligned), default=0)
    for line in lines:
        start = ("" if line.number is None else f"{line.number:3} ") + f"{(line.status and MARKS[line.status]) or ' '} "
        indent = len(start) + width + 3
        yield wrap(
            printable(line.text or line.whole),
            indent,
            start + " " * (width - display_width(line.lead) + (not line.lead)) * line.aligned,
        )
        if line.where:
            yield wrap(_say(Message("steps.where", definitions=line.where), lang), indent)
        yield from (wrap(_say(remark, lang), indent + 4) for remark in line.remarks)


def _aligned(cells: list[list[str]], first_number: int) -> Iterator[str]:
    widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        pads = [" " * (width - display_width(cell)) for cell, width in zip(row, widths, strict=True)]
        yield "  ".join(
            [
                "",
                *(
                    p + c if k >= first_number else c + p
                    for k, (c, p) in enumerate(zip(row, pads, strict=True))
                ),
            ]
        ).rstrip()
