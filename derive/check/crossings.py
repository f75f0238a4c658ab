"""Points just on either side of a kink, which tell it from any other kink that does not coincide with it.

A point is moved along a line. Float64 finds where an entry of the kink's argument changes sign, and
Newton's method in full precision closes in on that place.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import count, islice
from typing import Any

import numpy as np

from derive.check.borders import marks
from derive.check.draws import admits
from derive.check.evaluate import DIGITS, Undefined
from derive.check.floats import Floats
from derive.check.point import Point
from derive.check.projection import project
from derive.check.relations import Relations
from derive.core.indices import Labels, closed
from derive.core.nodes import LABELS, SYMMETRIES, Node, Reduce, Sym, hadamard, number

_BESIDE = 1e-18  # how far each point is from the kink, as a share of the number that moved
_STEPS_AWAY = 1e5  # the least distance from the kink, in steps of the evaluator's central differences
_BITS = 100  # of a position on a line: few enough that probabilities still add up to exactly 1
_NOISE = 1e-80  # a root below this share of its bracket is zero
_MAGNITUDES = (1e-12, 1e-6, 1e-3, 0.03, 0.2, 0.6, 1.5, 4, 15, 100, 1e4, 1e12)
_UNROUND = 1.0123  # keeps the scan off round thresholds, where it would see no change of sign
_ZOOMS, _ZOOM_POINTS, _DIP = 10, 18, 30  # a dip is followed if it is within _DIP times its depth of zero
_NEWTON_STEPS = 60
_CHOOSY = 4  # lines that may miss the wanted row before any row will do
_LINES, _FRUITLESS = 30, 12  # that are tried for one kink; and that may give nothing before it is given up
_ON_EQUATIONS = Fraction(1, 10_000)  # from the kink: the differences for their Jacobian must not reach it
_PROJECTIONS = 4
_SHOWN_DIGITS = 12  # of a counterexample
_PROBES, _WOBBLE = 8, 1e-14  # a point that is this close to a kink, for its size, reads as on it
_DISCRETE = (*LABELS, "one-hot", "orthonormal")


@dataclass(frozen=True, eq=False)
class Line:
    """At position t, each symbol in `moves` is its origin plus t times its direction."""

    base: Point
    moves: Mapping[Sym, tuple[np.ndarray, np.ndarray]]
    signed: bool = True  # t may be negative

    def at(self, t: Any, digits: int = DIGITS) -> Point:
        moved = {s: origin.astype(object) + way.astype(object) * t for s, (origin, way) in self.moves.items()}
        return replace(self.base, placed=moved, digits=digits)

    def admits(self, t: float) -> bool:
        kinds = ((s, kind) for s in self.moves if (kind := self.base.assumption(s)))
        inside = (admits(self.moves[s][0] + t * self.moves[s][1], kind) for s, kind in kinds)
        return (self.signed or t > 0) and all(inside)

    def scan(self, kink: Node, positions: np.ndarray) -> np.ndarray:
        """A row of the kink's entries for each position."""
        moved = {s: origin + np.multiply.outer(positions, way) for s, (origin, way) in self.moves.items()}
        return Floats(self.base, moved)(kink)


@dataclass(frozen=True, eq=False)
class Crossing:
    """A kink lies between the two points of `pair`; if they are on a `line`, at this `position`."""

    pair: tuple[Point, Point]
    line: Line | None = None
    position: float = 0.0

    def crosses(self, kink: Node) -> bool:
        if not all(point.has_value(kink) for point in self.pair):
            return False
        if not self.position and min(marks(kink), default=1) < _BESIDE:
            return False  # it may lie between the two points and yet not at zero
        before, after = (point.evaluate(kink) for point in self.pair)
        return bool((before * after < 0).any())

    @cached_property
    def round_points(self) -> list[Point]:
        """Ever closer on both sides, in as few decimal digits as that takes."""
        if self.line is None:
            return list(self.pair)
        t, found = self.position, dict[float, None]()
        leading = math.floor(math.log10(abs(t))) if t else 0
        for place in range(leading, leading - _SHOWN_DIGITS, -1):
            nearest = round(t / 10.0**place)
            found |= dict.fromkeys(float(f"{nearest + k}e{place}") for k in (0, -1, 1))
        mp = self.line.base.evaluate.mp
        return [self.line.at(mp.mpf(t), self.pair[0].digits) for t in found if t and self.line.admits(t)]


