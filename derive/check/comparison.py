"""Two sides at one point: whether they differ, and the counterexample if they do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from derive.check.evaluate import DIGITS, Array, Evaluator, Undefined
from derive.check.point import Point
from derive.core.nodes import Delta, Node, Size, walk
from derive.verdict import Counterexample

TOLERANCE = 1e-35
_STEADY = 1e-6  # a difference that changes by less than this share with the precision is real
_SHOWN = 6  # digits of a value that was solved for

Sides = Callable[[Evaluator], tuple[Array, Array]]


def difference(point: Point, both_sides: Sides) -> float | None:
    """The relative difference of two sides, or None if no precision settles it.

    Rounding noise shrinks when the precision is raised and a real difference does not, so no absolute
    tolerance is needed, however small the sides are.
    """
    if point.solved:
        return _difference_when_solved(point, both_sides)
    digits, gaps = point.digits, list[Any]()
    for _ in range(3):
        gap, scale = _gap(point.to_digits(digits) if gaps else point, both_sides)
        if gap <= scale * TOLERANCE:
            return float(gap / scale) if gap else 0.0
        if gaps and abs(gap - gaps[-1]) <= gap * _STEADY:
            return float(gap / scale)
        gaps.append(gap)
        if len(gaps) == 1 and (span := point.evaluate.span()) > 6 * DIGITS:
            return None
        digits += DIGITS * (1 + (3 * span // DIGITS if len(gaps) == 1 else 1))
    return 0.0 if gaps[2] < gaps[1] * 1e-20 else None


def _difference_when_solved(point: Point, both_sides: Sides) -> float | None:
    """Such a point has no more digits to give, so noise is told by rounding it to fewer."""
    gap, scale = _gap(point, both_sides)
    if gap <= scale * TOLERANCE:
        return float(gap / scale) if gap else 0.0
    rounded, _ = _gap(point.to_digits(DIGITS // 2), both_sides)
    if abs(gap - rounded) <= gap * _STEADY:
        return float(gap / scale)
    return 0.0 if gap < TOLERANCE else None


def _gap(point: Point, both_sides: Sides) -> tuple[Any, Any]:
    left, right = both_sides(point.evaluate)
    return np.abs(left - right).max(), max(np.abs(left).max(), np.abs(right).max())


def plain(array: np.ndarray) -> Any:
    """A float, a list or nested lists, as the array is a scalar, a column or has more axes."""
    values = np.array(array, dtype=float)
    return (
        values.item()
        if values.shape == (1, 1)
        else (values[:, 0] if values.shape[1:] == (1,) else values).tolist()
    )


def counterexample(point: Point, expected: Node, claimed: Node, *context: Node) -> Counterexample:
    """A side that is undefined at the point is None."""

    def value(node: Node) -> Any:
        try:
            values = point.evaluate(node).astype(float)
        except Undefined:
            return None
        if point.solved or point.defined:
            values[np.abs(values) < TOLERANCE] = 0  # what is left of a zero that a relation brings about
        if node not in (expected, claimed) and (node in point.solved or node in point.defined):
            values = np.vectorize(lambda x: float(f"{x:.{_SHOWN}g}"))(values)
        return plain(values)

    used = expected.symbols.union(claimed.symbols, *(node.symbols for node in context))
    symbols = sorted(used, key=lambda symbol: (isinstance(symbol, Delta), symbol.name))
    evident = {dim for symbol in symbols for dim in symbol.shape}
    counts = [node.dim for node in walk(expected, claimed) if isinstance(node, Size)]
    sizes = {str(dim): point.size(dim) for dim in counts if dim not in evident}
    values = {"d" * isinstance(symbol, Delta) + symbol.name: value(symbol) for symbol in symbols}
    return Counterexample(values | sizes, value(expected), value(claimed))
