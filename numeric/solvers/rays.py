"""Walks along a ray from a point, to learn from the objective itself what its derivatives leave open."""

from __future__ import annotations

import numpy as np

from numeric.solvers.curvature import EPS, HIDDEN, curvature, rounding
from numeric.solvers.result import Verdict
from numeric.solvers.smoothing import kinks
from numeric.solvers.surface import Point, Surface

# The near walk steps over 1, where a ray back from the point meets the origin.
_NEAR = (1e-4, 1e-3, 1e-2, 0.1, 0.5, 0.9, 1.1, 4)
_NUDGE = 12 * EPS
_FAR = (0.25, 1, 4, 16, *(10.0**k for k in range(2, 22)))


def _noise(surface: Surface, point: Point, move: np.ndarray) -> float:
    """Rounding, and what the error of an eigenvector and that left in the gradient can account for."""
    scale = curvature(surface, point).scale
    reach = np.linalg.norm(move * scale) + np.linalg.norm(point.x * scale)
    return rounding(point) + 64 * EPS * reach**2 + 2 * abs(point.gradient @ move)


def first_change(surface: Surface, point: Point, direction: np.ndarray) -> tuple[float, np.ndarray]:
    """The first change in value that is more than noise, and where it is met; 0 if there is none.

    It is NaN if the only changes are the rounding of terms that cancel.
    """
    found = 0.0
    for length in _NEAR:
        value = surface.value(x := point.x + length * direction)
        if abs(change := value - point.value) > _noise(surface, point, length * direction):
            # A slight fall where the gradient says that it rises is such rounding too.
            slight = -HIDDEN * abs(point.value) < change < 0 and surface.gradient(x) @ direction > 0
            if not (slight or (not kinks(surface.objective) and is_blurred(surface, x, value, change))):
                return change, x
            found = np.nan
    return found, x


def has_underflowed(surface: Surface, point: Point, direction: np.ndarray) -> bool:
    """For a ray that seems level: a smooth formula cannot be so, and yet rise steeply behind the point."""
    if kinks(surface.objective) or point.x @ direction <= 0:
        return False
    noise, (level, risen) = 1e3 * _noise(surface, point, direction), (0.0, 1.1)
    whole = surface.value(point.x - risen * direction) - point.value
    # The rise must be gradual: x/|x|, written smoothly, is level too until it jumps.
    for _ in range(12 if whole > noise else 0):
        middle = (level + risen) / 2
        rise = surface.value(point.x - middle * direction) - point.value
        if noise / 1e3 < rise < whole / 2:
            return True
        level, risen = (middle, risen) if rise < whole / 2 else (level, middle)
    return False


def is_blurred(surface: Surface, x: np.ndarray, value: float, change: float) -> bool:
    """Does the value vary by as much as `change` when x does in its last digits?"""
    nearby = (surface.value(x * (1 + k * _NUDGE)) for k in (-2, -1, 1, 2))
    return np.isfinite(value) and abs(change) <= 4 * max(abs(other - value) for other in nearby) < np.inf


def endless(surface: Surface, point: Point, direction: np.ndarray) -> Verdict | None:
    """The verdict if the value never rises along this ray, as far as float64 can follow it."""
    size = np.abs(point.x).max() or np.abs(point.gradient / curvature(surface, point).scale ** 2).max() or 1
    direction = direction / np.abs(direction).max() * size
    before, last, slack = point.value, point.value, rounding(point)
    for length in _FAR:
        value = surface.value(there := point.x + length * direction)
        fall = point.value - value
        if value == -np.inf:
            break
        # Far out, terms that cancel can leave nothing but their rounding.
        slowed = length > 100 and 0 <= before - last < (point.value - last) / 10
        if slowed and not kinks(surface.objective) and is_blurred(surface, there, value, value - last):
            return Verdict("asymptote", np.inf, direction)
        if value == np.inf or not value <= last + slack * (1 + min(length, 100)):
            return None
        if length >= 100 and last - value <= 1e-6 * fall + 100 * slack:
            sloping = fall > 100 * slack or has_underflowed(surface, point, direction)
            return (
                Verdict("asymptote", np.inf, direction) if sloping and not kinks(surface.objective) else None
            )
        # Further out, rounding would swamp a fall that is still going on at its full rate.
        if (
            length >= 100
            and last - value > 0.8 * fall
            and _noise(surface, point, length / 10 * direction) > fall
        ):
            break
        before, last = last, value
    return Verdict("unbounded", np.inf, direction)
