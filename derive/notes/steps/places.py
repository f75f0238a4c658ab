"""The parts of one side of a step at which an edit can be made."""

from __future__ import annotations

from dataclasses import dataclass

from derive.core.nodes import Node
from derive.notation.syntax.tree import Syntax
from derive.notes.reading.readings import Parts

_LINEAR = ("+", "neg", "*", ".*", "sum_over", "'", "derivative", "entry")
_MOST = 60  # places, outermost first


@dataclass(frozen=True, eq=False)
class Place:
    """A part of a resolved side. It is `linear` if the side is affine in it."""

    tree: Syntax
    parent: Place | None
    parts: Parts
    text: str
    linear: bool = True

    @property
    def value(self) -> Node:
        return self.parts.values[self.tree]

    @property
    def typed(self) -> str:
        return self.text[self.tree.start : self.tree.end]

    @property
    def within(self) -> str:
        return self.parent.tree.kind if self.parent else ""

    @property
    def is_whole(self) -> bool:
        """Does a factor here scale the whole side?"""
        scaling = self.within != "+" and (self.within in (*_LINEAR, "/") or self.linear)
        return self.parent is None or (scaling and self.parent.is_whole)

    @property
    def is_term(self) -> bool:
        return self.within in ("", "+") or (self.parent is not None and self.parent.tree.token == "exp")

    def side_with(self, value: Node) -> Node:
        if self.parent is None:
            return value
        own = self.parent.tree
        args = [value if part is self.tree else self.parts.values[part] for part in own.parts]
        return self.parent.side_with(self.parts.operation(own, args))


def places(root: Syntax, parts: Parts, text: str) -> list[Place]:
    found = [Place(root, None, parts, text)]
    for place in found:
        tree = place.tree
        if len(found) < _MOST and tree.style != "inlined" and tree.kind != "matrix":
            own = tree.parts[:1] if tree.kind in ("derivative", "sum_over", "product_over") else tree.parts
            for k, part in enumerate(own):
                linear = tree.kind in _LINEAR or tree.token == "tr" or (tree.kind == "/" and not k)
                if (
                    part in parts.values
                    and part.start < part.end <= len(text)
                    and not (tree.kind == "entry" and part.kind in ("name", "defined"))
                ):
                    found.append(Place(part, place, parts, text, place.linear and linear))
    return found
