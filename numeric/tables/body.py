"""The lines under the header: which are rows of data, and that each has the right number of cells."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from derive.errors import InputError
from derive.message import Message
from numeric.tables.bitmaps import LINES, in_blocks
from numeric.tables.cells import SUMMARY, TOTAL, TOTALS, is_word, mostly_numbers, number, quote
from numeric.tables.layout import COMMENT, RULE, Layout
from numeric.tables.lines import Lines, Separator


@dataclass(frozen=True)
class Body:
    """The rows, after `skip` lines of `source`; their lines in the file; the indices of those left out."""

    source: bytes | Path
    skip: int
    rows: np.ndarray
    blank: list[int]
    skipped: list[int]
    has_spaces: bool


def find_body(lines: Lines, separator: Separator, layout: Layout) -> Body:
    end = _end(lines, separator, layout)
    kept = np.zeros(len(lines), bool)
    kept[layout.start : end] = True
    blank, skipped = [], []
    for index in _suspects(lines, separator, layout, end):
        line = lines[index]
        cells = separator.split(line)
        if not any(cells):
            blank.append(index)
        elif _is_aside(line, cells, layout):
            skipped.append(index)
        else:
            _check_row(line, cells, int(lines.numbers[index]), separator, layout)
            continue
        kept[index] = False
    skipped += [index for index in range(end, len(lines)) if any(separator.split(lines[index]))]
    unbroken, first = np.count_nonzero(kept) == len(lines) - layout.start, lines.starts[layout.start]
    rows = lines.numbers[layout.start : -1] if unbroken else lines.numbers[:-1][kept]
    spaces = lines.data.find(b" ", first) >= 0
    plain_top = layout.start <= 1 or lines.data.find(b'"', 0, first) < 0
    if lines.path and plain_top and unbroken:
        # pandas reads a path on several cores.
        return Body(lines.path, layout.start, rows, blank, skipped, spaces)
    runs = lines.starts[np.flatnonzero(np.diff(kept, prepend=False, append=False))].reshape(-1, 2)
    data = b"".join(memoryview(lines.data)[start:stop] for start, stop in runs.tolist())
    return Body(data, 0, rows, blank, skipped, spaces)


def _ragged(line: str, at: int, found: int, expected: int, separator: Separator) -> InputError:
    advice = {",": "quote-commas", " ": "quote-spaces"}.get(separator.mark, "correct-line")
    return InputError(
        Message(
            "unreadable.extra-cell" if found > expected else "unreadable.missing-cell",
            line=at,
            cells=Message("unreadable.one-cell" if found == 1 else "unreadable.cells", count=found),
            expected=expected,
            text=quote(line),
            column=min(found, expected) + 1,
            advice=Message(f"unreadable.{advice}"),
        )
    )


def _suspects(lines: Lines, separator: Separator, layout: Layout, end: int) -> list[int]:
    """The lines that may not be plain rows. This runs on whole arrays, so that few are read singly."""
    spare = layout.width - _width(layout)
    odd = lines.open_quote | (lines.count(separator.mark) != layout.width - 1) | (spare < 0)
    for back in range(1, spare + 1):
        odd |= lines.last(back + (lines.last(1) == 13)) != ord(separator.mark)
    odd[_possible_asides(lines, separator, layout)] = True
    return (np.flatnonzero(odd[layout.start : end]) + layout.start).tolist()


def _possible_asides(lines: Lines, separator: Separator, layout: Layout) -> list[int]:
    """The lines that begin as a blank row or an aside does: sifted by two bytes, then by a pattern."""
    header = layout.header.text if layout.header else "#"
    openings = [*TOTALS, "#", "%", "`", "==", "//", "--", ":-", "\r", "\n", "\xa0", "\u3000"]
    telling = np.zeros((256, 256), bool)
    for opening in [*openings, " ", '"', separator.mark, header.removeprefix('"') or '"']:
        for first, *rest in {case(opening).encode() for case in (str, str.title, str.upper)}:
            telling[first, rest[0] if rest else slice(None)] = True
    pairs, quoted = np.ndarray(len(lines.data) - 1, ">u2", lines.data, strides=1), lines.quoted is not None

    def sift(block: slice) -> np.ndarray:
        offsets = lines.starts[block]
        offsets = offsets + (lines.at(offsets) == ord('"')) if quoted else offsets
        return np.flatnonzero(telling.take(pairs[offsets])) + block.start

    sifted = np.concatenate(in_blocks(sift, len(lines) - 1, LINES)).tolist()
    words = "|".join(map(re.escape, openings))
    aside = re.compile(f'{re.escape(header)}|[ "{re.escape(separator.mark)}]*+(?i:{words})'.encode())
    starts = lines.starts[sifted].tolist()
    return [len(lines) - 1, *(i for i, at in zip(sifted, starts, strict=True) if aside.match(lines.data, at))]


def _width(layout: Layout) -> int:
    """The number of cells that a row needs, not counting empty ones at the end of every line."""
    if not layout.header:
        return layout.width
    names = layout.header.cells
    named = max(place for place, name in enumerate(names, 1) if name)
    return max(named, min(len(names), layout.width))


def _check_row(line: str, cells: list[str], at: int, separator: Separator, layout: Layout) -> None:
    # A cell whose quote is left open swallows whatever follows it.
    if '"' in line and len(separator.split(line + separator.mark + "end")) == len(cells):
        raise InputError(Message("unreadable.open-quote", line=at, text=quote(line)))
    width = _width(layout)
    if len(cells) != width and (len(cells) != layout.width or len(cells) < width or any(cells[width:])):
        raise _ragged(line, at, len(cells), width, separator)


def _is_aside(line: str, cells: list[str], layout: Layout) -> bool:
    """Whether a line among the data is a comment, a rule, the header again or a total."""
    label = next(filter(None, cells))
    comment = COMMENT.match(line) or (line.startswith(("#", "%")) and len(cells) == 1)
    repeated = layout.header and line == layout.header.text
    total = TOTAL.fullmatch(label) and not _is_level(label, cells, layout)
    return bool(comment or repeated or total or RULE.fullmatch(line))


def _is_level(label: str, cells: list[str], layout: Layout) -> bool:
    """Whether a word such as "Total" or "Average" may be one of its column's categories."""
    place = cells.index(label)
    if len(cells) != layout.width or mostly_numbers(column := layout.column(place)):
        return False
    if column.count(label) > 1:
        return not re.match("sub|小计", label, re.IGNORECASE)
    others = [cell for cell in column if cell]
    repeats = len(set(others)) < len(others)
    return repeats and "" not in cells[: _width(layout)] and not TOTAL.fullmatch(label)


