"""A file's bytes, and text in UTF-8."""

from __future__ import annotations

import codecs
import mmap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from derive.encoding import encoding_of
from derive.errors import InputError
from derive.message import Message
from numeric.tables import limits
from numeric.tables.bitmaps import Text, is_ascii
from numeric.tables.cells import quote

_HEAD = 4096  # bytes, which are enough to tell ASCII from UTF-16


def load(path: Path) -> Text:
    """A file is mapped, which saves copying it. A pipe or an empty file cannot be."""
    try:
        limits.enforce(path.stat().st_size, limits.BYTES, "big-file", path=str(path))
        with path.open("rb") as file:
            with suppress(OSError, ValueError):
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            data = file.read(limits.BYTES + 1)
    except OSError as error:
        reason = Message("unreadable.folder") if path.is_dir() else (error.strerror or str(error)).lower()
        raise InputError(Message("unreadable.cannot-read", path=str(path), reason=reason)) from None
    limits.enforce(len(data), limits.BYTES, "big-file", path=str(path))
    return data


def decode(data: Text, path: Path, encoding: str | None) -> tuple[Text, Message]:
    """The text in UTF-8, which is `data` itself if it is said to be so, and a note of what it was in."""
    plain = is_ascii(data)
    encoding = encoding or encoding_of(data[:_HEAD] if plain else data)
    if not encoding:
        raise InputError(Message("unreadable.not-text", path=str(path)))
    try:
        name = codecs.lookup(encoding).name
        same = name in ("utf-8", "utf-8-sig") or (plain and name == "ascii")
        text = data if same else _text(data, path, encoding).encode()
    except LookupError:
        raise InputError(Message("unreadable.no-encoding", name=quote(encoding))) from None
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
        raise InputError(
            Message("unreadable.bad-bytes", line=line, path=str(path), encoding=encoding)
        ) from None
