"""A constrained problem on its data: minimise f(x), with c(x) = 0 in some rows and c(x) ≤ 0 in the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from derive.errors import InputError
from derive.optima.constraints import Constraint
from numeric.solvers.constrained.gaps import Gaps
from numeric.solvers.constrained.matrices import Hessian, diagonal_of, from_rows, probe, thin_factor
from numeric.solvers.surface import MOST_BY_FORMULA, Point, Surface

_SMALL = 200  # coordinates, up to which the Hessian's structure is not worth looking for


@dataclass(frozen=True, eq=False)
class Trial:
    """The objective and the constraints at a point."""

    x: np.ndarray
    value: float
    gradient: np.ndarray
    gaps: np.ndarray

    @cached_property
    def finite(self) -> bool:
        return bool(
            np.isfinite(self.value) and np.isfinite(self.gradient).all() and np.isfinite(self.gaps).all()
        )


class Programme:
    """`surface` is the Lagrangian with its multipliers at 0. Here it is f + y'c, whatever their signs."""

    def __init__(self, surface: Surface, constraints: Sequence[Constraint]) -> None:
        self.surface, self.size = surface, surface.layout.size
        self.parts = [Gaps(each, surface) for each in constraints]
        sizes = [part.layout.size for part in self.parts]
        self.spans = [slice(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]
        self.equations = np.repeat([each.is_equation for each in constraints], sizes)
        self.linear = all(part.code.linear for part in self.parts)
        self.quadratic = self.linear and surface.quadratic
        # See `set_scale`. They limit what passes for rounding at a point that has run far off.
        self.longest_units: Any = np.inf
        self.largest_terms: Any = np.inf
        self._blocks: dict[Gaps, list[sparse.csr_array]] = {}
        self._jacobian: sparse.csr_array | None = None
        self._hessian: Hessian | None = None

    def at(self, x: np.ndarray) -> Trial:
        point = self.surface.point(x)
        return Trial(x, point.value, point.gradient, self.gaps(x))

    def gaps(self, x: np.ndarray) -> np.ndarray:
        arrays = self.surface.at(x)
        try:
            return np.concatenate([part.values(arrays) for part in self.parts])
        except (np.linalg.LinAlgError, InputError):  # a matrix to be inverted is singular
            return np.full(len(self.equations), np.nan)

    def violations(self, gaps: np.ndarray) -> np.ndarray:
        return np.where(self.equations, np.abs(gaps), np.maximum(gaps, 0))

    def jacobian(self, x: np.ndarray) -> sparse.csr_array:
        if self._jacobian is None or not self.linear:
            arrays = self.surface.at(x)
            self._blocks |= {
                p: p.jacobian(arrays) for p in self.parts if p not in self._blocks or not p.code.linear
            }
            self._jacobian = sparse.block_array(list(self._blocks.values()), format="csr")
            self._jacobian.eliminate_zeros()
        return self._jacobian

    def multipliers(self, y: np.ndarray) -> list[Any]:
        """Each constraint's, with the sign that it has in the derived Lagrangian."""
        signed = np.where(self.equations, -self.surface.sign * y, y) + 0.0
        return [
            part.layout.unpack(signed[span])[0] for part, span in zip(self.parts, self.spans, strict=True)
        ]

    def hessian(self, x: np.ndarray, y: np.ndarray) -> Hessian:
        """Of the Lagrangian."""
        if self._hessian is None or not self.quadratic:
            names = (part.constraint.multiplier.name for part in self.parts)
            weights = {} if self.linear else dict(zip(names, self.multipliers(y), strict=True))
            self._hessian = _hessian(
                self.surface.sibling(self.surface.objective, weights) if weights else self.surface, x
            )
        return self._hessian


def _hessian(surface: Surface, x: np.ndarray) -> Hessian:
    size = x.size
    if size <= _SMALL or (surface.large and size <= MOST_BY_FORMULA):
        return Hessian.of(surface.hessian(Point(x, np.nan, x)))
    times = surface.products(x)
    if (diagonal := diagonal_of(times, size)) is not None:
        return Hessian.of(sparse.diags_array(diagonal))
    # Slack variables enter linearly, and may be most of the coordinates.
    curved = np.flatnonzero(times(probe(size)))
    if len(curved) > _SMALL and (factor := thin_factor(times, size)) is not None:
        return Hessian(sparse.csr_array((size, size)), factor)
    if len(curved) > _SMALL and surface.dense:
        return Hessian.of(surface.hessian(Point(x, np.nan, x)))
    rows = from_rows((times(np.eye(1, size, int(k))[0]) for k in curved), size)
    whole = sparse.eye_array(size, format="csr")[curved].T @ rows
    return Hessian.of((whole + whole.T) / 2)
