"""Constant factors moved off the differential by the operations' adjoints: ⟨G, L(dX)⟩ = ⟨L*(G), dX⟩."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from derive.algebra import canonical as c
from derive.core import nodes
from derive.core.nodes import ONE, Delta, Node
from derive.operations import record
from derive.operations.operation import Adjoint, operands


@dataclass
class Pairing:
    """A differential as a sum of inner products ⟨G, E⟩, with each E linear in the differentials.

    `pairs` maps E to G. `fired` names the rules that were applied, each with the shape of its E.
    """

    pairs: dict[Node, Node]
    fired: list[tuple[str, Node]] = field(default_factory=list)

    @classmethod
    def of(cls, differential: Node) -> Pairing:
        return cls({} if nodes.is_zero(differential) else {differential: ONE})

    @property
    def finished(self) -> bool:
        return all(isinstance(linear, Delta) for linear in self.pairs)

    def advance(self, allowed: Callable[[str, Node], bool] = lambda rule, linear: True) -> bool:
        """Apply one allowed rule to each pair that no other pair will still add to. Did any apply?"""
        applicable = {
            e: moves for e in self.pairs if (moves := _adjoints(e)) and all(allowed(m.name, e) for m in moves)
        }
        inside = set(nodes.walk(*(arg for e in applicable for arg in e.args)))
        ready = {e: moves for e, moves in applicable.items() if e not in inside}
        before, self.pairs = self.pairs, {}
        for linear, g in before.items():
            for move in ready.get(linear, [Adjoint("", linear, lambda g: g)]):
                moved = c.canonical(move.formula(g)) if move.name else g
                self.fired += [(move.name, linear)] if move.name else []
                known = self.pairs.get(move.operand)
                self.pairs[move.operand] = moved if known is None else _merged(known, moved)
        return bool(ready)

    def coefficient(self, moved: Delta) -> Node:
        """The G of ⟨G, moved⟩, after all the rules."""
        while self.advance():
            pass
        return self.pairs.get(moved, nodes.zero(moved.shape))


def _merged(first: Node, second: Node) -> Node:
    """Their sum, in which two multiples of one bracket stay one bracket."""
    a, b = c.factored(first), c.factored(second)
    return (
        c.product(nodes.Num(a.coefficient + b.coefficient), *a.scalars, *a.word)
        if a[1:] == b[1:]
        else c.add(first, second)
    )


def is_linear(node: Node) -> bool:
    return any(isinstance(symbol, Delta) for symbol in node.symbols)


def _adjoints(node: Node) -> list[Adjoint]:
    if isinstance(node, Delta):
        return []
    if (known := record(node)) is None or known.adjoint is None:
        raise TypeError(f"{node} is not linear in the differential")
    return list(known.adjoint(is_linear, *operands(node)))
