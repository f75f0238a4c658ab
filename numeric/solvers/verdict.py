"""Is this point a minimum, and if not, why not? Every method is judged here, in the same way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from numeric.solvers.smoothing import has_kinks
from numeric.solvers.curvature import EPS, Curvature, curvature
from numeric.solvers.run import Run
from numeric.solvers.surface import Point, Surface

_WEAK = 1e-6  # curvature below this proves nothing, so the objective itself is probed
_MOST_PROBES = 4


@dataclass(frozen=True)
class Verdict:
    """`direction` leads to `lower` from a saddle, and otherwise to where the objective has no minimum."""

    kind: Literal["minimum", "unfinished", "saddle", "unbounded", "asymptote", "edge"]
    error: float
    direction: np.ndarray | None = None
    lower: np.ndarray | None = None


def error(run: Run, model: Curvature | None = None) -> float:
    """The test of the gradient. A `model` from an earlier point gives a cheap forecast of it."""
    model = model or curvature(run.surface, run.point)
    shrunk = np.abs(run.point.x).max() < 1e-2 * np.abs(run.start.x).max()
    return model.error(run.point, 1e-2 * np.abs(run.start.x) if shrunk and run.surface.level_at_origin else 0)


def rounding(point: Point) -> float:
    """A change in the value that may be no more than rounding."""
    cancelled = np.linalg.norm(point.x * point.curvature.scale) ** 2 if point.curvature else 0
    return 64 * EPS * (abs(point.value) + np.sqrt(abs(point.value) * cancelled) + 64 * EPS * cancelled)


def judge(run: Run) -> Verdict:
    surface, point = run.surface, run.point
    remaining = error(run)
    if not remaining <= run.settings.tolerance:
        return runaway(run) or Verdict("unfinished", remaining)
    for direction in _doubtful_directions(run):
        ahead, behind = (_first_change(surface, point, side * direction) for side in (1, -1))
        for side, (change, reached), (other, _) in ((1, ahead, behind), (-1, behind, ahead)):
            if change < 0:
                return _endless(run, side * direction) or Verdict("saddle", remaining, direction, reached)
            # A smooth formula that is level along a ray, and not along its whole line, has only underflowed.
            if change == 0 and other > 0 and side > 0 and _levels_off(run, direction):
                return Verdict("asymptote", remaining, direction)
    return Verdict("minimum", remaining)


def _levels_off(run: Run, direction: np.ndarray) -> bool:
    return not has_kinks(run.surface.objective.problem) and run.point.x @ direction > 0


def _doubtful_directions(run: Run) -> Iterator[np.ndarray]:
    """Where the curvature is negative or slight, or has collapsed since the start. Each points outward."""
    point, model = run.point, curvature(run.surface, run.point)
    scale = np.maximum(model.scale, curvature(run.surface, run.start).scale)
    values, vectors = model.values, model.vectors
    if run.surface.dense:
        shrunk = vectors * (model.scale / scale)[:, None]
        values, vectors = np.linalg.eigh((shrunk * values) @ shrunk.T)
    else:
        values, scale = values * (model.scale @ model.scale) / (scale @ scale), model.scale
    weak = vectors[:, values < _WEAK]
    mixed = np.random.default_rng(0).normal(size=(2, weak.shape[1])) @ weak.T
    outward = weak @ (point.x * scale @ weak)
    reach = np.linalg.norm(point.x * scale) or np.linalg.norm(run.start.x * scale) or scale.max()
    for direction in (*weak.T[:1], outward, *weak.T[1:_MOST_PROBES], *mixed[: weak.shape[1] - 1]):
        if direction.any():
            yield (
                np.copysign(reach, point.x @ (direction / scale))
                * direction
                / np.linalg.norm(direction)
                / scale
            )


def _first_change(surface: Surface, point: Point, direction: np.ndarray) -> tuple[float, np.ndarray]:
    """The first change in value beyond rounding on a walk away from the point, and where it is met."""
    for length in (1e-4, 1e-3, 1e-2, 0.1, 0.5, 1, 4):
        x = point.x + length * direction
        change = surface.value(x) - point.value
        if abs(change) > _noise(point, length * direction):
            return change, x
    return 0, x


def _noise(point: Point, move: np.ndarray) -> float:
    """Rounding, and what the gradient's own error and that of an eigenvector can account for."""
    scale = point.curvature.scale
    reach = np.linalg.norm(move * scale) + np.linalg.norm(point.x * scale)
    return rounding(point) + 64 * EPS * reach**2 + 2 * abs(point.gradient @ move)


def runaway(run: Run) -> Verdict | None:
    """Does the objective fall for ever along a direction in which the run is heading?"""
    point = run.point
    step = curvature(run.surface, point).step(point)
    leading = np.where(np.abs(step) > 1e-4 * np.abs(step).max(), step, 0)
    for direction in (point.x - run.start.x, point.x, leading):
        if point.gradient @ direction < 0 and (verdict := _endless(run, direction)):
            return verdict
    return None


def _endless(run: Run, direction: np.ndarray) -> Verdict | None:
    point, values = run.point, [run.point.value]
    direction = direction * max(np.linalg.norm(point.x) / np.linalg.norm(direction), 1)
    for length in (0.25, 1, 4, 16, *(10.0 ** np.arange(2, 22, 2))):
        value = run.surface.value(point.x + length * direction)
        if value == -np.inf:
            return Verdict("unbounded", np.inf, direction)
        if not value <= values[-1] + rounding(point) * (1 + min(length, 100)):
            break
        values.append(value)
        if length >= 100 and values[-2] - value <= 1e-9 * (values[0] - value) + rounding(point):
            smooth = not has_kinks(run.surface.objective.problem)
            return Verdict("asymptote", np.inf, direction) if smooth and _is_level(run, direction) else None
    else:
        return Verdict("unbounded", np.inf, direction)
    return None


def _is_level(run: Run, direction: np.ndarray) -> bool:
    """Far along the ray, has the slope died away? A distant minimum would leave it as it is here."""
    far = run.surface.gradient(run.point.x + 100 * direction) @ direction
    return not abs(far) > 0.5 * abs(run.point.gradient @ direction)
