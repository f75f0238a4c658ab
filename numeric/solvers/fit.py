"""A result together with what inference needs: the objective and its curvature where the solver ended."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from derive import Objective
from numeric.solvers.curvature import curvature
from numeric.solvers.result import Result
from numeric.solvers.surface import Point, Surface
from numeric.solvers.verdict import is_smooth_at

_FLAT = 1e-13  # an eigenvalue of the scaled Hessian, below which it is rounding
_MOVED = 1e-6  # a coordinate's share in a flat direction, above which it is undetermined


@dataclass(frozen=True)
class Fit:
    """`surface` and `point` are in the solver's own coordinates. Unlike its result, a fit holds the data."""

    result: Result
    surface: Surface
    point: Point

    @property
    def objective(self) -> Objective:
        return self.surface.objective

    @property
    def arrays(self) -> dict[Any, Any]:
        """Those of `objective` at the solution, and their sizes."""
        return self.surface.at(self.point.x)

    @cached_property
    def _split(self) -> tuple[np.ndarray, np.ndarray]:
        """The inverse root of the Hessian where it curves, and which coordinates move where it does not."""
        model = curvature(self.surface, self.point)
        if model.root is not None:
            return model.root / model.scale[:, None], np.zeros(model.scale.size, dtype=bool)
        flat = model.values <= _FLAT * max(model.values[-1], 1)
        root = model.vectors[:, ~flat] / np.sqrt(model.values[~flat]) / model.scale[:, None]
        return root, (np.abs(model.vectors[:, flat]) > _MOVED).any(axis=1)

    @property
    def root(self) -> np.ndarray | None:
        """Times its transpose, the inverse Hessian of what was minimised. None where that says nothing."""
        with np.errstate(all="ignore"):
            valid = self.result.converged and self.surface.dense and is_smooth_at(self.surface, self.point)
            return self._split[0] if valid else None

    def standard_errors(self, root: np.ndarray) -> dict[str, Any]:
        """By variable, if the coordinates have the covariance `root` times its transpose."""
        return self.surface.layout.as_given(np.where(self._split[1], np.nan, np.linalg.norm(root, axis=1)))
