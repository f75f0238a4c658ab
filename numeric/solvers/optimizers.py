"""SciPy's optimizers on derived derivatives.

Their own stopping tests depend on scale, so they are switched off, and each runs until it gets no further.
"""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.message import Message
from numeric.solvers.curvature import EPS, curvature
from numeric.solvers.residuals import Residuals
from numeric.solvers.run import Run
from numeric.solvers.smoothing import kinks
from numeric.solvers.surface import Point
from numeric.solvers.verdict import is_running_away

_ITERATIONS = 10_000
_PRODUCTS = 2000  # in a step, as SciPy's conjugate gradients have no limit of their own
_BESIDE_KINKS = 200  # iterations, after which creeping along a kink is left to the smooth stand-ins


class _Stop(Exception):
    """Ends SciPy's loop from inside a function that it calls."""


def _accept(run: Run, point: Point) -> None:
    if not point.finite or point.value > run.start.value:
        raise _Stop
    if not np.array_equal(point.x, run.point.x):
        run.advance(point)
    creeping = run.iterations >= _BESIDE_KINKS and kinks(run.surface.objective)
    if run.over or creeping or not point.gradient.any() or is_running_away(run):
        raise _Stop


def trust_region(run: Run) -> None:
    """Gauss-Newton steps within a trust region."""
    from scipy.optimize import least_squares

    residuals = Residuals.of(run.surface)
    if residuals is None:
        raise InputError(Message("solvers.not-squares"))
    run.allow(_ITERATIONS)
    layout, first = run.surface.layout, residuals(run.point.x)
    unit = np.linalg.norm(first)

    def inside(x: np.ndarray) -> np.ndarray:
        if not np.isfinite(x).all():
            raise _Stop
        with suppress(np.linalg.LinAlgError):
            if not layout.violated(x):
                return residuals(x) / unit
        return np.full(first.size, np.inf)

    def jacobian(x: np.ndarray) -> np.ndarray:
        """SciPy asks for it at just the points that it accepts."""
        _accept(run, run.surface.point(x.copy()))
        if not np.isfinite(matrix := residuals.jacobian(x) / unit).all():
            raise _Stop
        return matrix

    if unit and not run.over:
        with suppress(_Stop):
            least_squares(
                inside, run.point.x, jacobian, x_scale="jac", ftol=4 * EPS, xtol=4 * EPS, gtol=None,
                max_nfev=10 * run.limit,
            )  # fmt: skip


def lbfgs(run: Run) -> None:
    _minimize(run, "L-BFGS-B", {"ftol": 0, "maxcor": 20, "maxfun": np.inf, "maxls": 50})


def newton_cg(run: Run) -> None:
    _minimize(run, "trust-ncg", {"max_trust_radius": 1e30})


def _minimize(run: Run, method: str, options: dict[str, Any]) -> None:
    """In units where the curvature at the start is 1, and so is the length of a first step that goes down."""
    from scipy.optimize import minimize

    surface, start = run.surface, run.point
    run.allow(_ITERATIONS)
    scale = curvature(surface, start).scale
    length = np.linalg.norm(start.gradient / scale)
    heading = start.gradient / scale / length
    while length and not surface.value(start.x - length / scale * heading) <= start.value:
        length /= 4
    unit, products = length / scale, 0

    @lru_cache(maxsize=2)
    def visit(z: bytes) -> Point:
        return surface.point(start.x + unit * np.frombuffer(z))

    def function(z: np.ndarray) -> tuple[float, np.ndarray]:
        point = visit(z.tobytes())
        if not point.finite:  # A line search cannot interpolate infinity, but backs away from a rise.
            return run.point.value / length**2 + 1, np.zeros(z.size)
        return point.value / length**2, point.gradient * unit / length**2

    def product(z: np.ndarray, v: np.ndarray) -> np.ndarray:
        nonlocal products
        if (products := products + 1) > _PRODUCTS:
            raise _Stop
        return surface.products(start.x + unit * z)(unit * v) * unit / length**2

    def callback(z: np.ndarray) -> None:
        nonlocal products
        before, products = run.point, 0
        _accept(run, point := visit(z.tobytes()))
        gain = before.value - point.value
        if run.point is not before and gain <= EPS * min(abs(point.value) + EPS * length**2, length**2):
            raise _Stop

    if length and not run.over:
        with suppress(_Stop):
            minimize(
                function, np.zeros(start.x.size), method=method, jac=True, callback=callback,
                hessp=product if method == "trust-ncg" else None,
                options={"gtol": 1e-100, "maxiter": 2 * run.limit, **options},
            )  # fmt: skip
