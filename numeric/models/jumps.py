"""The curvature that a loss has on average where its derivative jumps, as the quantile loss does.

A jump of size J at the score t adds J·δ(z - t) to a row's second derivative. No row shows that, so δ is
replaced by a normal density (Powell's estimator), with Hall and Sheather's bandwidth.
"""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from numeric.models.influence import Influence, RowFunction, Values

_SAMPLE = 10_000  # rows, from which the bandwidth is chosen
_NEWTON_STEPS = 8  # towards a kink. One reaches it if its argument is linear in the score
_ON_KINK = 1e-7  # a distance, as a share of the typical one
_LEAST_JUMP = 1e-3  # as a share of the typical derivative


class NoDensity(Exception):
    """The rows do not show how dense they are at the jump. `reason` is an entry of the catalogue."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class Jumps(NamedTuple):
    curvature: np.ndarray  # by the coefficients
    near: float  # a row within this distance of a kink is on it


def at_jumps(influence: Influence) -> Jumps | None:
    """None if the derivative is continuous at every kink, as Huber's is."""
    shares = influence.shares
    kinks = [kink for kink in shares.kinks if shares.scores in kink.node.symbols]
    if not kinks:
        return None
    sampled = partial(influence.fold, stride=-(-influence.rows // _SAMPLE), joins=[np.append] * 2)
    apart, slopes = sampled(partial(_typical, influence, kinks))
    apart = apart[np.isfinite(apart)]
    if not apart.size:
        return None
    near, least = _ON_KINK * np.quantile(apart, 0.9), _LEAST_JUMP * slopes.mean()
    nearest = partial(_nearest_jump, influence, kinks, near, least)
    distances, repeats = sampled(partial(_with_repeats, influence, nearest))
    if not np.isfinite(distances).any():
        return None
    if any(set(kink.problem.variables) != {shares.scores} for kink in shares.kinks):
        raise NoDensity("models.moving-kink")
    size = influence.layout.spans[0].stop
    width = _bandwidth(distances, repeats, near, repeats.mean() * influence.rows, size)
    return Jumps(influence.fold(partial(_smoothed, influence, nearest, near, width))[0], near)


def _bandwidth(distances: np.ndarray, repeats: np.ndarray, near: float, count: float, size: int) -> float:
    """The standard deviation of a window that holds Hall and Sheather's share of the rows."""
    shares, sizes = repeats / repeats.sum(), np.abs(distances)
    on_kink = sizes <= near
    # The fit draws a row onto the kink for each coefficient, so those say nothing of the density.
    drawn = shares[on_kink].sum()
    z = special.ndtri(np.clip(shares[distances > near].sum() + drawn / 2, 1 / count, 1 - 1 / count))
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    window = 2 * (1.5 * special.ndtri(0.975) ** 2 * density**2 / (2 * z**2 + 1) / count) ** (1 / 3)
    if np.count_nonzero(on_kink) > 2 * size and drawn > window / 2:
        raise NoDensity("models.ties")
    window = max(window, 4 * size / count)
    order = np.argsort(sizes[~on_kink])
    place = np.searchsorted(np.cumsum(shares[~on_kink][order]), window)
    if place == len(order) or not np.isfinite(reach := sizes[~on_kink][order[place]]):
        raise NoDensity("models.few-near")
    return float(reach / np.sqrt(3))


def _distance(influence: Influence, kink: RowFunction, values: Values) -> np.ndarray:
    """How far each score is above the kink; infinite if it has none."""
    name = influence.shares.scores.name
    distance = np.zeros(len(values[name]))
    for _ in range(_NEWTON_STEPS):
        moved = values | {name: values[name] - distance}
        step = np.nan_to_num(
            (u := kink.at(moved)) / influence.by_score(kink, moved), nan=0, posinf=0, neginf=0
        )
        distance = distance + step
        if np.all(np.abs(step) <= _ON_KINK**2 * (np.abs(values[name]) + np.abs(distance))):
            break
    return np.where((u != 0) & (distance == 0), np.inf, distance)


def _typical(influence: Influence, kinks: list[RowFunction], values: Values) -> tuple[np.ndarray, ...]:
    apart = np.min([np.abs(_distance(influence, kink, values)) for kink in kinks], axis=0)
    return apart, np.abs(influence.by_score(influence.shares.share, values)) / influence.repeats(values)


def _nearest_jump(
    influence: Influence, kinks: list[RowFunction], near: float, least: float, values: Values
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the distance of the nearest kink at which its derivative jumps, and that jump."""
    name, share = influence.shares.scores.name, influence.shares.share
    nearest, jumps = np.full(len(values[name]), np.inf), np.zeros(len(values[name]))
    for kink in kinks:
        distance = _distance(influence, kink, values)
        place = values[name] - distance
        step = near + 16 * np.spacing(np.abs(place) + np.abs(distance))
        below, above = (influence.by_score(share, values | {name: place + side * step}) for side in (-1, 1))
        closer = (np.abs(above - below) > least * influence.repeats(values)) & (
            np.abs(distance) < np.abs(nearest)
        )
        nearest, jumps = np.where(closer, distance, nearest), np.where(closer, above - below, jumps)
    return nearest, influence.sign * jumps


def _with_repeats(influence: Influence, nearest: Any, values: Values) -> tuple[np.ndarray, np.ndarray]:
    return nearest(values)[0], influence.repeats(values)


def _smoothed(influence: Influence, nearest: Any, near: float, width: float, values: Values) -> tuple[Any]:
    X, (distances, jumps) = values[influence.shares.design.name], nearest(values)
    density = np.exp(-((distances / width) ** 2) / 2) / (width * np.sqrt(2 * np.pi))
    # The fit drew some rows onto the kink. Counted whole they shrink the errors; left out, they swell them.
    density[np.abs(distances) <= near] /= 2
    return (X.T @ (X * (jumps * density)[:, None]),)
