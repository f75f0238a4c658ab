"""One self-contained HTML file: MathML, inline SVG and embedded fonts, with no script."""

from __future__ import annotations

import base64
import re
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape
from math_core import LatexToMathML

from derive.display import printable
from derive.message import Code, Math, pieces, translate
from reports.document import Document, Figure
from reports.formats.templating import fill

_ASSETS = Path(__file__).parents[1] / "assets"
_CONVERTER = LatexToMathML(fancy_error=False)
_OPENS, _CLOSES = r"[(\[]|\\lVert|\\lvert", r"[)\]]|\\rVert|\\rvert"
# Where a formula may break, from the best place to the worst. None falls in braces, \left or \begin.
_PLACES = (
    r"\\quad |\\;\\Long\w+\\; ",
    r" (?:=|\\[gl]e|\\propto) ",
    r"(?<=\S) [-+] ",
    r" \\o(?:dot|slash) ",
    r"(?<=[)}]) (?=[(A-Za-z]|\\operatorname)",
)
_MARK = re.compile(
    "|".join(
        [
            r"(?P<seal>\{|\\left\b|\\begin\b)|(?P<unseal>\}|\\right\b|\\end\b)",
            f"(?P<open>{_OPENS})|(?P<close>{_CLOSES})",
            *(f"(?P<at{k}>{place})" for k, place in enumerate(_PLACES)),
        ]
    )
)
_BETWEEN_FACTORS = f"at{len(_PLACES) - 1}"
_SHORT = 34  # characters of LaTeX that are never broken
_STUB = 8  # characters of LaTeX that are too few to stand alone at the end

# Chromium shrinks a bracket of fixed size that carries an exponent, unless it is one of several in a row.
_RAISED_BRACKET = re.compile(r"<msup>(<mo [^>]*minsize[^>]*>[^<]*</mo>)")
# A mark of punctuation stays on the line of the short formula before it.
_PUNCTUATED = re.compile(r"<math>(?:(?!</?math).)*</math>[,.;:，。；：、]")


def _cuts(latex: str) -> list[int]:
    """The best places to break: those that are least deep in brackets, and among them of the best kind."""
    found: dict[tuple[int, str], list[int]] = {}
    sealed = depth = 0
    for mark in _MARK.finditer(latex):
        kind = mark.lastgroup or ""
        sealed += (kind == "seal") - (kind == "unseal")
        depth += (kind == "open") - (kind == "close")
        before, after = latex[: mark.start()].strip("{} "), latex[mark.end() :].strip("{} ")
        if kind.startswith("at") and not sealed and before and len(after) > _STUB:
            # A break between factors is worse than one at a sign inside the next bracket.
            found.setdefault((depth + (kind == _BETWEEN_FACTORS), kind), []).append(mark.end())
    return found[min(found)] if found else []


def _in_parts(latex: str, display: bool) -> str:
    """A browser does not break MathML, so a long formula is set as nested boxes that can wrap."""
    cuts = _cuts(latex) if len(latex) > _SHORT else []
    if not cuts:
        converted = _CONVERTER.convert_with_local_state(latex, displaystyle=display)
        converted = _RAISED_BRACKET.sub(r"<msup><mrow>\1<mi></mi></mrow>", converted)
        return converted.replace('<math display="block">', '<math displaystyle="true">', 1)
    parts = [
        latex[start:end] + "{}" * bool(end) for start, end in zip([0, *cuts], [*cuts, None], strict=True)
    ]
    return "".join(f'<span class="part">{_in_parts(part, display)}</span>' for part in parts)


def mathml(formula: Math, display: bool = False) -> Markup:
    latex = formula.latex.strip()
    return Markup(
        _in_parts("{} " * bool(re.match(r"=|\\propto|\\leftarrow", latex)) + latex, display) if latex else ""
    )


def inline(text: Any, lang: str) -> Markup:
    def shown(piece: str) -> Markup:
        if isinstance(piece, Math):
            return mathml(piece)
        return (
            Markup("<code>{}</code>").format(printable(piece))
            if isinstance(piece, Code)
            else escape(printable(piece))
        )

    return Markup(
        _PUNCTUATED.sub(r'<span class="whole">\g<0></span>', "".join(map(shown, pieces(text, lang))))
    )


@cache
def _font(name: str) -> str:
    return base64.b64encode((_ASSETS / f"{name}.woff2").read_bytes()).decode()


@jinja2.pass_context
def _drawing(context: Any, figure: Figure) -> Markup:
    from reports.formats.svg import svg

    drawn = svg(figure.plot, context["lang"], context["document"].figures.index(figure))
    return Markup(re.sub(r' xmlns(:xlink)?="[^"]*"', "", drawn, count=2))


def filters(lang: str) -> dict[str, Any]:
    return {
        "text": partial(inline, lang=lang),
        "plain": partial(translate, lang=lang),
        "display": partial(mathml, display=True),
        "drawing": _drawing,
        "font": lambda name: Markup(_font(name)),
    }


def render(document: Document, path: Path, lang: str) -> dict[Path, str]:
    return {path: fill("report.html.j2", document, lang, filters(lang))}
