"""The pieces of a LaTeX file, with the files that it takes in from its own folder."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from derive.documents import limits
from derive.documents.excerpt import Excerpt, Sources
from derive.documents.formats.macros import group
from derive.documents.pieces import MATH, Piece, comment, formula
from derive.encoding import text_of
from derive.errors import InputError

_UNREAD = "verbatim|Verbatim|lstlisting|minted|comment|tikzpicture|algorithmic|filecontents|python"
_OPEN, _CLOSE = "\x02", "\x03"  # around a comment to us, once the others are gone
_SKIPPED = re.compile(
    rf"""\\begin\{{(?P<title>{_UNREAD})\*?\}}(?>(?:[^\\]|\\(?!(?:begin|end)\{{(?P=title)))*)\\end\{{(?P=title)\*?\}}
    |\\iffalse\b(?>(?:[^\\]|\\(?!(?:fi|else|iffalse)\b))*)\\(?:fi|else)\b
    |\\(?:verb\*?|lstinline)(?P<bar>[^A-Za-z{{\s])[^\n]{{0,500}}?(?P=bar)|\\(?:url|href)\{{[^{{}}]*\}}
    |%(?P<comment>[^\n]*)
    |\\(?P<command>input|include|subfile|usepackage)\s*\{{(?P<file>[^{{}}]+)\}}|\\input\s+(?P<word>[\w./-]+)
    |(?P<kept>\\[%\\])|[{_OPEN}{_CLOSE}]""",
    re.VERBOSE,
)
_LEVELS = ("part", "chapter", "section", "subsection", "subsubsection", "paragraph")
_MARKS = re.compile(
    rf"""{_OPEN}(?P<comment>[^{_CLOSE}]*){_CLOSE}|\\(?P<heading>{"|".join(_LEVELS)})\*?(?:\[[^\]\n]*\])?(?=\s*\{{)
    |{MATH}|\\[$\\]""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")


@dataclass
class Inputs:
    """With no `folder`, no other file is read."""

    sources: Sources
    folder: Path | None
    omitted: list[str] = field(default_factory=list)

    def flattened(self, whole: Excerpt, within: tuple[Path, ...] = ()) -> Excerpt:
        """Without comments and code, and with each file in the place of its \\input."""
        parts, done = [], 0
        for found in _SKIPPED.finditer(whole.text):
            if found["kept"]:
                continue
            parts.append(whole[done : found.start()])
            done = found.end()
            if found["comment"] and comment(said := whole[slice(*found.span("comment"))]):
                parts += [said.standing_for(_OPEN), said, said.standing_for(_CLOSE)]
            elif name := found["file"] or found["word"]:
                parts.append(self._taken_in(name.strip(), found["command"] == "usepackage", within))
        return Excerpt.join([*parts, whole[done:]])

    def _taken_in(self, name: str, package: bool, within: tuple[Path, ...]) -> Excerpt:
        room = len(self.sources.texts) <= limits.FILES and self.sources.length <= limits.CHARACTERS
        try:
            if self.folder and room and len(within) < limits.NESTING:
                for ending in (".sty",) if package else (".tex", ""):
                    shown = self.folder / f"{name}{ending}"
                    path = shown.resolve()
                    inside = path.is_relative_to(self.folder.resolve()) and path.suffix in (".tex", ".sty")
                    if inside and path.is_file() and path not in within:
                        return self.flattened(self.sources.add(text_of(path), str(shown)), (*within, path))
        except (InputError, OSError, ValueError):
            pass
        self.omitted += [] if package else [name]
        return Excerpt()


def pieces(whole: Excerpt) -> Iterator[Piece]:
    if (start := whole.text.find(opening := r"\begin{document}")) >= 0:
        yield from _comments(whole[:start])
        end = whole.text.rfind(r"\end{document}")
        whole = whole[start + len(opening) : end if end > start else None]
    yield from _inline(whole)


def _inline(whole: Excerpt, headings: bool = True) -> Iterator[Piece]:
    done = at = 0
    while found := _MARKS.search(whole.text, at):
        at = found.end()
        if own := formula(whole, found):
            new = [*_comments(own.excerpt), Piece("math", own.excerpt.sub(_COMMENT, ""), own.display)]
        elif found["comment"] is not None:
            new = list(_comments(whole[found.start() : at]))
        elif headings and found["heading"] and (title := group(whole, at)):
            level = max(1, _LEVELS.index(found["heading"]) - 1)
            new = [
                Piece("heading", Excerpt(), level=level),
                *_inline(title[0], False),
                Piece("break", Excerpt()),
            ]
            at = title[1]
        else:
            continue
        yield from (Piece("prose", whole[done : found.start()]), *new)
        done = at
    yield Piece("prose", whole[done:])


def _comments(excerpt: Excerpt) -> Iterator[Piece]:
    for found in _COMMENT.finditer(excerpt.text):
        yield from comment(excerpt[slice(*found.span(1))])
