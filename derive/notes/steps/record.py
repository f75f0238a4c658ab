"""What the statements so far have established: meanings of names, and equations that are taken to hold."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from derive.documents.formulas.symbols import spelled
from derive.notation.syntax.tree import Syntax, whole
from derive.notes.reading.glossary import Glossary, keys_in
from derive.notes.reading.plan import family

_SECTIONS = 3  # back to which an equation is still taken to hold
_KEPT = 40  # the latest equations, which a step may rest on


@dataclass(eq=False)
class Fact:
    """left = right.

    It is `stationary` if it comes from a derivative that was set to 0, and `tacit` if none was.
    """

    left: Syntax
    right: Syntax
    order: int
    section: int
    line: int
    stationary: bool = False
    tacit: bool = False
    sound: bool | None = True
    derived: bool = False  # it follows from one of the others

    @cached_property
    def names(self) -> set[str]:
        return {family(key) for key in keys_in(self.left) | keys_in(self.right) if key not in ("I", "delta")}

    @cached_property
    def spelling(self) -> set[str]:
        return {spelled(self.left), spelled(self.right)}


@dataclass
class Record:
    glossary: Glossary = field(default_factory=Glossary)
    facts: list[Fact] = field(default_factory=list)
    assumed: list[Fact] = field(default_factory=list)  # in comments

    def add(self, fact: Fact) -> None:
        self.facts[:] = [*(old for old in self.facts if old.spelling != fact.spelling), fact][-_KEPT:]

    def bearing_on(self, names: set[str], derivative: bool, section: int) -> list[Fact]:
        """Those about these names alone, the latest first.

        A derivative is not judged where it was set to 0.
        """
        stated = (
            f
            for f in reversed(self.facts)
            if section - f.section <= _SECTIONS
            and not f.tacit
            and f.sound is not False
            and not (derivative and f.stationary)
        )
        return [fact for fact in (*self.assumed, *stated) if fact.names and fact.names <= names]

    def before(self, order: int, reach: int) -> list[Fact]:
        """Those of the last few statements, the latest first."""
        return [fact for fact in reversed(self.facts) if 0 < order - fact.order <= reach]


def usual_condition(left: Syntax, right: Syntax) -> tuple[str, str] | None:
    """The name and the assumption, if it says A = Aᵀ or UᵀU = I.

    Points that meet these are drawn, not solved for.
    """
    for a, b in ((left, right), (right, left)):
        if a.kind == "name" and b.kind == "'" and spelled(b.parts[0]) == a.token:
            return a.token, "symmetric"
        unit = whole(b) == 1 or (b.kind == "name" and b.token.partition("_")[0] == "I")
        if (
            unit
            and a.kind == "*"
            and a.parts[0].kind == "'"
            and a.parts[1].kind == "name"
            and spelled(a.parts[0].parts[0]) == a.parts[1].token
        ):
            return a.parts[1].token, "orthonormal"
    return None


def is_constant(tree: Syntax) -> bool:
    """Is it such as a condition sets something to: a number, or the identity?"""
    return whole(tree) is not None or not keys_in(tree) - {"I", "𝟙"}
