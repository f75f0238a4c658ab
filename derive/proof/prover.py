"""Is a line an identity at all sizes? Its sides are written entry by entry and compared in normal form."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field

from derive.core import nodes
from derive.core.garbage import seldom_collected
from derive.core.nodes import SYMMETRIES, ZERO, Delta, Derivative, Node, Relation, Sym
from derive.proof.differences import differs
from derive.proof.domain import Domain
from derive.proof.entries import Entries
from derive.proof.factoring import substituted
from derive.proof.outline import outlined
from derive.proof.polynomials import NoProof, Ring
from derive.proof.remainder import is_linear_and_zero, remainder

_UNROLLED = 4  # the largest literal size at which a second attempt writes everything out
_OPEN = ("positive", "invertible", "full-rank")  # these still hold once a variable has moved a little


@dataclass(frozen=True)
class Proof:
    """A proved line holds for all sizes, wherever its objective has a value and its conditions hold.

    Those are the `assumptions` about symbols, the `conditions` that its sides need in order to have a value,
    and, with `kinks`, that the point is at no kink. A line that `differs` is not proved, and its normal forms
    differ by something that is not zero, or that sampled points cannot tell from zero.
    """

    proved: bool = False
    assumptions: Mapping[str, str] = field(default_factory=dict)
    conditions: tuple[Relation, ...] = ()
    kinks: bool = False
    differs: bool = False

    def __bool__(self) -> bool:
        return self.proved

    def __and__(self, other: Proof) -> Proof:
        """Of a line that makes both claims."""
        if not (self and other):
            return Proof(differs=self.differs or other.differs)
        used = [*self.assumptions.items(), *other.assumptions.items()]
        assumptions = dict(sorted(used, key=lambda pair: nodes.ASSUMPTIONS.index(pair[1])))
        conditions = tuple(dict.fromkeys(self.conditions + other.conditions))
        return Proof(True, assumptions, conditions, self.kinks or other.kinks)


@seldom_collected()
def prove(left: Node, right: Node, *anchors: Node, assume: Mapping[str, str | None] | None = None) -> Proof:
    """That left = right wherever the `anchors` have a value. `assume` overrides symbols' assumptions by name.

    The proof names only those assumptions without which it does not go through.
    """
    if left.shape != right.shape and ZERO not in (left, right):
        return Proof()
    if (short := outlined(left, right)) and (proof := _attempts(*short, (), {})) == Proof(True):
        return proof
    available = dict(_usable(left, right, assume := assume or {}))
    proof = _attempts(left, right, anchors, available)
    if proof.differs and any(
        _kind(s, assume) and s.name not in available for s in left.symbols | right.symbols
    ):
        return Proof()  # it may hold under an assumption that could not be used
    for name, kind in available.items() if proof else ():
        weaker = SYMMETRIES[:1] if kind in SYMMETRIES[1:] else ()
        others = {key: value for key, value in proof.assumptions.items() if key != name}
        for fewer in (others, *(others | {name: each} for each in weaker)):
            simpler = _attempts(left, right, anchors, fewer)
            if simpler and len(simpler.conditions) <= len(proof.conditions) and simpler.kinks <= proof.kinks:
                proof = simpler
                break
    return proof


def _kind(symbol: Sym, assume: Mapping[str, str | None]) -> str | None:
    return assume.get(symbol.name, symbol.assumption)


def _usable(left: Node, right: Node, assume: Mapping[str, str | None]) -> Iterator[tuple[str, str]]:
    """A derivative moves its variable off any set that is not open, unless it is a symmetric matrix."""
    parts = list(nodes.walk(left, right))
    derivatives = (part for part in parts if isinstance(part, Derivative))
    moved = {symbol.name for each in derivatives for by in each.variables for symbol in by.symbols}
    symbols = [part for part in parts if isinstance(part, Sym)]
    names = [symbol.name for symbol in symbols if not isinstance(symbol, Delta)]
    for symbol in symbols:
        kind = _kind(symbol, assume)
        if isinstance(symbol, Delta):
            kind = (
                "symmetric" if symbol.name not in names and symbol.symmetric and kind in SYMMETRIES else None
            )
        elif names.count(symbol.name) > 1:
            continue
        if symbol.name in moved and kind not in _OPEN:
            kind = kind if symbol.symmetric and kind in SYMMETRIES else None
        if kind:
            yield symbol.name, kind


def _attempts(left: Node, right: Node, anchors: tuple[Node, ...], assumptions: Mapping[str, str]) -> Proof:
    small = any(isinstance(dim, int) and dim <= _UNROLLED for dim in nodes.dimensions(left, right))
    proof = Proof()
    for unrolled in (0, _UNROLLED)[: 1 + small]:
        try:
            with closing(Ring(unrolled)) as ring:
                proof = _attempt(ring, left, right, anchors, assumptions)
        except (NoProof, RecursionError):
            continue
        if proof:
            break
    return proof


def _attempt(
    ring: Ring, left: Node, right: Node, anchors: tuple[Node, ...], assumptions: Mapping[str, str]
) -> Proof:
    domain = Domain(entries := Entries(ring, assumptions))
    for anchor in anchors:
        domain.read(anchor, "given")
    domain.read(left, "left")
    domain.read(right, "right")
    own = entries.axes(right if left is ZERO else left)
    cases = [entries(left).at(own) - entries(right).at(own)]
    for index in sorted(cases[0].indices()):
        if isinstance(dim := ring.dims[index], int) and dim <= ring.unrolled:
            cases = [substituted(case, {index: ring.number(k)}) for case in cases for k in range(dim)]
    for rest in map(remainder, cases):
        if rest and not is_linear_and_zero(rest):
            return Proof(differs=differs(rest, domain.restricted))
    return Proof(True, assumptions, tuple(dict.fromkeys(domain.conditions)), ring.kinks)
