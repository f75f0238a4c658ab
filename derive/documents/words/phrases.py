"""Lists of words and phrases, and finding them in prose."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

CHINESE = "\u4e00-\u9fff"
# Chinese has no spaces, so a word may start and end beside it. Each use takes a millisecond to compile, or
# five where case is ignored.
_LETTER = rf"(?-i:[^\W{CHINESE}])"
_SPELLING = "[0-9A-Za-z_À-ÖØ-öø-ӿ]"  # what the words of the lists could run on with
_EDGE = rf"(?!(?<={_SPELLING}){_SPELLING})"  # anywhere but inside a word
_SIGNS = {
    "#": rf"((?!\d|_){_LETTER}(?:_{_LETTER}++|\d*+)|\d++)",
    "@": rf"({_LETTER}++)",
    "…": "[a-z]*",
}


class Phrases:
    """Phrases that are parted by " | ", and are found as whole words. Small letters match capitals too.

    In a phrase    stands for
    a space        spaces or a hyphen; beside a sign, also nothing
    -              between letters, a hyphen, a space or nothing
    …              the rest of a word
    #              a size, such as n, d_in or 100
    @              any name
    $              the end of the text
    """

    def __init__(self, *lists: str) -> None:
        self.phrases = [phrase for each in lists for phrase in " ".join(each.split()).split(" | ")]

    def __or__(self, other: Phrases) -> Phrases:
        return Phrases(*self.phrases, *other.phrases)

    @cached_property
    def pattern(self) -> str:
        listed = "|".join(map(_pattern, sorted(self.phrases, key=len, reverse=True)))
        return f"(?:{_EDGE}(?i:{listed}){_EDGE})"

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    def within(self, text: str) -> re.Match[str] | None:
        return self._compiled.search(text)

    def each(self, text: str) -> Iterator[re.Match[str]]:
        return self._compiled.finditer(text)

    def opens(self, text: str, start: int = 0) -> re.Match[str] | None:
        return self._compiled.match(text, len(text) - len(text[start:].lstrip()))

    def closes(self, text: str) -> re.Match[str] | None:
        end = len(text.rstrip())
        return next((found for found in self.each(text) if found.end() == end), None)

    def spells(self, text: str) -> re.Match[str] | None:
        return self._compiled.fullmatch(text.strip())

    def cut_from(self, text: str, instead: str = "") -> str:
        return self._compiled.sub(instead, text)


def filled(found: re.Match[str]) -> tuple[str, ...]:
    """What stands in the places of # and @."""
    return tuple(filter(None, found.groups()))


def _pattern(phrase: str) -> str:
    parts = []
    for (before, own), after in zip(pairwise(f" {phrase}"), f"{phrase[1:]} ", strict=True):
        between = _is_letter(before) and _is_letter(after)
        if own == " ":
            parts.append(r"[\s-]+" if between else r"\s*")
        elif own == "$":
            parts.append("$")
        elif own == "-":
            parts.append(r"[\s_-]?" if between else "[-−]")
        else:
            parts.append(f"(?-i:{own})" if own.isupper() else _SIGNS.get(own, re.escape(own)))
    return "".join([*parts, r"(?!\.\d)" * phrase[-1].isdigit()])


def _is_letter(character: str) -> bool:
    return character in _SIGNS or bool(re.match(_LETTER, character))
