"""Results as tables, for a terminal or a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from derive.errors import display_width
from derive.message import Message, translate
from derive.streams import encodable
from numeric.findings import Finding


@dataclass(frozen=True)
class Table:
    """A row begins with its name. A cell is text, a `Message` or a number."""

    title: Message
    header: tuple[str, ...]
    rows: tuple[tuple[Any, ...], ...]

    @classmethod
    def of(cls, title: Message, header: Sequence[Any], names: Sequence[Any], values: Any) -> Table:
        rows = tuple(
            (_text(name), *row) for name, row in zip(names, np.asarray(values).tolist(), strict=True)
        )
        return cls(title, ("", *map(_text, header)), rows)

    def cells(self, lang: str = "en") -> list[list[str]]:
        """The header, if there is one, and then the rows, as text."""
        return [[_cell(cell, lang) for cell in row] for row in (self.header, *self.rows) if row]


def _text(name: Any) -> str:
    return name if isinstance(name, str) else str(name)


def _cell(value: Any, lang: str) -> str:
    if isinstance(value, str):
        return translate(value, lang)
    return str(value) if isinstance(value, int) else "—" if np.isnan(value) else f"{value:.6g}"


class Tabulated:
    """Prints as its tables, and then its notes and findings."""

    findings: tuple[Finding, ...]

    @property
    def notes(self) -> tuple[Message, ...]:
        """The conventions by which its numbers are to be read."""
        return ()

    @property
    def _remarks(self) -> list[Message]:
        return [*self.notes, *(finding.message for finding in self.findings)]

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def text(self, lang: str = "en") -> str:
        parts = [f"{translate(t.title, lang)}\n{_aligned(t.cells(lang))}" for t in self.tables()]
        return "\n\n".join([*parts, *(translate(remark, lang) for remark in self._remarks)])

    def __repr__(self) -> str:
        return encodable(self.text())

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{_html(remark)}</p>" for remark in self._remarks)
        # Jupyter would otherwise typeset a name such as $x$.
        tables = "".join(map(_html_table, self.tables()))
        return f'<div class="tex2jax_ignore mathjax_ignore">{tables}{notes}</div>'


def _aligned(cells: list[list[str]]) -> str:
    cells = [["".join(c if c.isprintable() else " " for c in cell) for cell in row] for row in cells]
    widths = [max(map(display_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for name, *values in cells:
        padded = (" " * (w - display_width(v)) + v for v, w in zip(values, widths[1:], strict=True))
        lines.append("  ".join(["", name + " " * (widths[0] - display_width(name)), *padded]))
    return "\n".join(lines)


def _html(text: str) -> str:
    return escape(text).replace("$", "<span>$</span>")


def _html_table(table: Table) -> str:
    rows = []
    for k, row in enumerate(table.cells()):
        tags = ["th"] + ["th" if table.header and not k else "td"] * (len(row) - 1)
        rows.append("".join(f"<{tag}>{_html(cell)}</{tag}>" for tag, cell in zip(tags, row, strict=True)))
    return f"<table><caption>{_html(table.title)}</caption><tr>{'</tr><tr>'.join(rows)}</tr></table>"
