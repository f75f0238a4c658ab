"""Equations that no step stands for. Each is reported, or its file could be called right."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from derive.documents import limits
from derive.documents.formulas.spelling import GROUP
from derive.documents.pieces import ENVIRONMENTS, Piece
from derive.message import Message

_EQUALS = "[=＝]"
# Where an equals sign claims nothing: in a script or a limit, a case, a set, or an event such as P(y = 1).
_NO_CLAIM = re.compile(
    rf"""(?:[_^]|\\(?:underset|substack|label|tag|color|style|href))\s*{GROUP}|\\(?:not\s*)=|[<>!]=
    |\\begin\s*\{{\w?cases\}}.*|\\\{{.*?\\\}}""",
    re.VERBOSE | re.DOTALL,
)
_OPENING = re.compile(
    r"(?:[\w}\]]|(?P<command>\\[A-Za-z]+))?\s*(?:\\left\s*|\\[Bb]igg?l?\s*)?(?P<bracket>[(\[])|[)\]=]"
)
_RANGE = re.compile(r"\W*(?:\\left\W*)?[a-z]\s*=\s*\w\W*(?:,|\\[lc]?dots|$)")
_PARAGRAPH = re.compile(r"(?>(?:[^\n]|\n(?![ \t]*\n))+)")
# Prose has these only where a formula is not closed, or is in an environment that is not known.
_STRAY = re.compile(
    rf"(?<!\\)(?:\$\$|\$(?![\d\s])|\\[\[(]|\\(?:[dt]?frac|sum|partial|nabla)(?![A-Za-z])|\\begin\{{{ENVIRONMENTS}\}})|&\s*(?==)"
)


def unread(piece: Piece, has_steps: bool) -> Message | None:
    """Why a formula is not cut into steps, though it has an equation."""
    if not re.search(_EQUALS, piece.text):
        return None
    if len(piece.text) > limits.FORMULA:
        return Message("notes.long-formula", limit=limits.FORMULA)
    return Message("notes.enclosed") if not has_steps and _is_enclosed(piece.text) else None


def _is_enclosed(text: str) -> bool:
    """Has it an equals sign between two things, which is not among the arguments of a function?"""
    text, calls = _NO_CLAIM.sub("O", text), list[bool]()
    for found in _OPENING.finditer(text):
        if found["bracket"]:
            calls.append(
                found[0][0] not in "([ \n" and found["command"] not in (r"\left", r"\quad", r"\qquad")
            )
        elif found[0] != "=":
            del calls[-1:]
        elif not any(calls) and not _RANGE.match(text):
            return all(re.search(r"\w", side) for side in (text[: found.start()], text[found.end() :]))
    return False


def stray_equations(pieces: Iterable[Piece]) -> Iterator[int]:
    """The origin of the first mark of math in each paragraph of prose that has an equals sign too."""
    off = False
    for piece in pieces:
        off = piece.directive == "off" or (off and piece.directive != "on")
        for paragraph in _PARAGRAPH.finditer(piece.text) if piece.kind == "prose" and not off else ():
            if re.search(_EQUALS, paragraph[0]) and (found := _STRAY.search(paragraph[0])):
                yield piece.excerpt.origins[paragraph.start() + found.start()]
