"""A derivation, as data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from derive.core.nodes import ASSUMPTIONS, Node
from derive.display import aligned, as_markdown, as_text, outcome, wrap
from derive.markdown import markdown
from derive.message import Math, Message
from derive.notation.latex import latex
from derive.notation.text import carrying, text
from derive.step import Step
from derive.streams import encodable


class DerivationError(RuntimeError):
    """A derived line failed its check, so no code is generated from it. This is a fault in Derivant."""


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
    def aligned(self) -> str:
        """All the lines as one LaTeX environment."""
        return aligned(self.steps)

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

    @property
    def _remarks(self) -> tuple[Message, ...]:
        return (*self.setting, *self.notes, outcome(self.steps))

    def __str__(self) -> str:
        closing = "\n".join(map(wrap, self._remarks))
        return encodable("\n\n".join([self.title, as_text(self.steps), closing]))

    def _repr_markdown_(self) -> str:
        closing = " ".join(map(markdown, self._remarks))
        return "\n\n".join([f"**{markdown(self.title)}**", as_markdown(self.steps), closing])

    def _repr_latex_(self) -> str:
        return f"$${aligned(self.steps, labels=True)}$$"


def assumptions_of(steps: tuple[Step, ...]) -> dict[str, str]:
    """The strongest assumption that any step used about each name."""
    used = [pair for step in steps for pair in step.assumptions.items()]
    return dict(sorted(used, key=lambda pair: ASSUMPTIONS.index(pair[1])))
