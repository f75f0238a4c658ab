"""The curvature that a loss has on average where too few rows show it, as at the quantile loss's kink.

Each row's second derivative is replaced by its mean over scores near the row's own, which is a difference of
first derivatives (Powell's estimator). The width is Hall and Sheather's.
"""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from derive.codegen import support
from numeric.models.influence import Influence, RowFunction, Values

_SAMPLE = 10_000  # rows, from which the width is chosen
_NEWTON_STEPS = 8  # towards a kink. One reaches it if its argument is linear in the score
_ON_KINK = 1e-7  # a distance, as a share of the typical one
_LEAST_JUMP = 1e-3  # as a share of the typical derivative
# A normal density is a mixture of uniform ones whose half-widths are χ-distributed with 3 degrees of freedom.
_HALF_WIDTHS = np.sqrt(special.chdtri(3, np.arange(1, 8, 2) / 8))


class NoDensity(Exception):
    """The rows do not show how dense they are at the kink. `reason` is an entry of the catalogue."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class Smoothing(NamedTuple):
    correction: np.ndarray  # of the Hessian by the coefficients
    near: float  # a row within this distance of a kink is on it


def smoothing(influence: Influence) -> Smoothing | None:
    """None if the Hessian will do: the derivative does not jump, and enough rows have curvature."""
    shares, size = influence.shares, influence.layout.spans[0].stop
    kinks = [kink for kink in shares.kinks if shares.scores in kink.node.symbols]
    if not kinks:
        return None
    stride = -(-influence.rows // _SAMPLE)
    distances, slopes, curvatures, repeats = influence.fold(
        partial(_of_rows, influence, kinks), stride, [np.append] * 4
    )
    if not (finite := np.abs(distances[np.isfinite(distances)])).size:
        return None
    near, count = _ON_KINK * np.quantile(finite, 0.9), repeats.mean() * influence.rows
    (jump,) = influence.fold(partial(_largest_jump, influence, kinks, near), stride, [np.maximum])
    jumps = jump > _LEAST_JUMP * np.abs(slopes).sum() / repeats.sum()
    weights = repeats / repeats.sum()
    window = max(_window(distances, weights, near, count), 4 * size / count)
    # Kish's effective share of the rows: for Huber's loss, those within delta.
    if not jumps and curvatures.sum() ** 2 / np.sum(curvatures**2 / weights) >= min(window, 1) / 2:
        return None
    if any(set(kink.problem.variables) != {shares.scores} for kink in shares.kinks):
        raise NoDensity("models.moving-kink")
    width = _width(np.abs(distances), weights, near, window, size)
    return Smoothing(influence.fold(partial(_correction, influence, near, width))[0], near)


def _window(distances: np.ndarray, weights: np.ndarray, near: float, count: float) -> float:
    """Hall and Sheather's share of the rows, for an interval at the level 0.95."""
    above = weights[distances > near].sum() + weights[np.abs(distances) <= near].sum() / 2
    z = special.ndtri(np.clip(above, 1 / count, 1 - 1 / count))
    squared_density = np.exp(-(z**2)) / (2 * np.pi)
    return 2 * (1.5 * special.ndtri(0.975) ** 2 * squared_density / (2 * z**2 + 1) / count) ** (1 / 3)


def _width(distances: np.ndarray, weights: np.ndarray, near: float, window: float, size: int) -> float:
    """The standard deviation of an interval about the kink that holds the share `window` of the rows.

    The fit draws a row onto the kink for each coefficient, and those do not count.
    """
    on_kink = distances <= near
    if np.count_nonzero(on_kink) > 2 * size and weights[on_kink].sum() > window / 2:
        raise NoDensity("models.ties")
    order = np.flatnonzero(~on_kink)[np.argsort(distances[~on_kink])]
    place = np.searchsorted(np.cumsum(weights[order]), window * (1 - _ON_KINK))
    if place == len(order) or np.isinf(distances[order[place]]):
        raise NoDensity("models.few-near")
    return float(distances[order[place]] / np.sqrt(3))


def _moved(influence: Influence, values: Values, by: Any) -> Values:
    name = influence.shares.scores.name
    return values | {name: values[name] + by}


def _distance(influence: Influence, kink: RowFunction, values: Values) -> np.ndarray:
    """How far each score is above the kink; infinite if it has none."""
    scores = values[influence.shares.scores.name]
    distance = np.zeros(len(scores))
    for _ in range(_NEWTON_STEPS):
        moved = _moved(influence, values, -distance)
        u = kink.at(moved)
        step = np.nan_to_num(u / influence.by_score(kink, moved), nan=0, posinf=0, neginf=0)
        distance = distance + step
        if np.all(np.abs(step) <= _ON_KINK**2 * (np.abs(scores) + np.abs(distance))):
            break
    return np.where((u != 0) & (distance == 0), np.inf, distance)


def _of_rows(influence: Influence, kinks: list[RowFunction], values: Values) -> tuple[np.ndarray, ...]:
    """The distance from the nearest kink, the first and second derivatives, and the weight."""
    shares, distances = influence.shares, np.array([_distance(influence, kink, values) for kink in kinks])
    nearest = np.take_along_axis(distances, np.abs(distances).argmin(axis=0)[None], 0)[0]
    return (
        nearest,
        shares.slope.at(values),
        influence.by_score(shares.slope, values),
        influence.repeats(values),
    )


def _rise(influence: Influence, values: Values, step: Any) -> np.ndarray:
    """Of each row's derivative, from `step` below its score to `step` above."""
    step = step + 4 * np.spacing(np.abs(values[influence.shares.scores.name]))
    below, above = (influence.shares.slope.at(_moved(influence, values, side * step)) for side in (-1, 1))
    return above - below


def _largest_jump(
    influence: Influence, kinks: list[RowFunction], near: float, values: Values
) -> tuple[float]:
    at_kinks = (_moved(influence, values, -_distance(influence, kink, values)) for kink in kinks)
    rises = [_rise(influence, each, near) / influence.repeats(values) for each in at_kinks]
    return (np.max(np.abs(rises), where=np.isfinite(rises), initial=0),)


def _correction(influence: Influence, near: float, width: float, values: Values) -> tuple[np.ndarray]:
    # The fit drew some rows onto the kink. Counted whole they shrink the errors; left out, they swell them.
    X, drawn = values[influence.shares.design.name], _rise(influence, values, near) / 2
    mean = sum((_rise(influence, values, h) - drawn) / (2 * h) for h in width * _HALF_WIDTHS) / len(
        _HALF_WIDTHS
    )
    change = influence.sign * (mean - influence.by_score(influence.shares.slope, values))
    return (support.weighted_gram(X, change),)
