"""Is this line true? Both sides are evaluated to 50 digits at several points of the domain.

Agreement is overwhelming evidence, not a proof.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from derive.check.evaluate import DIGITS, Array, Evaluator, Undefined
from derive.check.points import MAX_ENTRIES, SMALL, Point, Sampler, edges, entries, kinks, sides
from derive.core.nodes import SCALAR, SYMMETRIES, ZERO, Delta, Node, Num, Size, Sym, replace, walk
from derive.verdict import Counterexample

Status = Literal["checked", "failed", "not checked", "definition", "theorem"]

POINTS = 6
TOLERANCE = 1e-35
_FEWEST_POINTS = 3
_SATURATED = 2000  # digits at which no function of the notation rounds to its limit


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


class Checker:
    """Compares expressions wherever all the `anchors` are defined.

    `assume` overrides symbols' assumptions by name. With `whole`, points are small and in round numbers.
    A `thorough` checker hunts for near misses: it also goes far out, and counts a pole against a claim.
    """

    def __init__(
        self,
        *anchors: Node,
        assume: Mapping[str, str | None] | None = None,
        points: int = POINTS,
        whole: bool = False,
        true_sizes: bool = False,
        thorough: bool = False,
    ) -> None:
        self.anchors, self.assume, self.wanted = anchors, dict(assume or {}), points
        self.whole, self.true_sizes, self.thorough = whole, true_sizes, thorough
        self.sampler = Sampler(anchors, assume, whole, true_sizes)
        self._across: dict[tuple[Node, int], Point | None] = {}
        self._relaxed: dict[tuple[str, str | None], Checker] = {}

    def but(self, **changes: Any) -> Checker:
        """A checker on the same anchors, with some options changed."""
        options = {name: getattr(self, name) for name in ("assume", "whole", "true_sizes", "thorough")}
        options["points"] = self.wanted
        return Checker(*self.anchors, **options | changes)

    @cached_property
    def usual(self) -> list[Point]:
        return self.sampler.points(self.wanted)

    @cached_property
    def _far(self) -> list[Point]:
        symbols = [node for node in walk(*self.anchors) if isinstance(node, Sym)]
        return list(self.sampler.far(self.usual[0], symbols))

    def points(self, *expressions: Node) -> Iterator[Point]:
        """The usual points, then one for each side of a kink that none of them is on, then the far ones."""
        if not self.usual:
            return
        yield from self.usual
        borders = dict.fromkeys(kinks(*expressions))
        if self.thorough:
            own = set(edges(*self.anchors))
            borders |= dict.fromkeys(edge for edge in edges(*expressions) if edge not in own)
        for argument in borders:
            for sign in (1, -1):
                if (argument, sign) not in self._across:
                    met = any(sign in sides(point, argument) for point in self.usual)
                    self._across[argument, sign] = None if met else self.sampler.across(argument, sign)
                if point := self._across[argument, sign]:
                    yield point
        yield from self._far if self.thorough else ()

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
            return (a, b * (a.flat[pivot] / b.flat[pivot])) if b.flat[pivot] else (a, b)

        return self._compare(expected, claimed, scaled)

    def nonnegative(self, expression: Node) -> Check:
        return self._compare(expression, expression, lambda a, _: (np.abs(a), a))

    def needed(self, holds: Callable[[Checker], Check], *expressions: Node) -> dict[str, str]:
        """The assumptions that a true line uses: those without which it fails."""
        used: dict[str, str] = {}
        for symbol in walk(*expressions):
            if isinstance(symbol, Sym) and not isinstance(symbol, Delta) and symbol.assumption:
                weaker = SYMMETRIES[: SYMMETRIES.index(symbol.assumption)] if symbol.symmetric else ()
                enough = next(
                    (w for w in (None, *weaker) if holds(self._with(symbol.name, w)).status != "failed"),
                    symbol.assumption,
                )
                used |= {symbol.name: enough} if enough else {}
        return used

    def _with(self, name: str, assumption: str | None) -> Checker:
        if (name, assumption) not in self._relaxed:
            self._relaxed[name, assumption] = Checker(
                *self.anchors, assume=self.assume | {name: assumption}, points=_FEWEST_POINTS
            )
        return self._relaxed[name, assumption]

    def _compare(
        self, expected: Node, claimed: Node, prepare: Callable[[Array, Array], tuple[Array, Array]]
    ) -> Check:
        errors: list[float] = []
        for point in self.points(*self.anchors, expected, claimed):
            try:
                point.evaluate(expected)
            except Undefined:
                continue
            if self.whole and any(_touches_zero(point, kink) for kink in kinks(*self.anchors, claimed)):
                continue
            try:
                error = _difference(point, lambda evaluate: prepare(evaluate(expected), evaluate(claimed)))
            except Undefined as undefined:
                error = float("inf") if self._counts(undefined, point, claimed) else None
            if error is not None and error > TOLERANCE:
                witness = counterexample(point, expected, claimed, *self.anchors)
                return Check("failed", len(errors) + 1, error, witness)
            errors += [] if error is None else [error]
        if len(errors) < min(_FEWEST_POINTS, self.wanted):
            return Check("not checked", len(errors))
        return Check("checked", len(errors), max(errors))

    def _counts(self, undefined: Undefined, point: Point, claimed: Node) -> bool:
        """Is a claim without a value false? A pole may come from rounding, as in 1/(1 - tanh(900))."""
        if not self.thorough or undefined.reason == "large":
            return undefined.reason == "outside"
        try:
            Evaluator(point, _SATURATED)(claimed)
        except Undefined as again:
            return again.reason != "large"
        return False


def _touches_zero(point: Point, argument: Node) -> bool:
    try:
        return not all(point.evaluate(argument).flat)
    except Undefined:
        return False


def _difference(point: Point, both_sides: Callable[[Evaluator], tuple[Array, Array]]) -> float | None:
    """The relative difference of two sides, or None if no precision settles it.

    Rounding noise shrinks when the precision is raised and a real difference does not, so no absolute
    tolerance is needed, however small the sides are.
    """
    evaluator, gaps = point.evaluate, list[Any]()
    for _ in range(3):
        left, right = both_sides(evaluator)
        gap, scale = np.abs(left - right).max(), max(np.abs(left).max(), np.abs(right).max())
        if gap <= scale * TOLERANCE:
            return float(gap / scale) if gap else 0.0
        if gaps and abs(gap - gaps[-1]) <= gap * 1e-6:
            return float(gap / scale)
        gaps.append(gap)
        if len(gaps) == 1 and (span := evaluator.span()) > 6 * DIGITS:
            return None
        evaluator = Evaluator(
            point, evaluator.mp.dps + DIGITS * (1 + (3 * span // DIGITS if len(gaps) == 1 else 1))
        )
    return 0.0 if gaps[2] < gaps[1] * 1e-20 else None


def plain(array: np.ndarray, node: Node) -> Any:
    """A float, a list or a list of rows, as the node is a scalar, a column or a matrix."""
    values = np.array(array, dtype=float)
    return (
        values.item() if node.shape == SCALAR else (values[:, 0] if node.shape[1] == 1 else values).tolist()
    )


def counterexample(point: Point, expected: Node, claimed: Node, *context: Node) -> Counterexample:
    """A side that is undefined at the point is None."""

    def value(node: Node) -> Any:
        try:
            return plain(point.evaluate(node), node)
        except Undefined:
            return None

    used = expected.symbols.union(claimed.symbols, *(node.symbols for node in context))
    symbols = sorted(used, key=lambda symbol: (isinstance(symbol, Delta), symbol.name))
    evident = {dim for symbol in symbols for dim in symbol.shape}
    counts = [node.dim for node in walk(expected, claimed) if isinstance(node, Size)]
    sizes = {str(dim): point.size(dim) for dim in counts if dim not in evident}
    values = {"d" * isinstance(symbol, Delta) + symbol.name: value(symbol) for symbol in symbols}
    return Counterexample(values | sizes, value(expected), value(claimed))
