"""Finding the math in Markdown, LaTeX, notebooks and plain text. Nothing in a document is executed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from derive.documents import limits
from derive.documents.excerpt import Excerpt, Sources
from derive.documents.formats import latex, markdown, plain
from derive.documents.formats.macros import Macros
from derive.documents.formulas.typed import spelling_for
from derive.documents.pieces import Document, Piece
from derive.errors import InputError
from derive.message import Message

FORMATS = {
    ".md": "markdown", ".markdown": "markdown", ".mdx": "markdown", ".rmd": "markdown", ".qmd": "markdown",
    ".tex": "latex", ".ipynb": "notebook",
}  # fmt: skip


def format_of(text: str, name: str) -> str:
    """By the name's ending, or else by the look of the text."""
    if known := FORMATS.get(PurePath(name).suffix.lower()):
        return known
    if re.match(r'\s*\{\s*"(?:cells|metadata|nbformat)"', text):
        return "notebook"
    if re.search(r"\\(?:documentclass|begin\{document\}|(?:sub)*section\*?\{)", text):
        return "latex"
    return (
        "markdown" if re.search(r"\$[^$]*[=\\^_][^$]*\$|\\\(.*\\\)|\\\[|\\begin\{|```math", text) else "text"
    )


def read_document(text: str, name: str, folder: Path | None = None, kind: str = "") -> Document:
    """Other files are taken in only from `folder`. `kind` is its format, if that is known."""
    if not isinstance(text, str):
        raise InputError(Message("worksheets.not-text", kind=type(text).__name__))
    sources, macros, kind = Sources(), Macros(), kind or format_of(text, name)
    if kind == "notebook":
        return Document(
            name, "markdown", tuple(_notebook(text, name, sources, macros)), sources, macros.expand
        )
    _check_length(len(text), name)
    whole = sources.add(text, name)
    if kind == "latex":
        inputs = latex.Inputs(sources, folder)
        flattened = inputs.flattened(whole, (Path(name).resolve(),) if folder else ())
        _check_length(len(flattened), name)
        return Document(
            name,
            "latex",
            tuple(latex.pieces(macros.expand(flattened))),
            sources,
            macros.expand,
            tuple(inputs.omitted),
        )
    if kind == "markdown":
        return Document(name, "markdown", tuple(markdown.pieces(whole, macros)), sources, macros.expand)
    spelling = spelling_for(whole.text)
    return Document(name, "text", tuple(plain.pieces(whole, spelling)), sources, spelling)


def _check_length(length: int, name: str) -> None:
    if length > limits.CHARACTERS:
        raise InputError(Message("worksheets.too-large", path=name, limit=limits.CHARACTERS))


def _notebook(text: str, name: str, sources: Sources, macros: Macros) -> Iterator[Piece]:
    try:
        book = json.loads(text.removeprefix("\ufeff"))
        listed = book["cells"] if "cells" in book else book["worksheets"][0]["cells"]
        cells = [(cell["cell_type"], "".join(cell.get("source", cell.get("input", "")))) for cell in listed]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(Message("notes.no-notebook", path=name)) from None
    _check_length(sum(len(source) for _, source in cells), name)
    for number, (kind, source) in enumerate(cells, 1):
        whole = sources.add(source, name, number)
        if kind == "heading":
            yield Piece("heading", Excerpt(), level=2)
        if kind in ("markdown", "heading") or source.startswith(("%%latex", "%%markdown")):
            yield from markdown.pieces(whole, macros)
        elif source.strip():
            yield Piece("code", whole, display=True)
        yield Piece("break", Excerpt())
