"""One self-contained HTML file: MathML, inline SVG and embedded fonts, with no script."""

from __future__ import annotations

import base64
import re
from functools import cache, partial
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape
from math_core import LatexToMathML

from derive.message import Code, Math, pieces, translate
from reports.document import Document, Figure, printable
from reports.formats.templating import fill

_ASSETS = Path(__file__).parents[1] / "assets"
_CONVERTER = LatexToMathML(fancy_error=False)
_BREAK = re.compile(
    r"[{}]|(?<=\S) (?:[-+=]|\\(?:odot|oslash|ge|le|propto)) |\\quad |\\;\\Long\w+\\; |\\[bB]igr\) (?=[^-+=\\]|\\[bB]igl)|\\left\b|\\right\b"
)
_SHORT = 24  # characters in a formula that is never broken


def _breaks(latex: str) -> list[str]:
    """A browser does not break MathML across lines, so a long formula is set in parts, cut after operators."""
    parts, start, depth = [], 0, 0
    for mark in _BREAK.finditer(latex):
        depth += (mark[0] in ("{", r"\left")) - (mark[0] in ("}", r"\right"))
        if not depth and mark[0].endswith(" "):
            parts.append(latex[start : mark.end()] + "{}")
            start = mark.end()
    return [*parts, latex[start:]]


def mathml(formula: Math, display: bool = False) -> Markup:
    latex = formula.latex.strip()
    if not latex:
        return Markup()
    latex = "{} " * bool(re.match(r"=|\\propto|\\leftarrow", latex)) + latex
    parts = _breaks(latex) if len(formula) > _SHORT else [latex]
    converted = "<wbr>".join(_CONVERTER.convert_with_local_state(part, displaystyle=False) for part in parts)
    return Markup(converted.replace("<math>", '<math displaystyle="true">') if display else converted)


def _text(text: Any, lang: str) -> Markup:
    def shown(piece: str) -> Markup:
        if isinstance(piece, Math):
            return mathml(piece)
        return (
            Markup("<code>{}</code>").format(printable(piece))
            if isinstance(piece, Code)
            else escape(printable(piece))
        )

    return Markup().join(map(shown, pieces(text, lang)))


@cache
def _font(name: str) -> str:
    return base64.b64encode((_ASSETS / f"{name}.woff2").read_bytes()).decode()


def render(document: Document, path: Path, lang: str) -> dict[Path, str]:
    def drawing(figure: Figure) -> Markup:
        from reports.formats.svg import svg

        inline = re.sub(
            r' xmlns(:xlink)?="[^"]*"', "", svg(figure.plot, lang, document.figures.index(figure)), count=2
        )
        return Markup(inline)

    filters = {
        "text": partial(_text, lang=lang),
        "plain": partial(translate, lang=lang),
        "display": partial(mathml, display=True),
        "drawing": drawing,
        "font": lambda name: Markup(_font(name)),
    }
    return {path: fill("report.html.j2", document, lang, filters)}
