"""The encoding of a user's file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from mmap import mmap
from pathlib import Path

from derive.errors import InputError
from derive.message import Message

MAX_BYTES = 50_000_000  # of a document that is read whole; most of a notebook is its pictures
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
_WORD = re.compile(rb"[A-Za-z]{0,20}+(?>(?:(?:(?:[\x81-\xfe]\d){2}|[\x80-\xff][\x40-\xff]?)[A-Za-z]*+)+)")
_GAP = re.compile(rb"[\0-/]")  # No such byte is part of a longer character.
_STRETCH, _MOST_STRETCHES = 1 << 16, 2


def text_of(path: Path, encoding: str | None = None) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        reason = Message("worksheets.folder") if path.is_dir() else (error.strerror or str(error)).lower()
        raise InputError(Message("worksheets.cannot-open", path=str(path), reason=reason)) from None
    return decoded(data, str(path), encoding)


def decoded(data: bytes, name: str, encoding: str | None = None) -> str:
    if len(data) > MAX_BYTES:
        raise InputError(Message("notes.too-many-bytes", path=name, limit=MAX_BYTES))
    encoding = encoding or encoding_of(data)
    if not encoding:
        raise InputError(Message("worksheets.binary", path=name))
    try:
        return data.decode(encoding)
    except (LookupError, UnicodeError):
        raise InputError(Message("worksheets.encoding", path=name, encoding=encoding)) from None


def encoding_of(data: bytes | mmap) -> str | None:
    """None if it is not text."""
    import chardet

    evidence = _evidence(data)
    return chardet.detect(
        evidence, include_encodings=_ENCODINGS, max_bytes=len(evidence) + 1, empty_input_encoding="ascii"
    )["encoding"]


def _evidence(data: bytes | mmap) -> bytes:
    """Each word that is not ASCII, once: chardet takes a few labels, repeated among digits, for Western text.

    UTF-16 and binary files, which have zero bytes, have no such words.
    """
    if b"\0" in (head := data[:_STRETCH]):
        return head
    telling = islice((stretch for stretch in _stretches(data) if not stretch.isascii()), _MOST_STRETCHES)
    return b" ".join(dict.fromkeys(word for stretch in telling for word in _WORD.findall(stretch)))


def _stretches(data: bytes | mmap) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        gap = _GAP.search(data, start + _STRETCH)
        end = gap.end() if gap else len(data)
        yield data[start:end]
        start = end
