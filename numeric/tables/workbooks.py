"""A workbook's sheet, written out with commas so that it is read as any other table."""

from __future__ import annotations

import csv
import io
import re
import zipfile
from pathlib import Path
from typing import Any

from derive.errors import InputError
from derive.message import Message
from numeric.tables import limits
from numeric.tables.cells import SUMMARY, TOTAL, fold, number, quote, tidy

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last row and column


def sheet_text(data: bytes, path: Path, sheet: str | int | None) -> tuple[bytes, list[Message]]:
    """One sheet, with a line for each of its rows so that they keep their numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(data, path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _first_table(book) if sheet is None else _named(book.sheet_names, sheet)
        chosen, merged = _with_merged(book, name, data, path)
        rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(Message("unreadable.workbook", path=str(path), reason=str(error))) from None
    filled = [Message("tables.filled")] * _fill(rows, merged)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_spell, row) for row in rows)
    others = [other for other in book.sheet_names if other != name]
    note = Message("tables.sheet_among" if others else "tables.sheet", sheet=name, others=others)
    return text.getvalue().encode(), [note, *filled]


def _with_merged(book: Any, name: str, data: bytes, path: Path) -> tuple[Any, list[Range]]:
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        return sheet, sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
                raise InputError(Message("unreadable.merged", path=str(path))) from None
        return book.get_sheet_by_name(name, load_merged_cells=False), []


def _fill(rows: list[list[Any]], merged: list[Range]) -> bool:
    """Give a merged cell's value to its whole range, and say whether that changed anything.

    A title, a footnote, the lower half of a tall row and a total are left so that they are known as such.
    """
    own = [[cell for cell in row if cell != ""] for row in rows] if merged else []
    changed = False
    for (top, left), (bottom, right) in merged:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        value, width = rows[top][left], min(right + 1, len(rows[top])) - left
        if width > 1 and SUMMARY.fullmatch(_spell(value)):
            continue
        for index in range(top, min(bottom + 1, len(rows))):
            if len(own[index]) > (index == top) and not TOTAL.fullmatch(_spell(own[index][0])):
                changed |= index > top or width > 1
                rows[index][left : left + width] = [value] * width
    return changed


def _check_size(data: bytes, path: Path) -> None:
    """A small archive can unpack to any size, and a sheet is loaded as a full rectangle."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        limits.enforce(sum(part.file_size for part in parts), limits.BYTES, "big-unpacked", path=str(path))
        for part in parts:
            with archive.open(part) as file:
                corner = re.search(rb'<dimension ref="\w+:(([A-Z]+)(\d+))"', file.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[2][::-1]))
                limits.enforce(
                    width * int(corner[3]), limits.SHEET_CELLS, "big-sheet", corner=corner[1].decode()
                )


def _named(names: list[str], sheet: str | int) -> str:
    known = {str(place): name for place, name in enumerate(names, 1)}
    if isinstance(sheet, str):
        known |= {fold(name): name for name in names}
    if fold(str(sheet)) not in known:
        raise InputError(
            Message("unreadable.no-sheet", name=quote(str(sheet)), names=list(map(quote, names)))
        )
    return known[fold(str(sheet))]


def _first_table(book: Any) -> str:
    """The first visible sheet with a few rows of numbers, which passes over covers and notes."""
    from python_calamine import SheetVisibleEnum

    def promise(name: str) -> tuple[int, bool]:
        top = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=200)
        rows = [[_spell(cell) for cell in row if cell != ""] for row in top]
        return min(4, sum(len(row) > 1 and any(map(number, row)) for row in rows)), bool(rows)

    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    return max(visible, key=promise) if len(visible) > 1 else (visible or book.sheet_names)[0]


def _spell(cell: Any) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A stored number is never in doubt: 1.2340 cannot be taken for 1234, as 1.234 can.
        return text + "0" if text[-4:-3] == "." else text
    return tidy(str(getattr(cell, "value", cell)))
