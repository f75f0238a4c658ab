"""Text that can be put into each of the project's languages.

A language has one catalogue, `catalogue/LANG/`, with a file for each topic. The key `steps.product`
is the entry `product` of `steps.toml`. An entry has `{name}` or `{name:format}` for its arguments.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from derive.errors import InputError

LANGUAGES = ("en", "zh")
CATALOGUE = Path(__file__).with_name("catalogue")

# Braces inside $...$ belong to LaTeX, so math is matched first.
_PART = re.compile(r"\$(?P<math>[^$]+)\$|`(?P<code>[^`{}]+)`|\{(?P<name>\w+)(?::(?P<format>[^}]*))?\}")


class Math(str):
    """A formula: the string is its plain spelling and `latex` its typeset one."""

    latex: str

    def __new__(cls, text: str, latex: str = "") -> Math:
        self = super().__new__(cls, text)
        self.latex = latex
        return self


class Code(str):
    """Text to be shown literally, in a fixed-width face."""


class Message(str):
    """A catalogue entry with its arguments. As a string it is the English text.

    An argument is text, a number, `Math`, `Code`, another `Message`, or a list or tuple of these,
    which is joined as the language joins a list.
    """

    key: str
    arguments: dict[str, Any]

    def __new__(cls, key: str, /, **arguments: Any) -> Message:
        self = super().__new__(cls, "".join(_expand(key, arguments, "en")))
        self.key, self.arguments = key, arguments
        return self

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.key,), self.arguments


def pieces(text: Any, lang: str) -> list[str]:
    """`text` in the language `lang`, as plain strings, `Math` and `Code`."""
    return list(_pieces(text, "", lang))


def translate(text: Any, lang: str) -> str:
    """`text` in the language `lang`, as one plain string."""
    return "".join(pieces(text, lang))


@cache
def topic(lang: str, name: str) -> dict[str, str]:
    """The entries of one topic of one language's catalogue."""
    if lang not in LANGUAGES:
        raise InputError(f"There is no language {lang!r}. Choose from {', '.join(LANGUAGES)}.")
    return tomllib.loads((CATALOGUE / lang / f"{name}.toml").read_text(encoding="utf-8"))


def _expand(key: str, arguments: dict[str, Any], lang: str) -> Iterator[str]:
    name, entry = key.split(".")
    template, done = topic(lang, name)[entry], 0
    for part in _PART.finditer(template):
        yield template[done : part.start()]
        if part["math"]:
            yield Math(part["math"], part["math"])
        elif part["code"]:
            yield Code(part["code"])
        else:
            yield from _pieces(arguments[part["name"]], part["format"] or "", lang)
        done = part.end()
    yield template[done:]


def _pieces(value: Any, spec: str, lang: str) -> Iterator[str]:
    if isinstance(value, Message):
        yield from _expand(value.key, value.arguments, lang)
    elif isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        # {items:sentences} and {items:clauses} choose another joint than that of a list of nouns.
        joints = topic(lang, "joints")
        for index, item in enumerate(value):
            if index:
                yield joints.get(spec, joints["last" if index == len(value) - 1 else "comma"])
            yield from _pieces(item, "" if spec in joints else spec, lang)
    else:
        yield format(value, spec)
