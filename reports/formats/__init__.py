"""A document in each format."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from derive.errors import InputError
from derive.message import Message, topic
from reports.document import Document, Figure, Section, leaves
from reports.files import check_writable

_MODULES = {".html": "html", ".htm": "html", ".md": "markdown", ".tex": "latex", ".csv": "csv"}


def check_target(path: Path, lang: str, inputs: Iterable[Path] = (), table: bool = False) -> None:
    """Refuse before any work is done. Only a `table` can be written as CSV."""
    topic(lang, "report")
    check_writable(path, inputs)
    if path.suffix.lower() not in _MODULES or (path.suffix.lower() == ".csv" and not table):
        raise InputError(Message("command.format", path=str(path)))


def draw_ahead(sections: Iterable[Section], path: Path, lang: str) -> None:
    """Draw the plots of some sections, while the others are still being made."""
    if _MODULES[path.suffix.lower()] in ("html", "markdown"):
        from reports.formats.svg import drawing

        for block in leaves(block for section in sections for block in section.blocks):
            if isinstance(block, Figure):
                drawing(block.plot, lang)


def render(document: Document, path: Path, lang: str) -> dict[Path, str]:
    """The text of each file to write. The report itself comes last."""
    return import_module(f"reports.formats.{_MODULES[path.suffix.lower()]}").render(document, path, lang)
