"""The lines under the header: which are rows of data, and that each has the right number of cells."""

from __future__ import annotations

import csv
import re
from dataclasses import dataclass

import numpy as np

from derive.errors import InputError
from numeric.tables.cells import is_word, mostly_numbers, number, quote
from numeric.tables.layout import COMMENT, RULE, Layout
from numeric.tables.lines import Lines, Separator, only

_TOTAL = "grand total|sub-?total|totals?|合计|总计|小计"
_SUMMARY = re.compile(
    rf"({_TOTAL}|sum|summe|gesamt|totale|mean|average|avg|median|std|sd|min|max|count|总和|平均值?|均值) ?[:：]?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Body:
    """The rows of data as text, their lines in the file, and the indices of the other lines."""

    data: bytes
    rows: np.ndarray
    blank: list[int]
    skipped: list[int]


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
    runs = lines.starts[np.flatnonzero(np.diff(kept, prepend=False, append=False))].reshape(-1, 2)
    view = memoryview(lines.data)
    return Body(b"".join(view[a:b] for a, b in runs.tolist()), lines.numbers[:-1][kept], blank, skipped)


def _ragged(line: str, at: int, found: int, expected: int, separator: Separator) -> InputError:
    mend = {
        ",": "Put quotes around a value that holds a comma, and keep the comma of an empty cell.",
        " ": "Put quotes around a name or value that holds a space, and write NA in an empty cell.",
    }.get(separator.mark, "Mend the line, or give --separator.")
    place = f"Column {expected + 1} is extra" if found > expected else f"Column {found + 1} is missing"
    cells = "1 cell" if found == 1 else f"{found} cells"
    return InputError(f"Line {at} has {cells} where the table has {expected}: {quote(line)}. {place}. {mend}")


def _suspects(lines: Lines, separator: Separator, layout: Layout, end: int) -> list[int]:
    """The lines that may not be plain rows. This runs on whole arrays, so that few are read singly."""
    mark = separator.mark.encode()
    marks = np.frombuffer(only(lines.data, mark + b'"\n'), np.uint8)
    unclosed: np.ndarray | bool = False
    if b'"' in lines.data:
        quotes = marks == ord('"')
        inside = np.logical_xor.accumulate(quotes)
        # After a line with an odd number of quotes, "inside" is out of step until the next such line.
        out_of_step = inside[marks == 10]
        unclosed = out_of_step | np.append(False, out_of_step[:-1])
        marks = marks[~(quotes | inside) | (marks == 10)]
    counts = np.diff(np.flatnonzero(marks == 10), prepend=-1)
    spare = layout.width - _width(layout)
    odd = unclosed | (counts != layout.width) | (spare < 0)
    for back in range(spare):
        odd |= np.frombuffer(lines.data, np.uint8).take(lines.starts[1:] - 2 - back, mode="clip") != ord(mark)
    lead = re.escape(separator.mark)
    header = re.escape(layout.header.text) + r"\n|" if layout.header else ""
    aside = rf'\n(?![0-9])(?={header}[ "{lead}]*+(?:\n|[#%`=]|//|:?--|(?i:{_TOTAL})))'.encode()
    odd[np.searchsorted(lines.starts, [found.end() for found in re.finditer(aside, lines.data)])] = True
    return (np.flatnonzero(odd[layout.start : end]) + layout.start).tolist()


def _width(layout: Layout) -> int:
    """The number of cells that a row needs, not counting empty ones at the end of every line."""
    if not layout.header:
        return layout.width
    names = layout.header.cells
    named = max(place for place, name in enumerate(names, 1) if name)
    return max(named, min(len(names), layout.width))


def _check_row(line: str, cells: list[str], at: int, separator: Separator, layout: Layout) -> None:
    if '"' in line and len(list(csv.reader([line, ""], delimiter=separator.mark, skipinitialspace=True))) < 2:
        raise InputError(f"Line {at} opens a quotation mark that is never closed: {quote(line)}.")
    width = _width(layout)
    if len(cells) != width and (len(cells) != layout.width or len(cells) < width or any(cells[width:])):
        raise _ragged(line, at, len(cells), width, separator)


def _is_aside(line: str, cells: list[str], layout: Layout) -> bool:
    """Whether a line among the data is a comment, a rule, the header again or a total."""
    label = next(filter(None, cells))
    comment = COMMENT.match(line) or (line.startswith("#") and len(cells) == 1)
    repeated = layout.header and line == layout.header.text
    total = re.fullmatch(rf"({_TOTAL}) ?[:：]?", label, re.IGNORECASE) and not _is_level(label, cells, layout)
    return bool(comment or repeated or total or RULE.fullmatch(line))


def _is_level(label: str, cells: list[str], layout: Layout) -> bool:
    """Whether a word such as "Total" or "Average" may be one of its column's categories."""
    place = cells.index(label)
    if len(cells) != layout.width or mostly_numbers(column := layout.column(place)):
        return False
    if re.fullmatch(_TOTAL, label, re.IGNORECASE):
        return column.count(label) > 1 and not re.match("sub|小计", label, re.IGNORECASE)
    others = [cell for cell in column if cell]
    return len(set(others)) < len(others) and "" not in cells[: _width(layout)]


def _end(lines: Lines, separator: Separator, layout: Layout) -> int:
    """The index after the last row of data: summaries and footnotes may follow it."""
    end = len(lines)
    while end > layout.start:
        line = lines[end - 1]
        cells = separator.split(line)
        if filled := [cell for cell in cells if cell]:
            summary = _SUMMARY.fullmatch(filled[0]) and not _is_level(filled[0], cells, layout)
            apart = end > 1 and not any(separator.split(lines[end - 2]))
            if not (summary or COMMENT.match(line) or _is_footnote(cells, filled, apart, layout)):
                break
        end -= 1
    return end


def _is_footnote(cells: list[str], filled: list[str], apart: bool, layout: Layout) -> bool:
    """Prose in place of a row. A row that was cut short is not prose, and is reported as ragged."""
    if not is_word(filled[0]) or (
        len(filled) > 1 and len(cells) == layout.width and 2 * len(filled) > len(cells)
    ):
        return False
    if re.match(r"[*(\[©]|[^\d:：]{1,30}[:：]", filled[0]):
        return True
    return not any(map(number, filled)) and (apart or mostly_numbers(layout.column(0)))
