"""Markdown with $ math that reads the same on GitHub, in Jupyter and through pandoc.

GitHub reads a formula as Markdown before it reads it as math. So a formula holds nothing that Markdown would
change, and only commands that MathJax, KaTeX and pandoc all know.
"""

from __future__ import annotations

import re
from typing import Any

from derive.message import Code, Math, pieces

_IN_MATH = {
    r"\operatorname*": r"\mathrm",
    r"\operatorname": r"\mathrm",
    r"\,": r"\hspace{2pt}",
    r"\:": r"\ ",
    r"\;": r"\ ",
    r"\!": "",
    r"\{": r"\lbrace ",
    r"\}": r"\rbrace ",
    r"\|": r"\Vert ",
    r"\_": r"\underline{\ }",
    # With one backslash fewer, as Markdown leaves it, this still ends the row.
    "\\\\": "\\\\\\ ",
    "|": r"\vert ",
    "*": r"\ast ",
    "<": r"\lt ",
    ">": r"\gt ",
    "~": r"\ ",
    "](": "]{}(",
} | {f"\\{mark}": rf"\text{{{wide}}}" for mark, wide in zip("#$%&", "＃＄％＆", strict=True)}
_IN_MATH |= {rf"\{size}{side}": rf"\{size} " for size in ("big", "Big", "bigg", "Bigg") for side in "lr"}
_MARK = "|".join(map(re.escape, _IN_MATH))
_TEXT = r"\\text\{(?P<text>(?:[^\\{}]|\\.)*)\}"
# An underscore opens emphasis unless it follows a letter or comes before a space.
_TOKEN = re.compile(rf"{_TEXT}|(?P<mark>{_MARK})|(?P<loose>(?<![^\W_])_|&(?! ))")


def escape_markdown(text: str) -> str:
    """Character references, since a backslash does not hide $ from every renderer."""
    return re.sub(
        r"[\\`*_\[\]<>|$&#~!@^{}\n\r]|:(?=[\w/])|(?<=www)\.", lambda mark: f"&#{ord(mark[0])};", text
    ).replace("&#36;", r"\$")


def markdown_math(latex: str) -> str:
    def respelled(token: re.Match[str]) -> str:
        if token["text"] is not None:  # Commands do not work inside \text, so they go between its parts.
            parts = filter(None, re.split(f"({_MARK})", token["text"]))
            return "".join(_IN_MATH.get(part, rf"\text{{{part}}}") for part in parts)
        return _IN_MATH[token["mark"]] if token["mark"] else token["loose"] + " "

    return _TOKEN.sub(respelled, latex).strip().removesuffix("\\").strip()


def markdown(text: Any, lang: str = "en") -> str:
    """A message as Markdown. Everything in it but its math stays text."""
    shown, after_math = "", False
    for piece in pieces(text, lang):
        if not (piece.latex.strip() if isinstance(piece, Math) else piece):
            continue
        if isinstance(piece, Math):
            # GitHub finds math only between spaces or ASCII punctuation.
            shown += " " * (shown[-1:] not in " (") + f"${markdown_math(piece.latex)}$"
        else:
            literal = isinstance(piece, Code) and not re.search(r"[`|\n]", piece)
            shown += " " * (after_math and piece[0] not in " .,:;?)")
            shown += f"`{piece}`" if literal else escape_markdown(piece)
        after_math = isinstance(piece, Math)
    return shown
