"""Markdown with $ math, and an SVG file beside it for each plot."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from urllib.parse import quote

from derive.markdown import markdown, markdown_math
from reports.document import Document
from reports.formats.templating import fill


def render(document: Document, path: Path, lang: str) -> dict[Path, str]:
    images = {
        figure: path.with_name(f"{path.stem}-figure-{k + 1}.svg") for k, figure in enumerate(document.figures)
    }
    filters = {
        "text": partial(markdown, lang=lang),
        "math": lambda formula: markdown_math(formula.latex),
        "image": lambda figure: quote(images[figure].name),
    }
    files = {}
    for k, (figure, image) in enumerate(images.items()):
        from reports.formats.svg import svg

        files[image] = svg(figure.plot, lang, k)
    return files | {path: fill("report.md.j2", document, lang, filters)}
