"""What a side that cannot be read was likely meant to be. Each guess keeps every character's place."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from derive.notation.syntax.commands import tokens

_FONT = re.compile(r"b[bfmv]?|[mv]b?|mat\w*|vect?\w*|bold\w*|ma?t?bf")  # what a macro for bold type is called
_OPERATORS = ("lim", "int", "sup", "inf", "oint", "iint", "runawaymacro", "right", "left")


def guesses(text: str) -> Iterator[tuple[str, set[str], bool]]:
    """Each with the words that it adds, and whether it is in doubt.

    Braces do not show, so moving them is not.
    """
    named, words = _with_names(text)
    yield from [(named, words, True)] if named != text else []
    crossing, unpaired = _unpaired(named)
    for dropped, doubtful in ((crossing, named != text), (crossing | unpaired, True)):
        if dropped:
            yield "".join(" " if k in dropped else mark for k, mark in enumerate(named)), words, doubtful


@cache
def _is_standard(command: str) -> bool:
    from pylatexenc.latex2text import get_default_latex_context_db

    return command in _OPERATORS or get_default_latex_context_db().get_macro_spec(command) is not None


def _with_names(text: str) -> tuple[str, set[str]]:
    """A macro that is defined in another file is a font if it is called like one, and otherwise a name."""
    words = set[str]()
    for token in tokens(text, ()):
        if (
            token.kind != "unknown"
            or text[token.start] != "\\"
            or not token.text.isalpha()
            or _is_standard(token.text)
        ):
            continue
        start, end, rest = token.start, token.end, text[token.end :]
        if re.match(r"\s*\{", rest):
            if _FONT.fullmatch(token.text):
                text = text[:start] + r"\bm".ljust(end - start) + rest
        elif not rest.strip(" .,") and (
            token.text.startswith("n") or text[:start].rstrip()[-1:] in ".,"
        ):  # such as one for \nonumber
            text = text[:start].rstrip(" .,").ljust(len(text))
        elif len(token.text) > 1:
            words.add(token.text)
            text = f"{text[:start]} {token.text}{rest}"
    return text, words


def _unpaired(text: str) -> tuple[set[int], set[int]]:
    """The places of the braces that cross a bracket, and of the brackets and braces that have no partner."""
    partner: dict[int, int] = {}
    stacks: tuple[list[int], list[int]] = [], []
    stray = []
    for found in re.finditer(r"\\[{}\\]|[(){}\[\]]", text):
        stack = stacks[found[0] in "{}"]
        if found[0] in "([{":
            stack.append(found.start())
        elif found[0][0] != "\\" and stack:
            partner[stack.pop()] = found.start()
        elif found[0][0] != "\\":
            stray.append(found.start())
    brackets = [(start, end) for start, end in partner.items() if text[start] != "{"]
    crossing = {
        place
        for start, end in partner.items()
        if text[start] == "{" and any((start < a < end) != (start < b < end) for a, b in brackets)
        for place in (start, end)
    }
    return crossing, {*stray, *stacks[0], *stacks[1]}