def crossings(kink: Node, bases: Sequence[Point], symbols: Sequence[Sym]) -> Iterator[Crossing]:
    """By moving `symbols`. A label may hide a crossing, so the first two are in rows whose labels differ."""
    movable = [s for s in symbols if not isinstance(s, Labels) and bases[0].assumption(s) not in _DISCRETE]
    rng, found, fruitless, grid = random.Random(0), 0, 0, _grid(kink)
    for turn in range(_LINES if movable else 0):
        choosy = found < 2 and fruitless < _CHOOSY
        line = _line(bases[0 if choosy else turn % len(bases)], movable, turn, rng)
        rows = line.base.size(closed(kink).shape[0])
        row = (found % rows, rows) if choosy else (0, 1)
        positions = np.array([t for t in grid if line.admits(t)])
        bracket = _bracket(line, kink, positions, row, rng) if len(positions) > 1 else None
        if bracket and (crossing := _closed_in(line, kink, *bracket)):
            found, fruitless = found + 1, 0
            yield crossing
        elif (fruitless := fruitless + 1) == _FRUITLESS:
            return


def crossings_on(relations: Relations, kink: Node, bases: Sequence[Point]) -> Iterator[Crossing]:
    """Where equations must hold, one more is solved with them: that an entry of the kink is nearly zero."""
    whole, rng = closed(kink), random.Random(0)
    chosen = Sym("chosen entry", whole.shape, "binary")
    movable = [s for s in relations.reach(kink, *relations.equations) if isinstance(s, Sym)]
    for base in bases[:_PROJECTIONS]:
        if not base.has_value(whole):
            continue
        mask = np.zeros(base.evaluate(whole).shape)
        mask.flat[rng.randrange(mask.size)] = 1
        start, pair = replace(base, placed={chosen: mask}), list[Point]()
        for offset in (_ON_EQUATIONS, -_ON_EQUATIONS):
            near = relations.with_equation(Reduce("sum", hadamard(chosen, whole)) - number(offset))
            pair += islice(project(start, near, movable, subsets=1), 1)
        if pair:  # the equations may have no solution on one side
            yield Crossing((pair[0], pair[-1]))


def touches(point: Point, kink: Node) -> bool:
    """Is it on the kink, as far as its printed digits tell?"""
    if 0 in point.signs(kink):
        return True
    rng = np.random.default_rng(0)
    values = {s: point.floats(s) for s in kink.symbols if isinstance(s, Sym) and point.has_value(s)}
    near = {
        s: array * (1 + _WOBBLE * rng.standard_normal((_PROBES, *array.shape)))
        for s, array in sorted(values.items(), key=lambda item: item[0].order)
        if not isinstance(s, Labels) and point.assumption(s) not in _DISCRETE
    }
    table = Floats(point, near)(kink)
    return bool(((table.min(axis=0) <= 0) & (table.max(axis=0) >= 0)).any())


def _grid(kink: Node) -> list[float]:
    """The kink's own constants say where to look. Probabilities also end at 1."""
    own = [size * k for mark in marks(kink) for size in (mark, 1 / mark) for k in (0.5, 2)]
    sizes = {size * _UNROUND for size in (*_MAGNITUDES, *own)}
    return sorted({*sizes, *(-size for size in sizes), 1 - _MAGNITUDES[0]})


