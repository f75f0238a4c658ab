"""Is this line true? Both sides are evaluated to 50 digits at several points of the domain.

Agreement is strong evidence. A line that passes may then be proved as well.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, islice
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from derive.check.borders import edges, kinks
from derive.check.comparison import TOLERANCE, counterexample, difference
from derive.check.crossings import Crossing, touches
from derive.check.draws import SINGULAR
from derive.check.evaluate import Array, Undefined
from derive.check.point import Point
from derive.check.points import MAX_ENTRIES, SMALL, Sampler, entries
from derive.core.indices import closed
from derive.core.nodes import SYMMETRIES, ZERO, Delta, Node, Num, Relation, Size, Sym, replace, walk
from derive.proof import Proof, prove
from derive.verdict import Counterexample

Status = Literal["checked", "failed", "not checked", "definition", "theorem"]
T = TypeVar("T")

POINTS = 6
_POINTS_ON_EQUATIONS = 9  # their solutions may have several branches, and each should be met
_FEWEST_POINTS = 3
# How often a kink is crossed. A label or another kink may hide a crossing, and one that only one side of the
# line has is the likelier to be a fault.
_SHARED_CROSSINGS, _LONE_CROSSINGS = 2, 6
_FAR = (100.0, 0.01)  # times a symbol's usual scale
_SATURATED = 2000  # digits at which no function of the notation rounds to its limit
# What is tried in the place of an assumption, weakest first, to find how much of it a line needs.
_WEAKER: dict[str, tuple[str, ...]] = {
    **{kind: SYMMETRIES[:k] for k, kind in enumerate(SYMMETRIES)},
    "one-hot": ("probability", "binary"),
    "probability": ("positive",),
}


@dataclass(frozen=True)
class Check:
    """`error` is the largest relative difference that was measured, over `points` points."""

    status: Status
    points: int = 0
    error: float = 0.0
    counterexample: Counterexample | None = None

    @property
    def passed(self) -> bool:
        return self.status == "checked"


def combine(*checks: Check) -> Check:
    """One verdict for a line that makes several claims."""
    for status in ("failed", "not checked"):
        for check in checks:
            if check.status == status:
                return check
    return Check("checked", min(c.points for c in checks), max(c.error for c in checks))


class _Kept(Generic[T]):
    """Each is found when it is first needed: a false line is done with after one."""

    def __init__(self, source: Iterator[T]) -> None:
        self._source, self._found = source, list[T]()

    def __iter__(self) -> Iterator[T]:
        for k in count():
            if k == len(self._found):
                if (found := next(self._source, None)) is None:
                    return
                self._found.append(found)
            yield self._found[k]


class Checker:
    """Compares expressions wherever all the `anchors` are defined and the `given` relations hold.

    To satisfy the given equations, the `unknowns` are moved first, and the data only if that is not enough.
    `assume` overrides symbols' assumptions by name. With `whole`, points are small and in round numbers.
    A `thorough` checker hunts for near misses: it also goes far out, and counts a pole against a claim.
    """

    def __init__(
        self,
        *anchors: Node,
        given: Sequence[Relation] = (),
        unknowns: Sequence[Sym] = (),
        assume: Mapping[str, str | None] | None = None,
        points: int | None = None,
        whole: bool = False,
        true_sizes: bool = False,
        thorough: bool = False,
    ) -> None:
        self.anchors, self.given, self.unknowns = anchors, tuple(given), tuple(unknowns)
        self.assume, self.whole, self.true_sizes, self.thorough = (
            dict(assume or {}),
            whole,
            true_sizes,
            thorough,
        )
        self.sampler = Sampler(anchors, assume, whole, true_sizes, given, unknowns)
        self.wanted = points or (_POINTS_ON_EQUATIONS if self.sampler.relations.equations else POINTS)
        self._asked = points
        self._usual = _Kept(self.sampler.points(self.wanted))
        self._crossings: dict[Node, _Kept[Crossing]] = {}
        self._across: dict[tuple[Node, int], Point | None] = {}
        self._variants: dict[Any, Checker] = {}

    def but(self, *anchors: Node, **changes: Any) -> Checker:
        """A checker with further anchors, or some options changed. It is kept, and with it its points."""
        key = (anchors, *((k, tuple(v.items()) if isinstance(v, dict) else v) for k, v in changes.items()))
        if key not in self._variants:
            names = ("given", "unknowns", "assume", "whole", "true_sizes", "thorough")
            options: dict[str, Any] = {name: getattr(self, name) for name in names} | {"points": self._asked}
            self._variants[key] = Checker(*self.anchors, *anchors, **options | changes)
        return self._variants[key]

    @property
    def usual(self) -> list[Point]:
        return list(self._usual)

    @property
    def satisfiable(self) -> bool:
        """Is there any point at all?"""
        return next(iter(self._usual), None) is not None

    @cached_property
    def _far(self) -> list[Point]:
        symbols = [node for node in walk(*self.anchors, *self.given) if isinstance(node, Sym)]
        return [] if self.usual[0].solved else list(self.sampler.far(self.usual[0], symbols))

    def points(self, *sides: Node) -> Iterator[Point]:
        """The usual points, one on each side of a border that they miss, some beside kinks, and far ones."""
        expressions = (*self.anchors, *sides)
        if not self.satisfiable:
            return
        yield from self._usual
        borders = dict.fromkeys(kinks(*expressions, *self.sampler.relations.definitions.values()))
        if self.thorough:
            own = list(edges(*self.anchors))
            new = (edge for edge in edges(*expressions) if edge not in own)
            borders |= dict.fromkeys(edge for edge in new if not any(self._alike(edge, each) for each in own))
        for argument in borders:
            for sign in (1, -1):
                if (argument, sign) not in self._across:
                    met = any(sign in point.signs(argument) for point in self.usual)
                    self._across[argument, sign] = None if met else self.sampler.across(argument, sign)
                if point := self._across[argument, sign]:
                    yield point
        for crossing in self._crossed(sides):
            yield from filter(self.sampler.allows, crossing.round_points if self.whole else crossing.pair)
        yield from self._far if self.thorough else ()

    def _alike(self, edge: Node, own: Node) -> bool:
        """Is it an edge of the anchors' domain in another spelling? No point lies beyond that."""
        if edge.symbols != own.symbols or not edge.symbols or any(kinks(edge, own)):
            return False
        if closed(edge).shape != closed(own).shape or not all(p.has_value(edge, own) for p in self.usual):
            return False
        pairs = ((point.evaluate(edge), point.evaluate(own)) for point in self.usual)
        return all((np.abs(a - b) <= np.abs(b) * TOLERANCE).all() for a, b in pairs)

    def _crossed(self, sides: Sequence[Node]) -> Iterator[Crossing]:
        """Kinks that coincide, however they are spelled, share their crossings."""
        relations, met = self.sampler.relations, list[Crossing]()
        defined = [
            [v for s, v in relations.definitions.items() if s in relations.reach(side)] for side in sides
        ]
        owned = [
            list(dict.fromkeys(kinks(side, *values))) for side, values in zip(sides, defined, strict=True)
        ]
        for kink in dict.fromkeys(chain(*owned)):
            if kink not in self._crossings:
                self._crossings[kink] = _Kept(self.sampler.crossings(kink, self.usual))
            earlier = [crossing for crossing in met if crossing.crosses(kink)]
            lone = False
            for k, crossing in enumerate(chain(earlier, self._crossings[kink]), 1):
                if crossing not in met:
                    met.append(crossing)
                    yield crossing
                lone = lone or not all(kink in own or any(map(crossing.crosses, own)) for own in owned)
                if k >= (_LONE_CROSSINGS if lone else _SHARED_CROSSINGS):
                    break

    def equal(self, expected: Node, claimed: Node) -> Check:
        """A claim that has no real value where `expected` has one is false there."""
        if expected.shape != claimed.shape and ZERO not in (expected, claimed):
            return Check("failed")
        check = self._compare(expected, claimed, lambda a, b: (a, b))
        if check.status != "failed" or not self._stand_ins:
            return check
        # A line may hold only at the literal size that it was written for.
        if (check := self._compare(self.sized(expected), self.sized(claimed), lambda a, b: (a, b))).passed:
            return check
        if entries(lambda dim: dim if isinstance(dim, int) else 5, expected, claimed) <= MAX_ENTRIES:
            return self.but(points=_FEWEST_POINTS, true_sizes=True).equal(expected, claimed)
        expected, claimed = self.sized(expected), self.sized(claimed)
        numbers = [abs(node.value) for node in walk(expected, claimed) if isinstance(node, Num)]
        hidden = any(number and not 1 / SMALL <= number <= SMALL for number in numbers)
        return Check("not checked") if hidden else check

    def proof(self, expected: Node, claimed: Node) -> Proof:
        """That they are equal as an identity. Sides that differ may still be equal where relations hold."""
        found = prove(expected, claimed, *self.anchors, assume=self.assume)
        return Proof() if found.differs and self.given else found

    @cached_property
    def _stand_ins(self) -> list[int]:
        return [dim for dim in self.sampler.dims if isinstance(dim, int)]

    def sized(self, expression: Node) -> Node:
        """A number that equals a large literal size is read as that size, and so shrinks with it."""
        return replace(expression, {Num(dim): Size(dim) for dim in self._stand_ins})

    def proportional(self, expected: Node, claimed: Node) -> Check:
        """Is `claimed` a multiple of `expected` other than zero, at each point?"""

        def scaled(a: Array, b: Array) -> tuple[Array, Array]:
            pivot = np.argmax(np.abs(a))
            return (a, b * (a.flat[pivot] / b.flat[pivot])) if a.flat[pivot] and b.flat[pivot] else (a, b)

        return self._compare(expected, claimed, scaled)

    def nonnegative(self, expression: Node) -> Check:
        return self._compare(expression, expression, lambda a, _: (np.abs(a), a))

    def takes_both_signs(self, expression: Node, symbols: Sequence[Sym]) -> bool:
        """At the usual points, or where the `symbols` are much larger or smaller."""
        moved = [base.scaled(dict.fromkeys(symbols, k)) for base in islice(self._usual, 1) for k in _FAR]

        def is_negative(side: Node, point: Point) -> bool:
            with suppress(Undefined):
                if self.sampler.allows(point):
                    return (difference(point, lambda at: (np.abs(at(side)), at(side))) or 0) > TOLERANCE
            return False

        return all(
            self.nonnegative(side).status == "failed" or any(is_negative(side, point) for point in moved)
            for side in (expression, -expression)
        )

    def holds(self, relation: Relation) -> Check:
        """An equation or an inequality. A strict inequality is checked as one that is not."""
        sign, left, right = relation.sign, relation.left, relation.right
        if sign == "!=":
            return self._compare(
                left, right, lambda a, b: (np.array([1.0]), np.array([float((a != b).any())]))
            )
        if sign == "=":
            return self.equal(left, right)
        return self.nonnegative(right - left if sign[0] == "<" else left - right)

    def needed(self, holds: Callable[[Checker], Check], *expressions: Node) -> dict[str, str]:
        """The assumptions that a true line uses: those without which it fails."""

        def suffices(name: str, assumption: str | None) -> bool:
            points = 2 * POINTS if assumption == "binary" else _FEWEST_POINTS  # a few labels agree by chance
            relaxed = self.but(assume=self.assume | {name: assumption}, points=points, thorough=False)
            if assumption == SINGULAR:  # where the line lacks a value, and the anchors have one
                return not relaxed.satisfiable or holds(relaxed.but(thorough=True)).passed
            return holds(relaxed).status != "failed"

        used: dict[str, str] = {}
        for symbol in walk(*expressions):
            if isinstance(symbol, Sym) and not isinstance(symbol, Delta) and (own := symbol.assumption):
                tried = [SINGULAR] if own in ("invertible", "full-rank") else [None, *_WEAKER.get(own, ())]
                enough = next((weaker for weaker in tried if suffices(symbol.name, weaker)), own)
                used |= {symbol.name: enough} if enough and enough != SINGULAR else {}
        return used

    def used(self, holds: Callable[[Checker], Check]) -> tuple[Relation, ...]:
        """The given relations that a true line uses. Where there is a choice, the later ones are kept."""
        kept = self.given
        for relation in self.given:
            fewer = tuple(other for other in kept if other is not relation)
            if holds(
                self.but(*sorted(relation.symbols, key=lambda s: s.order), given=fewer, points=_FEWEST_POINTS)
            ).passed:
                kept = fewer
        return kept

    def nonzero(self, holds: Callable[[Checker], Check]) -> list[Sym]:
        """The scalars at whose zero a true line fails. No point is drawn there, so each is tried."""
        scalars = [n for n in walk(*self.given) if type(n) is Sym and n.scalar and not n.assumption]
        at_zero = (
            self.but(given=(Relation("=", s, ZERO), *self.given), points=_FEWEST_POINTS, thorough=False)
            for s in scalars
        )
        return [s for s, checker in zip(scalars, at_zero, strict=True) if holds(checker).status == "failed"]

    def _compare(
        self, expected: Node, claimed: Node, prepare: Callable[[Array, Array], tuple[Array, Array]]
    ) -> Check:
        errors: list[float] = []
        for point in self.points(expected, claimed):
            if not point.has_value(expected):
                continue
            if self.whole and any(touches(point, kink) for kink in kinks(*self.anchors, expected, claimed)):
                continue
            try:
                error = difference(point, lambda evaluate: prepare(evaluate(expected), evaluate(claimed)))
            except Undefined as undefined:
                error = float("inf") if self._counts(undefined, point, claimed) else None
            if error is not None and error > TOLERANCE:
                witness = counterexample(point, expected, claimed, *self.anchors, *self.given)
                return Check("failed", len(errors) + 1, error, witness)
            errors += [] if error is None else [error]
        enough = min(_FEWEST_POINTS, self.wanted)
        # The sides may need other sizes than the anchors do, as the gradient of det(A*X*B) does.
        sides = tuple(side for side in (expected, claimed)[: 2 - self.thorough] if side not in self.anchors)
        if sides and sum(point.has_value(*sides) for point in self.usual) < min(enough, len(self.usual)):
            return self.but(*sides)._compare(expected, claimed, prepare)
        if len(errors) < enough:
            return Check("not checked", len(errors))
        return Check("checked", len(errors), max(errors))

    def _counts(self, undefined: Undefined, point: Point, claimed: Node) -> bool:
        """Is a claim without a value false? A pole may come from rounding, as in 1/(1 - tanh(900))."""
        if not self.thorough or undefined.reason == "large":
            return undefined.reason == "outside"
        again = undefined if point.solved else point.to_digits(_SATURATED).fault(claimed)
        return again is not None and again.reason != "large"
