"""A claim against what it should equal, and the test that each repair must pass."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from derive.check.checker import Checker
from derive.check.point import Point
from derive.claims.places import Place, places
from derive.claims.unfold import differentiated
from derive.core import nodes
from derive.core.nodes import Node, Sym
from derive.message import Message

CLOSE = 1e-25  # what a repair must reach at one point before the checker is asked
_FURTHER = 2  # points at which it must be as close
_EFFORT = 2_000_000  # counted, not timed, so that the verdict is the same on every machine


@dataclass(frozen=True)
class Repair:
    """`corrected` is the claim after the repair, where that can be written in the claim's own terms."""

    kind: str
    message: Message
    corrected: Node | None = None
    conditional: bool = False  # it says where the claim holds, so no assumption is looked for


@dataclass
class Dispute:
    """`source` is `expected` as it was posed, with any derivative in it not yet carried out."""

    source: Node
    expected: Node
    claim: Node
    variables: tuple[Sym, ...]
    checker: Checker
    equation: bool = False  # the sides are equal only where the relations hold
    effort: int = _EFFORT

    @cached_property
    def places(self) -> list[Place]:
        return places(self.claim)

    @cached_property
    def objectives(self) -> list[Node]:
        return differentiated(self.source)

    @cached_property
    def witness(self) -> Point | None:
        """A point at which the two sides visibly differ."""
        points = self.checker.points(self.expected, self.claim)
        defined = (point for point in points if point.has_value(self.expected))
        return next((point for point in defined if not self._close(point, self.expected, self.claim)), None)

    def depends(self, node: Node) -> bool:
        return not node.symbols.isdisjoint(self.variables)

    def corrected_by(self, candidate: Node) -> bool:
        if self.equation and self.expected in candidate.symbols - self.claim.symbols:
            return False  # a solution that names its own variable is none
        return self._same(self.expected, candidate) and not (self.equation and self._says_nothing(candidate))

    def _says_nothing(self, candidate: Node) -> bool:
        """An equation that is turned into an identity, as w = w, has not been repaired."""
        return self.checker.but(given=()).equal(self.expected, candidate).passed

    def comes_from(self, slip: Node) -> bool:
        """Is the claim what the answer becomes by this slip?"""
        return self._same(self.claim, slip)

    def _same(self, target: Node, candidate: Node) -> bool:
        if self.effort <= 0 or self.witness is None or candidate.shape != target.shape:
            return False
        if candidate.indices != target.indices:  # a part of a sum's body has no meaning outside it
            return False
        self.effort -= 500 + candidate.order[0]
        if not self._close(self.witness, target, candidate):
            return False
        # A piecewise formula is close at one point by chance.
        others = (point for point in self.checker.usual[:_FURTHER] if point.has_value(target, self.expected))
        if not all(self._close(point, target, candidate) for point in others if point.has_value(candidate)):
            return False
        self.effort -= _EFFORT // 8
        return self.checker.equal(target, candidate).passed

    def _close(self, point: Point, left: Node, right: Node) -> bool:
        if not point.has_value(left, right):
            return False
        sides = (left, right, self.expected, *([self.claim] if point.has_value(self.claim) else []))
        scale = max(np.abs(point.evaluate(node)).max() for node in sides[: 3 + nodes.is_zero(self.expected)])
        return np.abs(point.evaluate(left) - point.evaluate(right)).max() <= CLOSE * scale
