"""The sides of a derivation as syntax trees, and what a tree shows of itself."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from derive.documents.excerpt import Excerpt
from derive.documents.unreadable import located
from derive.notation.syntax import Syntax, read
from derive.notation.syntax.derivatives import DerivativeParser, Known

DERIVATIVES = ("derivative", "differential")
_SIGNS = {r"\partial": "∂", r"\nabla": "∇"}  # they make no formula LaTeX


@dataclass(frozen=True, eq=False)
class Formula:
    excerpt: Excerpt
    tree: Syntax

    @classmethod
    def of(cls, excerpt: Excerpt, known: Known, left: bool = False) -> Formula:
        text = excerpt.text
        for command, sign in _SIGNS.items():
            text = text.replace(command, sign.rjust(len(command)))
        with located(excerpt):
            return cls(excerpt, _uniform(read(text, (), partial(DerivativeParser, known=known, left=left))))

    @property
    def head(self) -> tuple[str, tuple[str, ...]] | None:
        """The name and the arguments, if it is no more than J or J(w, b)."""
        tree = self.tree
        if tree.kind in ("name", "call") and not tree.grouped and all(p.kind == "name" for p in tree.parts):
            return tree.token, tuple(part.token for part in tree.parts)
        return None

    @property
    def mentions(self) -> list[str]:
        """Its names, and those of the functions that it calls."""
        return [part.token for part in self.tree.walk() if part.kind in ("name", "call")]

    @property
    def derivatives(self) -> list[Syntax]:
        return [part for part in self.tree.walk() if part.kind in DERIVATIVES]


def _uniform(tree: Syntax) -> Syntax:
    """LaTeX's derivatives as those of plain text: ∇ or ∇², by one variable at most."""
    tree = replace(tree, parts=tuple(map(_uniform, tree.parts)))
    if tree.kind == "derivative" and tree.token not in ("∇", "∇²") and len(tree.parts) == 2:
        return replace(tree, token="∇")
    return tree


def names_in(tree: Syntax) -> list[str]:
    return [part.token for part in tree.walk() if part.kind == "name"]


def differentials(tree: Syntax) -> list[str]:
    """The names whose differentials are in it."""
    own = (part.parts[0] for part in tree.walk() if part.kind == "differential")
    return [part.token for part in own if part.kind == "name"]
