"""A document as a run of prose, headings and formulas, whatever it was written in."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from derive.documents.excerpt import Excerpt, Sources

SWITCHES = ("skip", "off", "on")  # the comments that say what is checked
Spelling = Callable[[Excerpt], Excerpt]
Markup = Literal["markdown", "latex", "text"]
ENVIRONMENTS = (
    r"(?:equation|align|aligned|alignat|alignedat|flalign|gather|gathered|multline|multlined|eqnarray"
    r"|IEEEeqnarray|dmath|displaymath|split|math)\*?"
)
# A formula between single dollars has no blank line in it, so a stray dollar spoils one paragraph at most.
# Groups are atomic, as in (?>(?:...)*), because Python before 3.11.5 mismatches the possessive (?:...)*+.
MATH = rf"""\$\$(?P<display>(?>(?:[^$\\]|\\.|\$(?!\$))+))\$\$
    |\$`(?P<quoted>[^`\n]+)`\$
    |\$(?P<inline>(?>(?:\\(?:text|mbox)\{{(?>(?:[^{{}}$]|\$[^{{}}$]*+\$)*)\}}
        |[^$\\\n]|\\.|\n(?![ \t]*\n))+))\$
    |\\\[(?P<bracketed>(?>(?:[^\\]|\\[^\[\]])+))\\\]
    |\\\((?P<parenthesised>(?>(?:[^\\]|\\[^()])+))\\\)
    |(?P<environment>\\begin\{{(?P<title>{ENVIRONMENTS})\}}
        (?>(?:[^\\]|\\(?!(?:begin|end)\{{(?P=title)\}}).)*)\\end\{{(?P=title)\}})"""
_DISPLAYED = {"display": True, "bracketed": True, "environment": True}
FORMULAS = (*_DISPLAYED, "quoted", "inline", "parenthesised")


@dataclass(frozen=True, eq=False)
class Piece:
    """A "comment" is one that is meant for us. Code is shown and not read, and a "break" ends a cell."""

    kind: Literal["prose", "heading", "math", "comment", "code", "break"]
    excerpt: Excerpt
    display: bool = False
    level: int = 0
    spelling: Spelling | None = None  # in LaTeX, of a formula that is typed as plain text
    aside: Literal["", "comment", "reason"] = ""  # prose that is set apart at the end of a line

    @property
    def text(self) -> str:
        return self.excerpt.text

    @property
    def plain(self) -> bool:
        return self.spelling is not None

    @property
    def directive(self) -> str:
        """Of a comment, such as "skip"."""
        return self.text.lower().rstrip(". ") if self.kind == "comment" else ""


@dataclass(frozen=True)
class Document:
    """`omitted` are the files that it takes in and that were not read."""

    name: str
    markup: Markup
    pieces: tuple[Piece, ...]
    sources: Sources
    as_latex: Spelling  # what a formula that is typed in it stands for
    omitted: tuple[str, ...] = ()


def formula(whole: Excerpt, found: re.Match[str]) -> Piece | None:
    """The one that `MATH` has found."""
    group = next((name for name in FORMULAS if found[name] is not None), None)
    return Piece("math", whole[slice(*found.span(group))], group in _DISPLAYED) if group else None


def comment(excerpt: Excerpt) -> list[Piece]:
    found = re.match(r"\s*derivant\s*[:：]", excerpt.text, re.IGNORECASE)
    return [Piece("comment", excerpt[found.end() :].strip())] if found else []
