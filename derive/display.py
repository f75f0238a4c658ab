"""Marked lines in a terminal and in a notebook."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Iterator, Sequence

from derive.errors import display_width
from derive.markdown import markdown
from derive.message import Math, Message, translate
from derive.step import MARKS, Remark, Step


def evidence(steps: Sequence[Step]) -> Message:
    """What the lines that passed rest on."""
    proved, passed = sum(step.proved for step in steps), sum(step.check.passed for step in steps)
    if 0 < proved < passed:
        return Message("proofs.some", proved=proved, checked=passed - proved)
    return Message("proofs.all" if proved else "proofs.none")


def outcome(steps: Sequence[Step]) -> Message:
    statuses = {step.status for step in steps}
    if "failed" in statuses:
        return Message("steps.some-failed")
    return Message("steps.some-unchecked") if "not checked" in statuses else evidence(steps)


def printable(text: str) -> str:
    """Control characters, and the marks that reverse the direction of text, become spaces."""
    return "".join(c if c.isprintable() else " " for c in text)


def wrap(text: str, indent: int = 0, first: str = "") -> str:
    """Fill the terminal's width, breaking only at spaces."""
    width = min(shutil.get_terminal_size().columns, 110)
    pad = " " * indent
    return textwrap.fill(
        text,
        width,
        initial_indent=first or pad,
        subsequent_indent=pad,
        break_long_words=False,
        break_on_hyphens=False,
    )


def as_text(rows: Sequence[Step | Remark], lang: str = "en") -> str:
    """Each line with its mark, and under it its reason and what its check found."""
    leads = [display_width(row.lead) for row in rows if isinstance(row, Step) and row.aligned]
    return "\n".join(line for row in rows for line in _row_as_text(row, max(leads, default=0), lang))


def _row_as_text(row: Step | Remark, leads: int, lang: str) -> Iterator[str]:
    start = (f"{row.number:3} " if row.number else "") + f"{(row.status and MARKS[row.status]) or ' '} "
    indent = len(start) + leads + 3
    if isinstance(row, Remark):
        yield wrap(printable(row.text), indent, start)
        return
    start += " " * (leads - display_width(row.lead) + (not row.lead)) * row.aligned
    label = f"[{translate(row.label, lang)}]" if row.status in ("checked", "theorem") else ""
    said = [printable(translate(text, lang)) for text in row.explanation]
    yield wrap(printable(row.text if said else f"{row.text}  {label}"), indent, start)
    if row.where:
        yield wrap(printable(translate(Message("steps.where", definitions=row.where), lang)), indent)
    for k, text in enumerate(said):
        yield wrap(text if k else f"{label} {text}".lstrip(), indent + 4)


def as_markdown(rows: Sequence[Step | Remark]) -> str:
    """A table, with a column of line numbers if the lines have them."""
    numbered = any(row.number for row in rows)
    table = [["", "", "", ""], ["--:", ":--", ":--", ":--"]]
    for row in rows:
        if isinstance(row, Remark):
            table.append([str(row.number), markdown(row.text), "", ""])
            continue
        line = markdown(Math(row.text, rf"\displaystyle {row.latex}") if row.typeset else row.text)
        where = f" {markdown(Message('steps.where', definitions=row.where))}" if row.where else ""
        why = "<br>".join(map(markdown, row.explanation))
        table.append([str(row.number), line + where, why, f"{MARKS[row.status]} {row.label}".strip()])
    return "\n".join(f"| {' | '.join(cells[not numbered :])} |" for cells in table)


def aligned(steps: Sequence[Step], labels: bool = False) -> str:
    """The lines as one environment of amsmath's, for any math mode."""
    lines = [
        line.strip()
        for step in steps
        for line in (
            f"{step.lead.latex} &{step.body.latex}"
            + rf" && \text{{{step.label}}}" * bool(labels and MARKS[step.status]),
            *(rf"&\quad \text{{where }} {w.latex}" for w in step.where),
        )
    ]
    # After \\, a bracket would be read as a length.
    rows = " \\\\\n".join("{}" * line.startswith("[") + line for line in lines)
    return f"\\begin{{aligned}}\n{rows}\n\\end{{aligned}}"
