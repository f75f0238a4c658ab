"""The coordinates in which a descent takes its steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from numeric.solvers.curvature import curvature, spectrum
from numeric.solvers.surface import Point, Surface

_MOST_CONDITION = 1000  # Descent takes about 20 times this many steps to reach the default tolerance.


@dataclass(frozen=True)
class Coordinates:
    """`axes` has a column for each, and is None for the caller's own. `sizes` is the Hessian's spectrum."""

    axes: np.ndarray | None
    sizes: np.ndarray

    def slopes(self, gradient: np.ndarray, part: slice = slice(None)) -> np.ndarray:
        return gradient[part] if self.axes is None else gradient @ self.axes[:, part]

    def move(self, x: np.ndarray, step: np.ndarray, part: slice) -> None:
        if self.axes is None:
            x[part] += step
        else:
            x += self.axes[:, part] @ step


def coordinates(surface: Surface, point: Point, scale: bool) -> Coordinates:
    """The caller's own if they will do; else each scaled to unit curvature; else decorrelated too."""
    sizes, model = spectrum(surface, point), curvature(surface, point)
    if not (scale and surface.dense and sizes[-1] > _MOST_CONDITION * sizes[0] and model.definite):
        return Coordinates(None, sizes)
    if model.values[-1] <= _MOST_CONDITION * model.values[0]:
        return Coordinates(np.diag(1 / model.scale), model.values)
    root = model.vectors / np.sqrt(model.values) @ model.vectors.T
    return Coordinates(root / model.scale[:, None], np.ones(sizes.size))