def _end(lines: Lines, separator: Separator, layout: Layout) -> int:
    """The index after the last row of data: summaries and footnotes may follow it."""
    end = len(lines)
    while end > layout.start:
        cells = separator.split(lines[end - 1])
        above = separator.split(lines[end - 2]) if end > 1 else []
        if any(cells) and not (_is_summary(cells, above, layout) or _is_footnote(cells, above, layout)):
            break
        end -= 1
    return end


def _is_summary(cells: list[str], above: list[str], layout: Layout) -> bool:
    label = next(filter(None, cells))
    # Max and Min are also people, and SD is a state.
    if label.lower() in ("max", "min", "sd") and not mostly_numbers(layout.column(cells.index(label))):
        return any(map(SUMMARY.fullmatch, above[:1])) and not _is_level(label, cells, layout)
    return bool(SUMMARY.fullmatch(label)) and not _is_level(label, cells, layout)


def _is_footnote(cells: list[str], above: list[str], layout: Layout) -> bool:
    """Prose in place of a row. A row that was cut short is not prose, and is reported as ragged."""
    filled = [cell for cell in cells if cell]
    full = len(filled) > 1 and len(cells) == layout.width and 2 * len(filled) > len(cells)
    if full or not is_word(filled[0]):
        return False
    if re.match(r"[#`*(\[©]|[^\d:：]{1,30}[:：]", filled[0]):
        return True
    sentence = len(" ".join(filled).encode()) > 10 and mostly_numbers(layout.column(cells.index(filled[0])))
    return not any(map(number, filled)) and (sentence or not any(above))
