"""Reports in HTML, Markdown and LaTeX, and the command line."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Any

__all__ = ["write"]


def write(subject: Any, path: str | PathLike[str], lang: str = "en") -> Path:
    """Write a report on an objective, a derivation, a result, a model, a verdict or a marked derivation.

    The ending of `path` chooses the format: .html, .md or .tex. A failure leaves existing files as they were.
    """
    from reports import files, formats, pages

    target = Path(path)
    formats.check_target(target, lang)
    files.save(formats.render(pages.document(subject), target, lang))
    return target
