"""The derivative at 0 of a function of one variable, with an error bar, at whatever scale it lives.

A polynomial is fitted to the values on a stencil. What the fit leaves over is noise or truncation, and
either way bounds the slope's error. Stencils widen tenfold from the finest until they stop paying.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import chebyshev

Line = Callable[[float], float]

DEGREE = 6
SAFETY = 6  # standard deviations in an error bar
WIDEST = 1e30  # times the expected scale, and its inverse is the finest step at 0


class Stencil:
    """Nodes with the linear maps from values to the fit's slope at 0 and to its residual."""

    def __init__(self, low: float, high: float) -> None:
        # Chebyshev nodes keep the fit well conditioned, and their irrational spacing defeats aliasing.
        unit = np.sin(np.pi / 11 * np.arange(-5, 6)) / np.sin(np.pi / 11 * 5)
        self.nodes = low + (unit + 1) / 2 * (high - low)
        self.centre = int(np.argmin(np.abs(self.nodes)))
        basis = chebyshev.chebvander(unit, DEGREE)
        inverse = np.linalg.pinv(basis)
        self.weights = chebyshev.chebval(unit[self.centre], chebyshev.chebder(inverse)) * 2 / (high - low)
        self.gain = SAFETY * float(np.linalg.norm(self.weights))
        self.leftover = (np.eye(len(unit)) - basis @ inverse) / np.sqrt(len(unit) - DEGREE - 1)

    def sample(self, line: Line, step: float) -> np.ndarray:
        return np.array([line(step * node) for node in self.nodes])

    def misfit(self, values: np.ndarray) -> float:
        """The standard deviation of the values about the fit."""
        return float(np.hypot.reduce(self.leftover @ (values - values[self.centre])))

    def slope(self, values: np.ndarray, step: float) -> float:
        return float(self.weights @ (values - values[self.centre])) / step


CENTRAL, LEFT, RIGHT = Stencil(-1, 1), Stencil(-1, 0), Stencil(0, 1)


@dataclass(frozen=True)
class Slope:
    value: float
    error: float
    step: float
    flat: bool = False

    def meets(self, other: Slope) -> bool:
        return abs(self.value - other.value) <= self.error + other.error


def single(line: Line, stencil: Stencil, step: float, epsilon: float) -> Slope:
    """The slope from one stencil. Its error bar is too thinly founded to reject a claim on."""
    values = stencil.sample(line, step)
    noise = max(stencil.misfit(values), epsilon / 2 * np.abs(values).max())
    return Slope(stencil.slope(values, step), stencil.gain * noise / step, step)


def ladder(line: Line, stencil: Stencil, finest: float, scale: float, epsilon: float) -> list[Slope]:
    """Slopes at ever wider steps, ending with the most accurate. Steps up to `scale` are always tried."""
    rungs: list[Slope] = []
    best, noise, step, before = 0, 0.0, finest, None
    while step < WIDEST * scale:
        flat = not rungs or rungs[-1].flat
        flat = flat and line(step * stencil.nodes[0]) == line(0) == line(step * stencil.nodes[-1])
        values = np.full(len(stencil.nodes), line(0)) if flat else stencil.sample(line, step)
        if not np.isfinite(values).all():
            break
        size, misfit = np.abs(values).max(), stencil.misfit(values)
        noise, rough = max(noise, epsilon / 2 * size), False
        if before is not None:
            # Rounding grows with the values. More than that is the function's shape, or a coarser rounding.
            rough = misfit > 4 * noise * max(1, size / (np.abs(before).max() or np.inf))
            if rough and (jump := _jump(line, stencil, step, before, values)) > 2 * noise:
                rough, noise = False, max(jump, misfit)
                rungs = [replace(r, error=max(r.error, stencil.gain * noise / r.step)) for r in rungs]
        noise, value = max(noise, misfit), stencil.slope(values, step)
        drift = 2 * abs(value - rungs[-1].value) if rungs else np.inf
        rungs.append(Slope(value, max(stencil.gain * noise / step, drift), step, flat))
        if rungs[-1].error <= rungs[best].error / 2 and rungs[-1].meets(rungs[best]):
            best = len(rungs) - 1
        elif rough and rungs[-1].error > 3 * rungs[best].error:
            break
        if step > scale and len(rungs) - best > 2:
            break
        step, before = step * 10, values
    return rungs[: best + 1]


def _jump(line: Line, stencil: Stencil, step: float, before: np.ndarray, values: np.ndarray) -> float:
    """The height of a discontinuity that the stencil before was too narrow to meet, or 0.

    A term in float32, or one that is added to a large number, is a staircase. On one tread it looks
    smooth and has the wrong slope.
    """
    trend = np.polyfit(stencil.nodes / 10, before - line(0), 2)

    def departure(t: float) -> float:
        return float(line(t * step) - line(0) - (trend[0] * t + trend[1]) * t)

    departures = values - line(0) - np.polyval(trend, stencil.nodes)
    end = stencil.nodes[np.argmax(np.abs(departures))]
    return _bisect(departure, end, first=False) or (0 if trend.any() else _bisect(departure, end, first=True))


def _bisect(line: Line, end: float, first: bool) -> float:
    """Close in on the steepest change in [0, end], or the first. Only a jump keeps its height."""
    a, b, at_a, at_b, heights = 0.0, end, 0.0, line(end), []
    for _ in range(20):
        at_middle = line(middle := (a + b) / 2)
        if abs(at_middle - at_a) > (0 if first else abs(at_b - at_middle)):
            b, at_b = middle, at_middle
        else:
            a, at_a = middle, at_middle
        heights.append(abs(at_b - at_a))
    return heights[-1] if heights[-1] > heights[9] / 8 else 0.0
