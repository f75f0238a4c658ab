"""A document as plain text. Plots and listings are left to the other formats."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from derive import display
from derive.display import printable, wrap
from derive.errors import display_width
from derive.message import Message, translate
from derive.step import MARKS
from reports import document as blocks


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
                yield display.as_text(lines, lang)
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