def _line(base: Point, symbols: Sequence[Sym], turn: int, rng: random.Random) -> Line:
    """One entry moves. At every third turn whole arrays are scaled, as a threshold on a norm needs."""
    scalable = [s for s in symbols if base.assumption(s) != "probability"]
    if turn % 3 == 2 and scalable:
        chosen = scalable if turn % 2 == 0 else [rng.choice(scalable)]
        return Line(base, {s: (np.zeros_like(base.floats(s)), base.floats(s)) for s in chosen}, signed=False)
    symbol = symbols[(turn - turn // 3) % len(symbols)]
    origin, assumption = base.floats(symbol).copy(), base.assumption(symbol)
    way, cell = np.zeros_like(origin), tuple(map(rng.randrange, origin.shape))
    way[cell] = 1
    if assumption in SYMMETRIES:
        way = np.maximum(way, way.swapaxes(-1, -2))
    origin[way == 1] = 0
    if assumption == "probability":  # the others in its row share what is left, in exact binary fractions
        row: Any = (*cell[:-2], slice(None), 0) if origin.shape[-1] == 1 else cell[:-1]
        unit = 2.0 ** (-5 if base.whole else -40)
        shares = np.ceil(origin[row] / (origin[row].sum() or 1) / unit) * unit
        shares[np.argmax(shares)] += 1 - shares.sum()
        origin[row], way[row] = shares, way[row] - shares
    return Line(base, {symbol: (origin, way)})


def _bracket(
    line: Line, kink: Node, positions: np.ndarray, row: tuple[int, int], rng: random.Random
) -> tuple[int, float, float] | None:
    """An entry in the `row` (which one, and of how many), and two positions at which it has opposite signs.

    Where there are none, the scan closes in on a dip towards zero, such as that of abs(r) - 0.001.
    """
    for _ in range(_ZOOMS):
        table = line.scan(kink, positions)
        width = table.shape[1] // row[1]
        table = table[:, row[0] * width :][:, :width]
        signs = np.sign(table)
        if changes := np.argwhere(signs[:-1] * signs[1:] < 0).tolist():
            k, entry = rng.choice(changes)
            return row[0] * width + entry, positions[k], positions[k + 1]
        heights = np.abs(np.where(np.isfinite(table), table, np.nan))
        before, here, after = heights[:-2], heights[1:-1], heights[2:]
        deep = here / _DIP < np.maximum(before, after) - here
        if not (dips := np.argwhere((here < before) & (here <= after) & deep).tolist()):
            return None
        k, _ = rng.choice(dips)
        positions = np.linspace(positions[k], positions[k + 2], _ZOOM_POINTS)
    return None


def _closed_in(line: Line, kink: Node, entry: int, start: float, end: float) -> Crossing | None:
    """The pair around each estimate gives Newton's next step. One that leaves the bracket bisects it."""
    mp = line.base.evaluate.mp
    low, high = mp.mpf(start), mp.mpf(end)
    try:
        below, above = (line.at(t).evaluate(kink).flat[entry] for t in (low, high))
        if below * above >= 0:
            return None
        t = low - below * (high - low) / (above - below)
        for _ in range(_NEWTON_STEPS):
            t = mp.zero if abs(t) < _NOISE * (end - start) else t
            reach = _BESIDE * (abs(t) or 1)
            with mp.workprec(_BITS):
                ends = t - reach, t + reach
            # The step of a central difference is 10^(-digits/4), and must not reach the kink.
            digits = next(k for k in count(DIGITS, DIGITS) if reach > _STEPS_AWAY * mp.mpf(10) ** (-k // 4))
            pair = line.at(ends[0], digits), line.at(ends[1], digits)
            before, after = (mp.mpf(point.evaluate(kink).flat[entry]) for point in pair)
            if before * after < 0:
                return Crossing(pair, line, float(t)) if all(line.admits(float(t)) for t in ends) else None
            low, high = (t, high) if before * below > 0 else (low, t)
            newton = ends[0] - before * (ends[1] - ends[0]) / (after - before) if after != before else low
            t = newton if low < newton < high else (low + high) / 2
    except Undefined:
        pass
    return None
