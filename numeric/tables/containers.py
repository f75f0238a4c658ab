"""A file's format, told by its first bytes and never by its name, and what is inside it if it is packed."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from derive.errors import InputError
from derive.message import Message
from numeric.tables import limits
from numeric.tables.bitmaps import Text
from numeric.tables.cells import fold, quote, some

_HEAD = 512  # bytes, which hold every signature
_OPENERS: dict[str, Callable[..., Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
_READ = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ\0",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1[\x15\x19]",
    "Stata": rb"<stata_dta>|[f-s][\x01\x02]\x01",
}
_NOT_READ = {
    "7z": rb"7z\xbc\xaf",
    "Feather (Arrow)": rb"ARROW1\0|FEA1\0",
    "HDF5": rb"\x89HDF",
    "JPEG": rb"\xff\xd8\xff",
    "MATLAB": rb"MATLAB \d\.\d MAT-file",
    "NumPy": rb"\x93NUMPY",
    "PDF": rb"%PDF-",
    "pickle": rb"\x80[\x02-\x05]",
    "PNG": rb"\x89PNG",
    "R data": rb"RD[XAB][23]\n|X\n\0\0\0",
    "RAR": rb"Rar!\x1a",
    "SAS": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "SPSS": rb"\$FL[23]@",
    "SQLite": rb"SQLite format 3\0",
    "tar": rb".{257}ustar[\0 ]",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
}
# Zip archives that are one document, by a part that each has.
_DOCUMENTS = {
    "workbook": r"xl/workbook\.\w+|content\.xml",
    "Word": r"word/document\.xml",
    "PowerPoint": r"ppt/presentation\.xml",
    "Apple Numbers": r"Index/Document\.iwa",
}
_MARKUP = {"JSON": r'\[\s*[\[{]|\{\s*"', "HTML": r"<(!doctype|html|table)\b", "XML": r"<\?xml\b"}
_ARFF = re.compile(rb"(?:\xef\xbb\xbf)?(?>(?:\s++|%[^\r\n]*+)*)@relation\s", re.IGNORECASE)
_BESIDE_DATA = re.compile(r"(?i).*(readme|licen[cs]e).*|index|.*\.(md|names|pdf|html?|docx?|png|jpe?g)")


def unpack(data: Text, path: Path, sheet: str | int | None) -> tuple[Text, str, list[Message], Any]:
    """The innermost bytes, their format, a note for each layer, and `sheet` unless it chose a file."""
    notes: list[Message] = []
    while (kind := _kind(data, path)) in (*_OPENERS, "zip"):
        if len(notes) == limits.PACKINGS:
            raise InputError(Message("unreadable.nested", path=str(path), limit=limits.PACKINGS))
        try:
            if kind == "zip":
                archive = zipfile.ZipFile(io.BytesIO(data))
                member, sheet = _member(archive, path, sheet)
                limits.enforce(member.file_size, limits.BYTES, "big-unpacked", path=str(path))
                data, note = archive.read(member), Message("tables.member", name=member.filename)
            else:
                with _OPENERS[kind](io.BytesIO(data)) as file:
                    data, note = file.read(limits.BYTES + 1), Message("tables.unpacked", format=kind)
                limits.enforce(len(data), limits.BYTES, "big-unpacked", path=str(path))
        # zipfile raises RuntimeError for a password, or for a method that it lacks.
        except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise damaged(path, kind, error) from None
        notes.append(note)
    return data, kind, notes, sheet


def kind_of_text(text: Text, path: Path) -> str:
    opening = text[:_HEAD].decode("utf-8-sig", errors="ignore").lstrip()
    for name, pattern in _MARKUP.items():
        if re.match(pattern, opening, re.IGNORECASE):
            raise InputError(
                Message("unreadable.markup", path=str(path), opening=quote(opening[:20]), format=name)
            )
    return "ARFF" if _ARFF.match(text) else "text"


def damaged(path: Path, kind: str, error: Exception) -> InputError:
    reason = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
    return InputError(Message("unreadable.damaged", path=str(path), format=kind, reason=reason))


def _kind(data: Text, path: Path) -> str:
    signatures = (_READ | _NOT_READ).items()
    kind = next((name for name, start in signatures if re.match(start, data[:_HEAD], re.DOTALL)), "text")
    if kind == "zip":
        try:
            parts = zipfile.ZipFile(io.BytesIO(data)).namelist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise InputError(Message("unreadable.workbook", path=str(path), reason=str(error))) from None
        found = (name for name, part in _DOCUMENTS.items() if any(re.fullmatch(part, p) for p in parts))
        kind = "NumPy" if parts and all(part.endswith(".npy") for part in parts) else next(found, kind)
    if kind not in (*_READ, "text"):
        raise InputError(Message("unreadable.binary", path=str(path), format=kind))
    return kind


def _member(archive: zipfile.ZipFile, path: Path, sheet: str | int | None) -> tuple[zipfile.ZipInfo, Any]:
    """The only file that may be a table, or the one that `sheet` names."""
    paths = {part: PurePosixPath(part.filename) for part in archive.infolist() if not part.is_dir()}
    visible = [part for part, name in paths.items() if not name.name.startswith(".")]
    if not visible:
        raise InputError(Message("unreadable.empty", path=str(path)))
    for spell in (str, lambda name: name.name, lambda name: name.stem):
        named = [part for part in visible if fold(spell(paths[part])) == fold(str(sheet))]
        if sheet is not None and len(named) == 1:
            return named[0], None
    tables = [part for part in visible if not _BESIDE_DATA.fullmatch(paths[part].name)] or visible
    if len(tables) > 1:
        names = some([quote(part.filename) for part in tables])
        raise InputError(Message("unreadable.members", path=str(path), names=names))
    return tables[0], sheet
