"""The pieces of Markdown.

Its parser finds the code; the math is found here, since `$$` often touches text.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from derive.documents.excerpt import Excerpt
from derive.documents.formats.macros import Macros
from derive.documents.pieces import MATH, Piece, comment, formula

_MARKS = re.compile(
    rf"""<!--(?P<comment>(?>(?:[^-<]|-(?!->)|<(?!!--))*))-->
    |(?P<code>(?P<ticks>`{{1,3}}+)[^`\n]+(?P=ticks)
        |<(?P<tag>script|style|pre|code)\b(?>(?:[^<]|<(?!/?(?P=tag)\b))*)</(?P=tag)>)
    |^(?P<hashes>\#{{1,6}})(?=[ \t]|[^\x00-\x7f])
    |\\\\[\[(](?P<escaped>(?>(?:[^\\]|\\(?!\\[\[\]()]))+))\\\\[\])]
    |{MATH}|\\[$\\`]""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_MATH_FENCE = re.compile(r"\{?math\}?|katex")
_PRICES = re.compile(r"\d[\d,.]*[kKM]?[ ,.;)]+[A-Za-z]{2,}[^\\^_=]*")  # what stands between $5 and $10


def pieces(whole: Excerpt, macros: Macros) -> Iterator[Piece]:
    done = 0
    for start, end, math in _blocks(whole.text):
        yield from _inline(whole[done:start], macros)
        yield _math(Piece("math", whole[math], True), macros) if math else Piece("code", whole[start:end])
        done = end
    yield from _inline(whole[done:], macros)


def _blocks(text: str) -> Iterator[tuple[int, int, slice | None]]:
    """The blocks of code, and those of math in fences, with the place of the math."""
    if not re.search(r"```|~~~|^(?:    |\t)", text, re.MULTILINE):
        return
    from markdown_it import MarkdownIt

    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    dollars = done = 0
    for token in MarkdownIt("commonmark").disable(["inline", "html_block"]).parse(text):
        if token.type in ("fence", "code_block") and token.map:
            (first, last), (start, end) = token.map, (starts[k] for k in token.map)
            dollars, done = dollars + text.count("$$", done, start), start
            if _MATH_FENCE.fullmatch(token.info.strip()):
                closed = token.markup in text[starts[last - 1] : end] and last > first + 1
                yield start, end, slice(starts[first + 1], starts[last - closed])
            # Math is often indented, and an editor with math does not take it for code.
            elif token.type == "fence" or not (
                dollars % 2 or re.search(r"\$.*[\\$]|\\[a-z]{3}|\\\(.*\\\)|\\\[", token.content)
            ):
                yield start, end, None
                done = end


def _inline(whole: Excerpt, macros: Macros) -> Iterator[Piece]:
    done = at = 0
    while found := _MARKS.search(whole.text, at):
        at, own = found.end(), formula(whole, found)
        if found["inline"] and _PRICES.fullmatch(found["inline"]):
            at = found.start() + 1
            continue
        if found["escaped"]:
            own = Piece("math", whole[slice(*found.span("escaped"))], found[0][2] == "[")
        if own:
            new = [_math(own, macros)]
        elif found["comment"] is not None:
            new = comment(whole[slice(*found.span("comment"))])
        elif found["code"]:
            new = [Piece("code", whole[found.start() : at])]
        elif found["hashes"]:
            new = [Piece("heading", Excerpt(), level=len(found["hashes"]))]
        else:
            continue
        yield from (Piece("prose", whole[done : found.start()]), *new)
        done = at
    yield Piece("prose", whole[done:])


def _math(piece: Piece, macros: Macros) -> Piece:
    """Without the marks of a quotation, and the entities and backslashes that guard it from Markdown."""
    text = piece.excerpt.sub(r"(?<=\n)[ \t]*>[> ]*", " ").sub(
        r"&(?:lt|gt|amp);", lambda m: html.unescape(m[0])
    )
    text = text.sub(r"\\\\\\\\?(?![A-Za-z{])", r"\\\\").sub(r"(?<!\\)\\\*", "*")
    if not re.search(r"(?<!\\)\\[A-Za-z]", text.text):
        text = text.sub(r"\\\\(?=[A-Za-z]{2})", r"\\")
    text = text.sub(r"(?<!\\)\\_(?=[{\\]|\w(?![A-Za-z]))", "_").sub(r"(?<![\\\d])%[^\n]*", "")
    return replace(piece, excerpt=macros.expand(text))
