"""The table that a document opens with, for a spreadsheet."""

from __future__ import annotations

import csv
import io
from pathlib import Path

from derive.display import printable
from derive.message import translate
from reports.document import Document, Table


def _cell(text: str, lang: str) -> str:
    """A spreadsheet runs a cell that starts as a formula does, unless an apostrophe comes first."""
    plain = printable(translate(text, lang))
    return f"'{plain}" if plain.lstrip().startswith(tuple("=+-@＝＋－＠")) else plain


def render(document: Document, path: Path, lang: str) -> dict[Path, str]:
    table = next(block for block in document.opening if isinstance(block, Table))
    text = io.StringIO()
    # Every cell is quoted, so that a semicolon starts no other where that is the separator.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows([_cell(cell, lang) for cell in row] for row in (table.header, *table.rows))
    return {path: "\ufeff" + text.getvalue()}  # Excel needs the mark to read UTF-8
