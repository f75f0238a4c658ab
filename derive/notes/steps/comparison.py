"""One reading of a step, put to the checker."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np

from derive.check.borders import kinks
from derive.check.budget import Exhausted, budget, discount
from derive.check.checker import Check, Checker
from derive.check.comparison import TOLERANCE, difference
from derive.check.draws import Style
from derive.check.evaluate import Undefined
from derive.check.floats import Floats
from derive.check.point import Point
from derive.check.projection import project
from derive.core import indices, nodes
from derive.core.indices import Entry, Index, Kronecker
from derive.core.nodes import ZERO, Node, Num, Relation
from derive.message import Message
from derive.notes import limits
from derive.notes.reading.functions import STEP
from derive.notes.reading.readings import Reading
from derive.notes.steps.evidence import flaw
from derive.notes.steps.senses import View

POINTS = 3
_MISSES = 1  # starts from which the premises may fail to be solved
_LONGEST = 12  # positions that a subscript may name
_ROUGH = 1e-6  # a relative difference above this is no rounding error of float64 or of its differences
_NOISE = 1e-9  # nor is one between sides that are larger than this
_SECOND_ORDER = 3e3  # times those, for differences of differences
# Mixed signs first; then what gives a logarithm, a probability or a determinant a value.
_STYLES = [
    Style(*own)
    for own in ((1.0, 0), (0.6, 0), (0.5, 1), (0.3, 1, True), (0.6, 1), (0.1, 1, True))
    for _ in range(2)
] + [Style(3.0, 1, True)] * 4
_SHOWN = ("number", "neg", "matrix", "list", "'")  # the parts of a result that is written out in digits
_ROUNDING = 0.05  # the relative difference that is allowed in any other
_POSITIVE = Style(0.5, 1, True)
CUT_OFF = Check("not checked")


@dataclass(frozen=True, eq=False)
class Comparison:
    """`assume` gives names a usual condition. `case` is a relation between two indices, such as i ≠ j."""

    reading: Reading
    views: tuple[View, View]
    assume: Mapping[str, str] = field(default_factory=dict)
    case: tuple[str, str, str] | None = None
    points: int = POINTS
    square: tuple[str, ...] = ()  # matrices that are taken to be so, though their sizes have two names
    witness: list[Floats] = field(default_factory=list, init=False)  # a point at which it failed
    flaws: list[Message] = field(default_factory=list, init=False)  # why its agreement is no evidence

    @cached_property
    def _free(self) -> list[Index]:
        return indices.free(self.reading.left, self.reading.right)

    @cached_property
    def _pinned(self) -> dict[Index, Node]:
        """A free k has no k + 1 at the end of its axis, so it is taken at one place in the middle."""
        entries = (node for node in nodes.walk(*self.reading.equations[0]) if isinstance(node, Entry))
        shifts = [found for entry in entries for at in entry.subscripts if (found := indices.offset(at))]
        return {
            index: nodes.number(1 - min(0, *own))
            for index in self._free
            if any(own := [shift for each, shift in shifts if each is index])
        }

    def compared(self, node: Node, side: int) -> Node:
        """With a value for each value of the step's free indices."""
        other = self.reading.equations[0][1 - side]
        node = self.views[side](nodes.zero(other.shape) if node is ZERO else node)
        named = {index.name: index for index in self._free}
        if self.case and self.case[0] in named and self.case[2] in named:
            same = Kronecker(named[self.case[0]], named[self.case[2]])
            node = (same if self.case[1] == "=" else nodes.ONE - same) * node
        for index, position in self._pinned.items():
            node = indices.placed(node, index, position)
        return indices.closed(node, self._free)

    @cached_property
    def sides(self) -> tuple[Node, Node]:
        return self.compared(self.reading.left, 0), self.compared(self.reading.right, 1)

    @cached_property
    def checker(self) -> Checker:
        reading = self.reading
        given = [Relation("=", *((b, a) if a is ZERO else (a, b))) for a, b in reading.equations[1:]]
        given += [Relation("=", reading.arrays[STEP], ZERO)] if STEP in reading.arrays else []
        context = reading.wording.resolver.context
        wanted = {name.lower() for name in context.unknowns}
        unknowns = [sym for name, sym in reading.arrays.items() if name.lower() in wanted]
        return Checker(
            *self.sides,
            given=list(dict.fromkeys(given)),
            unknowns=unknowns,
            assume=self.assume,
            points=self.points,
        )

    @cached_property
    def check(self) -> Check:
        try:
            with budget(limits.SOLVING if self.reading.equations[1:] else limits.COMPARISON):
                return self._check()
        except Exhausted:
            return CUT_OFF

    def _check(self) -> Check:
        """Most readings fail, and float64 shows that at once.

        One that does not is put to the exact evaluator.
        """
        if self.is_rounded:
            return self._to_digits_shown()
        visited = list[Floats]()
        for floats, agrees in islice(self._rough(), self.points):
            if not agrees:
                self.witness[:] = [floats]
                return Check("failed")
            visited.append(floats)
        if len(agreed := [floats.point for floats in visited]) < min(self.points, POINTS):
            return Check("not checked")

        def vanishes(node: Node) -> bool:
            return all(np.abs(floats(node)).max() < _NOISE for floats in visited)

        if found := flaw(self.reading, bool(self.assume), vanishes):
            self.flaws.append(found)
            return Check("not checked")
        if next(kinks(*self.sides), None) is not None:
            with discount(limits.KINK_DISCOUNT):
                check = self.checker.equal(*self.sides)
            if check.status == "failed" or not self.reading.equations[1:]:
                self.witness[:] = [Floats(agreed[0])]
                return check
        error = next(filter(lambda error: error is not None, map(self._error, self._exact(agreed))), None)
        return (
            Check("not checked")
            if error is None or error > TOLERANCE
            else Check("checked", len(agreed), error)
        )

    @cached_property
    def fails_for_numbers(self) -> bool:
        """With every size 1, where transposes, orders and shapes make no difference."""
        if self.check.status != "failed" or self.reading.equations[1:]:
            return False
        (start,) = self.positive_points(1)
        shapes = {node.shape for node in nodes.walk(*self.sides) if not isinstance(node, nodes.Sym)}
        if any(dim != 1 and dim not in start.sizes for shape in shapes for dim in shape):
            return False
        left, right = map(Floats(replace(start, sizes=dict.fromkeys(start.sizes, 1))), self.sides)
        return bool(np.isfinite(left).all() and np.isfinite(right).all()) and not agree(
            left, right, self.slack
        )

    @cached_property
    def slack(self) -> float:
        outer = (node for node in nodes.walk(*self.sides) if isinstance(node, nodes.Derivative))
        nested = any(isinstance(inner, nodes.Derivative) for node in outer for inner in nodes.walk(node.arg))
        return _SECOND_ORDER if nested else 1

    def positive_points(self, count: int) -> list[Point]:
        return [replace(self.checker.sampler.start(seed), usual=_POSITIVE) for seed in range(count)]

    @cached_property
    def values(self) -> tuple[np.ndarray, np.ndarray]:
        """Where it failed, or of sides that have no symbols."""
        floats = self.witness[0] if self.witness else Floats(self.checker.sampler.start(0))
        return floats(self.sides[0]), floats(self.sides[1])

    @cached_property
    def is_rounded(self) -> bool:
        return self.reading.wording.resolver.plan.worked and not any(side.symbols for side in self.sides)

    def _to_digits_shown(self) -> Check:
        """A worked example rounds as it goes, so each number with a point may be off in its last digit."""
        trees = self.reading.wording.resolver.plan.trees
        digits = [
            len(part.token.partition(".")[2])
            for tree in trees[1:2]
            for part in tree.walk()
            if part.kind == "number" and "." in part.token
        ]
        left, right = self.values
        slack = 10.0 ** -max([*digits, 2]) * (1 if len(digits) == 1 else 2 * max(1, np.abs(left).max()))
        if any(part.kind not in _SHOWN for part in trees[1].walk()):  # its digits say nothing of its size
            slack = min(slack, _ROUNDING * np.abs(left).max() + _NOISE)
        return Check("checked" if np.abs(left - right).max() <= slack else "not checked", 1)

    def _exact(self, agreed: list[Point]) -> Iterator[Point]:
        """The floats have tried several sizes, so the smallest will do here."""
        sampler, first = self.checker.sampler, agreed[0]
        if sampler.relations.equations:
            yield from (
                point
                for rough in agreed
                for point in islice(project(rough, sampler.relations, list(rough.solved)), 1)
            )
            return
        yield from (
            [replace(first, sizes=dict.fromkeys(first.sizes, 2))]
            if all(isinstance(dim, str) for dim in first.sizes)
            else []
        )
        yield from agreed

    def _error(self, point: Point) -> float | None:
        try:
            return difference(point, lambda evaluate: (evaluate(self.sides[0]), evaluate(self.sides[1])))
        except Undefined:
            return None

    def _rough(self) -> Iterator[tuple[Floats, bool]]:
        """The points at which both sides have a value, each with whether they agree there."""
        sampler, misses = self.checker.sampler, 0
        for point in self._starts():
            floats = Floats(point)
            if not all(
                np.isfinite(floats(node)).all() for node in (*self.sides, *sampler.relations.equations)
            ):
                continue
            if sampler.relations.equations:
                if not (moved := next(project(point, sampler.relations, sampler.unknowns, rough=True), None)):
                    if (misses := misses + 1) > _MISSES:
                        return
                    continue
                floats = Floats(moved)
            left, right = map(floats, self.sides)
            if np.isfinite(left).all() and np.isfinite(right).all():
                yield floats, agree(left, right, self.slack)

    def _starts(self) -> Iterator[Point]:
        """Their sizes turn round from one to the next. An entry such as x_3 needs its place."""
        least = {
            dim: int(at.value) + 1
            for node in nodes.walk(*self.sides)
            if isinstance(node, Entry)
            for at, dim in zip(node.subscripts, indices.axes(node.arg.shape), strict=False)
            if isinstance(at, Num) and 1 < at.value < _LONGEST
        }
        for seed, style in enumerate(_STYLES):
            start = self.checker.sampler.start(seed)
            for name in self.square:
                rows, columns = self.reading.arrays[name].shape
                start = replace(start, sizes={**start.sizes, columns: start.size(rows)})
            yield replace(
                start,
                usual=style,
                sizes={dim: size + least.get(dim, 2) - 2 for dim, size in start.sizes.items()},
            )


def agree(left: np.ndarray, right: np.ndarray, slack: float = 1) -> bool:
    return bool(np.abs(left - right).max() <= slack * max(_ROUGH * np.abs(left).max(), _NOISE))
