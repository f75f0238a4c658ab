"""Derivations and their steps, as data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from derive.check.checker import Check, Status
from derive.core.nodes import ASSUMPTIONS, Node
from derive.message import Math, Message
from derive.notation.latex import latex
from derive.notation.text import carrying, text

MARKS: dict[Status, str] = {
    "checked": "✓",
    "failed": "✗",
    "not checked": "?",
    "definition": "",
    "theorem": "",
}


class DerivationError(RuntimeError):
    """A derived line failed its check, so no code is generated from it. This is a fault in Derivant."""


@dataclass(frozen=True)
class Step:
    """One line. `before` and `after` are the two expressions that its check compared.

    `lead` is what stands left of the line's relation, and is empty where the line continues the last.
    `assumptions` are those without which the line is false, and `where` defines the names it introduces.
    """

    lead: Math
    body: Math
    reason: Message
    check: Check
    rules: tuple[str, ...] = ()
    before: Node | None = None
    after: Node | None = None
    assumptions: Mapping[str, str] = field(default_factory=dict)
    where: tuple[Math, ...] = ()

    @property
    def status(self) -> Status:
        return self.check.status

    @property
    def text(self) -> str:
        return f"{self.lead} {self.body}".strip()

    @property
    def latex(self) -> str:
        return f"{self.lead.latex} {self.body.latex}".strip()


@dataclass(frozen=True, repr=False)
class Derivation:
    """Steps that end in `expression`, or in the equation `left` = `expression` where there is a `left`.

    `notes` give the assumptions that were used and the conditions under which the result holds.
    """

    title: Message
    subject: Math
    expression: Node
    steps: tuple[Step, ...]
    notes: tuple[Message, ...] = ()
    setting: tuple[Message, ...] = ()
    left: Node | None = None
    symbols: Mapping[str, Any] = field(default_factory=dict)

    @property
    def result(self) -> Any:
        """The result in SymPy's own classes."""
        from derive.notation.sympy_bridge import to_sympy

        return to_sympy(self.expression, self.left, self.symbols)

    @property
    def text(self) -> str:
        return carrying(text, "; ", *filter(None, (self.left, self.expression)))

    @property
    def latex(self) -> str:
        return carrying(latex, r";\quad ", *filter(None, (self.left, self.expression)))

    @property
    def verified(self) -> bool:
        """Did every line that is neither a definition nor a cited theorem pass its check?"""
        return all(step.status not in ("failed", "not checked") for step in self.steps)

    @property
    def failed(self) -> bool:
        return any(step.status == "failed" for step in self.steps)

    @property
    def assumptions(self) -> dict[str, str]:
        return assumptions_of(self.steps)

    def __repr__(self) -> str:
        return f"<Derivation {self.subject + ' = ' if self.left is None else ''}{self.text}>"

    def __str__(self) -> str:
        from derive.display import as_text

        return as_text(self)

    def _repr_markdown_(self) -> str:
        from derive.display import as_markdown

        return as_markdown(self)

    def _repr_latex_(self) -> str:
        from derive.display import as_latex

        return as_latex(self.steps)


def assumptions_of(steps: tuple[Step, ...]) -> dict[str, str]:
    """The strongest assumption that any step used about each name."""
    used = [pair for step in steps for pair in step.assumptions.items()]
    return dict(sorted(used, key=lambda pair: ASSUMPTIONS.index(pair[1])))
