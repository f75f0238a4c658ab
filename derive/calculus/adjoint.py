"""The rules that move constant factors off the differential: ⟨G, L(dX)⟩ = ⟨L*(G), dX⟩."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce

from derive.algebra import canonical as c
from derive.core import nodes
from derive.core.nodes import (
    ONE,
    Add,
    Delta,
    Diag,
    Diagonal,
    Div,
    Hadamard,
    Mul,
    Neg,
    Node,
    Reduce,
    Transpose,
)

# A rule takes G and the constant operands, both canonical, and returns the new G.
RULES: dict[str, Callable[..., Node]] = {
    "negation": lambda g: c.scale(-1, g),
    "scale": lambda g, s: c.product(s, g),
    "left": lambda g, a: c.product(c.transpose(a), g),
    "right": lambda g, b: c.product(g, c.transpose(b)),
    "trace": lambda g, n: c.product(g, nodes.Eye(n)),
    "transposed": c.transpose,
    "scalar-out": lambda g, a: c.total(c.hadamard(g, a)),
    "broadcast": c.total,
    "weights": c.hadamard,
    "ones": lambda g, shape: c.product(g, c.filled(shape)),
    "average": lambda g, shape: c.product(g, c.reciprocal(c.canonical(nodes.count(shape))), c.filled(shape)),
    "diag": c.diagonal,
    "diagonal": c.diag,
}


@dataclass(frozen=True)
class Move:
    rule: str
    operands: tuple
    rest: Node  # what is left of the linear part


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
            e: moves
            for e in self.pairs
            if (moves := list(_moves(e))) and all(allowed(m.rule, e) for m in moves)
        }
        inside = set(nodes.walk(*(arg for e in applicable for arg in e.args)))
        ready = {e: moves for e, moves in applicable.items() if e not in inside}
        before, self.pairs = self.pairs, {}
        for linear, g in before.items():
            for move in ready.get(linear, [Move("", (), linear)]):
                moved = RULES[move.rule](g, *move.operands) if move.rule else g
                self.fired += [(move.rule, linear)] if move.rule else []
                self.pairs[move.rest] = (
                    _merged(self.pairs[move.rest], moved) if move.rest in self.pairs else moved
                )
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


def _moves(node: Node) -> Iterator[Move]:
    match node:
        case Delta():
            return
        case Add():
            for term in filter(is_linear, node.args):
                yield Move("" if term.shape == node.shape else "broadcast", (), term)
        case Neg(u):
            yield Move("negation", (), u)
        case Transpose(u):
            yield Move("transposed", (), u)
        case Diag(u):
            yield Move("diag", (), u)
        case Diagonal(u):
            yield Move("diagonal", (), u)
        case Reduce("tr", u):
            yield Move("trace", (u.shape[0],), u)
        case Reduce("sum" | "mean" as name, u):
            yield Move("ones" if name == "sum" else "average", (u.shape,), u)
        case Div(u, divisor):
            yield _weighted(u, c.reciprocal(c.canonical(divisor)))
        case Hadamard():
            (u,) = filter(is_linear, node.args)
            yield _weighted(u, c.hadamard(*(c.canonical(arg) for arg in node.args if arg is not u)))
        case Mul():
            left, right = reduce(Mul, node.args[:-1]), node.args[-1]
            u, constant = (left, right) if is_linear(left) else (right, left)
            if left.scalar or right.scalar:
                yield _weighted(u, c.canonical(constant))
            else:
                yield Move("right" if u is left else "left", (c.canonical(constant),), u)
        case _:
            raise TypeError(f"{node} is not linear in the differential")


def _weighted(u: Node, weights: Node) -> Move:
    return Move("scale" if weights.scalar else "scalar-out" if u.scalar else "weights", (weights,), u)
