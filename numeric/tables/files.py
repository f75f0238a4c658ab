"""A file as text: a text file is decoded, and a workbook's sheet is written out with commas."""

from __future__ import annotations

import codecs
import csv
import io
import mmap
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from derive.encoding import encoding_of
from derive.errors import InputError
from derive.message import Message
from numeric.tables import limits
from numeric.tables.bitmaps import Text, is_ascii
from numeric.tables.cells import fold, number, quote, tidy

_HEAD = 4096  # bytes, which are enough to tell ASCII from UTF-16


def load(path: Path) -> Text:
    """A file is mapped, which saves copying it. A pipe or an empty file cannot be."""
    try:
        limits.enforce(path.stat().st_size, limits.BYTES, str(path), "bytes")
        with path.open("rb") as file:
            with suppress(OSError, ValueError):
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            data = file.read(limits.BYTES + 1)
    except OSError as error:
        reason = "it is a folder" if path.is_dir() else (error.strerror or str(error)).lower()
        raise InputError(f"Cannot read {path}: {reason}.") from None
    limits.enforce(len(data), limits.BYTES, str(path), "bytes")
    return data


def is_workbook(data: Text) -> bool:
    """xlsx and ods files are zip archives, and xls files are OLE containers."""
    return data[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def decode(data: Text, path: Path, encoding: str | None) -> tuple[Text, Message]:
    """The text in UTF-8, which is `data` itself if it is said to be so, and a note of what it was in."""
    plain = is_ascii(data)
    encoding = encoding or encoding_of(data[:_HEAD] if plain else data)
    if not encoding:
        raise InputError(f"{path} is neither text nor a workbook. If it is text, give its --encoding.")
    try:
        name = codecs.lookup(encoding).name
        same = name in ("utf-8", "utf-8-sig") or (plain and name == "ascii")
        text = data if same else _text(data, path, encoding).encode()
    except LookupError:
        raise InputError(f"There is no encoding {quote(encoding)}. Try utf-8, gbk or cp1252.") from None
    return text, Message("tables.encoding", encoding=encoding.upper())


@contextmanager
def naming_bad_bytes(data: Text, path: Path) -> Iterator[None]:
    """UTF-8 is decoded as it is parsed, and the line of a fault is sought only if there is one."""
    try:
        yield
    except UnicodeError:
        _text(data, path, "utf-8")
        raise


def _text(data: Text, path: Path, encoding: str) -> str:
    try:
        return str(data, encoding)
    except UnicodeError as error:
        line = data[: getattr(error, "start", 0)].count(b"\n") + 1
        raise InputError(f"Line {line} of {path} is not {encoding} text. Give its --encoding.") from None


def sheet_text(data: bytes, path: Path, sheet: str | int | None) -> tuple[bytes, Message]:
    """One sheet, with a line for each of its rows so that they keep their numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _first_table(book) if sheet is None else _named(book.sheet_names, sheet)
        rows = _sheet(book, name).to_python(skip_empty_area=False, preserve_errors=True)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}. Save it as xlsx or CSV.") from None
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_spell, row) for row in rows)
    if others := [other for other in book.sheet_names if other != name]:
        return text.getvalue().encode(), Message("tables.sheet_among", sheet=name, others=others)
    return text.getvalue().encode(), Message("tables.sheet", sheet=name)


def _check_size(data: bytes) -> None:
    """A small archive can unpack to any size, and a sheet is loaded as a full rectangle."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        limits.enforce(sum(part.file_size for part in parts), limits.BYTES, "The unpacked workbook", "bytes")
        for part in parts:
            with archive.open(part) as file:
                corner = re.search(rb'<dimension ref="\w+:(([A-Z]+)(\d+))"', file.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[2][::-1]))
                subject = f"A sheet that reaches to {corner[1].decode()}"
                limits.enforce(width * int(corner[3]), limits.SHEET_CELLS, subject, "cells")


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _named(names: list[str], sheet: str | int) -> str:
    known = {str(place): name for place, name in enumerate(names, 1)}
    if isinstance(sheet, str):
        known |= {fold(name): name for name in names}
    if fold(str(sheet)) not in known:
        raise InputError(
            f"There is no sheet {quote(str(sheet))}. The sheets are {', '.join(map(quote, names))}."
        )
    return known[fold(str(sheet))]


def _first_table(book: Any) -> str:
    """The first visible sheet with a few rows of numbers, which passes over covers and notes."""
    from python_calamine import SheetVisibleEnum

    def promise(name: str) -> tuple[int, bool]:
        rows = [[_spell(c) for c in row if c != ""] for row in _sheet(book, name).to_python(nrows=200)]
        return min(4, sum(len(row) > 1 and any(map(number, row)) for row in rows)), bool(rows)

    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    return max(visible, key=promise) if len(visible) > 1 else (visible or book.sheet_names)[0]


def _spell(cell: Any) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A stored number is never in doubt: 1.2340 cannot be taken for 1234, as 1.234 can.
        return text + "0" if text[-4:-3] == "." else text
    return tidy(str(getattr(cell, "value", cell)))
