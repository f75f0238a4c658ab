"""Derivations in a terminal and in a notebook."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Sequence

from derive.calculus.problem import sentences, stated
from derive.derivation import MARKS, Derivation, Step
from derive.errors import display_width
from derive.markdown import markdown, markdown_math
from derive.message import Message
from derive.streams import encodable


def why(step: Step) -> Message:
    """A step's reason, with the assumptions that it used."""
    used = stated(step.assumptions)
    return sentences(step.reason, Message("steps.assuming", assumptions=used)) if used else step.reason


def outcome(steps: Sequence[Step]) -> Message:
    statuses = {step.status for step in steps}
    if "failed" in statuses:
        return Message("steps.some-failed")
    return Message("steps.some-unchecked" if "not checked" in statuses else "steps.all-checked")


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


def _steps_as_text(steps: Sequence[Step]) -> str:
    """Each line with its mark, and its reason under it."""
    lead = min(12, max(display_width(step.lead) for step in steps))
    lines = []
    for step in steps:
        start = f"{MARKS[step.status] or ' '} {' ' * (lead - display_width(step.lead))}{step.lead} "
        lines.append(wrap(step.body, lead + 5, start))
        if step.where:
            lines.append(wrap(Message("steps.where", definitions=step.where), lead + 5))
        label = "" if step.status in ("checked", "definition") else f"[{Message(f'steps.{step.status}')}] "
        lines.append(wrap(label + why(step), lead + 9))
    return "\n".join(lines)


def as_text(derivation: Derivation) -> str:
    remarks = (*derivation.setting, *derivation.notes, outcome(derivation.steps))
    parts = [derivation.title, _steps_as_text(derivation.steps)]
    return encodable("\n\n".join([*parts, "\n".join(wrap(remark) for remark in remarks)]))


def as_markdown(derivation: Derivation) -> str:
    rows = ["| | | |", "|:--|:--|:-:|"]
    for step in derivation.steps:
        where = f" {markdown(Message('steps.where', definitions=step.where))}" if step.where else ""
        mark = MARKS[step.status] or step.status
        rows.append(
            rf"| $\displaystyle {markdown_math(step.latex)}${where} | {markdown(why(step))} | {mark} |"
        )
    remarks = (*derivation.setting, *derivation.notes, outcome(derivation.steps))
    return "\n\n".join(
        [f"**{markdown(derivation.title)}**", "\n".join(rows), " ".join(map(markdown, remarks))]
    )


def as_latex(steps: Sequence[Step]) -> str:
    lines = [
        line
        for step in steps
        for line in (
            f"{step.lead.latex} &{step.body.latex}",
            *(rf"&\quad \text{{where }} {w.latex}" for w in step.where),
        )
    ]
    return "$$\\begin{aligned}" + r" \\ ".join(lines) + "\\end{aligned}$$"
