"""Constant factors moved off the differential by the operations' adjoints: ⟨G, L(dX)⟩ = ⟨L*(G), dX⟩."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from derive.algebra import canonical as c
from derive.algebra.entries import pushed_down
from derive.algebra.forms import NoMatrixForm, stacked
from derive.algebra.sums import renamed, summed
from derive.core import indices, nodes
from derive.core.indices import Entry, Index, Kronecker, SumOver
from derive.core.nodes import ONE, Delta, Node
from derive.operations import record
from derive.operations.operation import Adjoint, operands


@dataclass
class Pairing:
    """A differential as a sum of inner products ⟨G, E⟩, with each E linear in the differentials.

    `pairs` maps E to G, and each is summed over the free indices of E but for the `passive` ones, which were
    free from the start. `fired` names the rules that were applied, each with its E.
    """

    pairs: dict[Node, Node]
    passive: frozenset[Node] = frozenset()
    fired: list[tuple[str, Node]] = field(default_factory=list)

    @classmethod
    def of(cls, differential: Node) -> Pairing:
        if indices.has_indices(differential):
            differential = indices.unshadowed(pushed_down(differential))
        return cls({} if nodes.is_zero(differential) else {differential: ONE}, differential.indices)

    @property
    def finished(self) -> bool:
        return all(map(is_differential, self.pairs))

    def running(self, linear: Node) -> list[Index]:
        return [index for index in indices.free(linear) if index not in self.passive]

    def advance(self, allowed: Callable[[str, Node], bool] = lambda rule, linear: True) -> bool:
        """Apply one allowed rule to each pair that no other pair will still add to. Did any apply?"""
        applicable = {
            e: moves for e in self.pairs if (moves := _adjoints(e)) and all(allowed(m.name, e) for m in moves)
        }
        inside = set(nodes.walk(*(arg for e in applicable for arg in e.args)))
        ready = {e: moves for e, moves in applicable.items() if e not in inside}
        before, self.pairs = self.pairs, {}
        for linear, g in before.items():
            running = [
                *self.running(linear),
                *([linear.index] if linear in ready and isinstance(linear, SumOver) else []),
            ]
            for move in ready.get(linear, [Adjoint("", linear, lambda g: g)]):
                moved = c.canonical(move.formula(g)) if move.name else g
                moved = summed(
                    moved, passed := [index for index in running if index not in move.operand.indices]
                )
                self.fired += [("summed", linear)] if passed else []
                known = self.pairs.get(move.operand)
                self.pairs[move.operand] = moved if known is None else _merged(known, moved)
                self.fired += [(move.name, linear)] if move.name else []
        return bool(ready)

    def _depth(self, moved: Delta) -> int:
        """Apply all the rules. How many subscripts does an entry of `moved` then have, at most?"""
        while self.advance():
            pass
        return max(
            (len(e.subscripts) for e in self.pairs if isinstance(e, Entry) and e.arg is moved), default=0
        )

    def entry(self, moved: Delta, at: Sequence[Index] = ()) -> Node:
        """The G of Σ ⟨G, moved[at]⟩, after all the rules."""
        if self._depth(moved) > len(at):
            return c.canonical(indices.entry(self.coefficient(moved), *at))
        own = [index.but(name=f"entry {k}") for k, index in enumerate(at)]
        parts = [nodes.zero(indices.entry(moved, *at).shape)]
        for linear, g in self.pairs.items():
            array, *subscripts = linear.args if isinstance(linear, Entry) else [linear]
            if array is moved:
                deltas = map(c.canonical, map(Kronecker, subscripts, own))
                part = c.canonical(indices.entry(g, *own[len(subscripts) :]))
                parts.append(summed(c.product(*deltas, part), self.running(linear)))
        whole = c.add(*parts) if own or len(parts) != 2 else parts[1]
        for old, new in zip(own, at, strict=True):
            whole = renamed(whole, old, new)
        return whole

    def coefficient(self, moved: Delta) -> Node:
        """The G of ⟨G, moved⟩. It is a stack of its entries if matrices cannot spell it."""
        dims = indices.axes(moved.shape)[: self._depth(moved)]
        own = [Index(f"axis {k}", dim) for k, dim in enumerate(dims)]
        g = self.entry(moved, own)
        try:
            for index in reversed(own):
                g = stacked(index, g)
        except NoMatrixForm:
            g = c.canonical(indices.closed(self.entry(moved, own), own))
        return g if g.shape == moved.shape else c.transpose(g)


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


def is_differential(node: Node) -> bool:
    """Of a symbol, or of one of its entries."""
    return isinstance(node.arg if isinstance(node, Entry) else node, Delta)


def _adjoints(node: Node) -> list[Adjoint]:
    if is_differential(node):
        return []
    if (known := record(node)) is None or known.adjoint is None:
        raise TypeError(f"{node} is not linear in the differential")
    return list(known.adjoint(is_linear, *operands(node)))
