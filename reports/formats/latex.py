"""One LaTeX file, with its plots drawn by pgfplots. XeLaTeX compiles any script, and pdfLaTeX Latin text."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import Any

from derive.display import printable
from derive.message import Code, Math, pieces
from reports.document import Document
from reports.formats.templating import fill
from reports.plots import COLOURS, Series

_ESCAPES = {c: "\\" + c for c in "#$%&_{}"} | {c: f"{{{c}}}" for c in "[]*-"}
_ESCAPES |= {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}", '"': r"\textquotedbl{}",
}  # fmt: skip
# Symbols of our own sentences that text fonts lack.
_SYMBOLS = {
    "−": "-", "×": r"\times", "²": "{}^2", "∞": r"\infty", "λ": r"\lambda", "η": r"\eta", "σ": r"\sigma",
    "√": r"\surd", "≠": r"\neq", "≥": r"\ge", "≤": r"\le", "‖": r"\Vert", "∇": r"\nabla", "✓": r"\checkmark",
    "✗": r"\times", "→": r"\to", "≈": r"\approx",
}  # fmt: skip
_ESCAPES |= {c: rf"\ensuremath{{{symbol}}}" for c, symbol in _SYMBOLS.items()}
_TABLE = str.maketrans(_ESCAPES)
_NOT_LATIN = re.compile(r"[^\x00-\u017f–—‘’“”…€]+")


def _fonts(latex: str) -> str:
    return _NOT_LATIN.sub(lambda run: rf"\other{{{run[0]}}}", latex)


def escape(text: str) -> str:
    return _fonts(printable(text).translate(_TABLE))


def _math(formula: Math) -> str:
    # TeX breaks a line only at an operator, and a long product has none.
    return re.sub(r"\) (?=[(\w])", r")\\allowbreak ", _fonts(formula.latex))


def _text(text: Any, lang: str) -> str:
    def shown(piece: str) -> str:
        if isinstance(piece, Math):
            return f"${_math(piece)}$" if piece.latex.strip() else ""
        return rf"\texttt{{{escape(piece)}}}" if isinstance(piece, Code) else escape(piece)

    return "".join(map(shown, pieces(text, lang)))


def _listing(source: str) -> str:
    lines = [re.sub("^ +", lambda spaces: "~" * len(spaces[0]), escape(line)) for line in source.splitlines()]
    return "\n".join(r"\mbox{}" + line.replace("'", r"\textquotesingle{}") + r"\par" for line in lines)


def _coordinates(series: Series) -> str:
    return "\n".join(f"({x:.12g},{y:.12g})" for x, y in series.points)


def render(document: Document, path: Path, lang: str) -> dict[Path, str]:
    filters = {
        "text": partial(_text, lang=lang),
        "math": _math,
        "listing": _listing,
        "coordinates": _coordinates,
        "colour": COLOURS.__getitem__,
    }
    syntax = {
        "block_start_string": "<%", "block_end_string": "%>", "variable_start_string": "<<",
        "variable_end_string": ">>", "comment_start_string": "<#", "comment_end_string": "#>",
    }  # fmt: skip
    return {path: fill("report.tex.j2", document, lang, filters, **syntax)}
