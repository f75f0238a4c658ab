"""What the page sends: its fields, which are those in its address, and any files."""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar
from urllib.parse import parse_qs

from derive.errors import InputError
from derive.message import Message

MOST_BYTES = 200_000_000  # in one request
MOST_FILES = 500

Number = TypeVar("Number", int, float)


class Upload(NamedTuple):
    """The `name` is only shown. It never reaches the file system."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Form:
    lang: str
    fields: Mapping[str, Sequence[str]] = field(default_factory=dict)
    files: Sequence[Upload] = ()

    @classmethod
    def read(cls, request: bytes) -> Form:
        """Lines for the language, the query string and the files' [name, size] in JSON; then their bytes."""
        try:
            lang, query, listed, contents = request.split(b"\n", 3)
            files, start = [], 0
            for name, size in json.loads(listed):
                files.append(Upload(str(name), contents[start : (start := start + size)]))
            fields = parse_qs(query.decode())
        except (ValueError, TypeError):
            raise InputError(Message("page.malformed")) from None
        if start != len(contents):
            raise InputError(Message("page.malformed"))
        if len(files) > MOST_FILES:
            raise InputError(Message("page.too-many-files", limit=MOST_FILES))
        return cls(lang.decode(), fields, files)

    def __getitem__(self, name: str) -> str:
        """A field that was left empty is not sent."""
        return self.fields.get(name, [""])[0]

    def under(self, prefix: str) -> dict[str, str]:
        """Those such as shape.X, by what follows the dot."""
        named = {
            name.removeprefix(prefix): self[name].strip() for name in self.fields if name.startswith(prefix)
        }
        return {name: value for name, value in named.items() if value}

    def choice(self, name: str, choices: Collection[str]) -> str:
        if self[name] and self[name] not in choices:
            raise InputError(Message("page.no-choice", name=name, value=self[name]))
        return self[name]

    def number(self, name: str, kind: type[Number]) -> Number | None:
        if not (text := self[name].strip()):
            return None
        try:
            if math.isfinite(value := kind(text)):
                return value
        except (ValueError, OverflowError):
            pass
        key = "page.not-whole" if kind is int else "page.not-number"
        raise InputError(Message(key, name=Message(f"page.{name}"), text=text))
